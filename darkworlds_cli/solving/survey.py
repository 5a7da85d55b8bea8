"""A survey: when a field is one, which regions it is solved in, and its answer from theirs."""

import collections
import dataclasses
from collections.abc import Callable, Iterator
from typing import IO

import numpy as np

from darkworlds_cli.answer import Answer, Halo
from darkworlds_cli.catalogues.catalogue import MAX_DEGREES, Catalogue, Galaxies, SurveyField
from darkworlds_cli.catalogues.clusters.joining import joined
from darkworlds_cli.catalogues.clusters.targets import Target, Targets
from darkworlds_cli.catalogues.maps import Maps, regions_text
from darkworlds_cli.catalogues.regions import Circle, Region, Tile, Tiling, is_whole
from darkworlds_cli.catalogues.settings import SurveySettings, TargetSettings
from darkworlds_cli.errors import InputError
from darkworlds_cli.geometry import projection
from darkworlds_cli.lensing.cosmology import ARCSEC, Cosmology
from darkworlds_cli.sky import Box, Footprint
from darkworlds_cli.solving.spool import BUCKET, Piece, Spool

WIDEST_POINTED = 1.0  # degrees
_FARTHEST_FITTED, _FITTED_WITHOUT_REDSHIFT = 3.0, 0.5  # degrees from a target
_CHECKED_DEGREES = 2.0
_SAMPLE = 20_000


def width_of(field: Galaxies | Catalogue) -> float:
    """In degrees, along RA or Dec, whichever is more. A few strays do not change it."""
    sample = slice(None, None, len(field.e) // _SAMPLE + 1)
    if isinstance(field, Catalogue):
        places = field.x[sample], field.y[sample]
    else:
        ra, dec = field.ra[sample], field.dec[sample]
        places = projection.equal_area(ra, dec, projection.centre(ra, dec))
    return float(np.ptp(np.quantile(places, [0.002, 0.998], axis=1), axis=0).max()) / 3600


class Survey:
    """Add each of its files' pieces, then `plan`."""

    def __init__(self, sky_id: str, name: str, stream: IO[bytes], settings: SurveySettings) -> None:
        self.id, self.name, self.spool, self._settings = sky_id, name, Spool(stream), settings
        self._tiles: collections.Counter[int] = collections.Counter()
        self._files: dict[int, tuple[str, tuple[str, ...]]] = {}  # each one's name and notes
        self.has_redshifts = False

    def add(self, number: int, file: str, piece: Piece) -> None:
        self.spool.add(number, piece)
        self._tiles.update(piece.tiles)
        self._files[number] = file, piece.notes
        self.has_redshifts |= piece.has_redshifts

    @property
    def is_mosaic(self) -> bool:
        return len(self._files) > 1

    @property
    def galaxies(self) -> int:
        return self._tiles.total()

    def tiles(self) -> list[Tile]:
        tiling = Tiling(self._settings.tile)
        return [tiling.tile(index) for index in sorted(self._tiles)]

    def fullest_part(self) -> Circle:
        """Enough of it to show a wrong convention."""
        fullest = min(self._tiles, key=lambda index: (-self._tiles[index], index))
        tile = Tiling(self._settings.tile).tile(fullest)
        return Circle(tile.ra, tile.dec, _CHECKED_DEGREES, tile.name)

    def whole(self) -> Circle:
        """For a mosaic that is one pointed field."""
        middle = self.spool.middle
        reach = float(projection.separation(*self.spool.places, middle).max()) + BUCKET
        if reach > MAX_DEGREES + 0.5:
            raise InputError(
                f"{self.name} reaches {reach:.0f} degrees from its middle, which is too wide for "
                "one pointed field; leave out --halos, and set survey.mode to auto"
            )
        return Circle(*middle, reach, self.id)

    def notes(self, regions: list[Region], cosmology: Cosmology) -> tuple[str, ...]:
        """What was understood. Of a mosaic's later files, only the rows are listed."""
        (first, notes), *others = (self._files[number] for number in sorted(self._files))
        (ra, dec), (_, _, width, height) = self.spool.middle, self._box()
        lines = [
            f"field: centre RA {ra:.2f}, Dec {dec:.2f}; within {width / 3600:.1f}° by "
            f"{height / 3600:.1f}°; about {self.spool.density / 3600:,.0f} galaxies a square "
            "arcminute"
        ]
        if isinstance(regions[0], Tile):
            lines.append(f"taken as a survey, in {len(regions):,} tile(s) (survey.mode)")
            if not (self.has_redshifts or cosmology.z_source):
                lines.append("no redshifts: searched at a median redshift of 1, with no masses")
        elif not is_whole(regions[0]):
            lines.append("taken as a survey, with each target cut out of it (survey.mode)")
        else:
            lines.append("taken as one pointed field (survey.mode)")
        if not others:
            return *notes, *lines
        lines.insert(0, f"a mosaic of {len(self._files):,} files, with {self.galaxies:,} galaxies")
        lines += [f"{first}: {note}" for note in notes]
        return *lines, *(f"{file}: {its_notes[0]}" for file, its_notes in others)

    def join(
        self,
        regions: list[Region],
        results: list[tuple[int, Answer]],
        maps_of: Callable[[Region], Maps | None],
        notes: tuple[str, ...],
    ) -> tuple[SurveyField, Answer, dict[str, bytes]]:
        """From each region's number of galaxies and answer. Returns the map files too."""
        from darkworlds_cli.catalogues.surveys import joining

        origin, box, whole = self.spool.middle, self._box(), None
        galaxies, answers = self.galaxies, [answer for _, answer in results]
        if tiles := [region for region in regions if isinstance(region, Tile)]:
            answer = self._list(tiles, answers)
            maps = ((tile, maps) for tile in tiles if (maps := maps_of(tile)))
            whole = joining.joined_maps(maps, origin, box)
            galaxies = sum(used for used, _ in results)
            if dropped := self.galaxies - galaxies:
                notes += (f"dropped {dropped:,} more that two files repeat, or that lie alone",)
        else:
            answer = _weighed([r.targets[0] for r in regions if isinstance(r, Circle)], answers)
        answer = dataclasses.replace(answer, halos=tuple(_placed(answer, origin)))
        files = {".reg": regions_text([halo.row for halo in answer.halos]).encode()}
        if whole:
            files[".fits"] = whole.fits()
        snr = joining.thumbnail(whole.images["SNR"]) if whole else None
        footprint = Footprint(*box, np.ones((1, 1), bool))
        return SurveyField.of(self.id, footprint, notes, origin, galaxies, snr), answer, files

    def _list(self, tiles: list[Tile], answers: list[Answer]) -> Answer:
        from darkworlds_cli.catalogues.surveys import joining

        pairs = list(zip(tiles, answers, strict=True))
        halos = [
            halo.with_measurements(halo.measurements | {"tile": tile.name})
            for tile, answer in pairs
            for halo in answer.halos
        ]
        warnings = [f"tile {tile.name}: {text}" for tile, each in pairs for text in each.warnings]
        if len(warnings) > 3:
            warnings[3:] = [f"{len(warnings) - 3:,} more tiles have a warning"]
        return Answer(
            tuple(joining.surest_first(halos, self._settings.radius)), warnings=tuple(warnings)
        )

    def _box(self) -> Box:
        """On the equal-area plane about the survey's middle, in arcseconds."""
        places = np.array(projection.equal_area(*self.spool.places, self.spool.middle))
        low, high = places.min(1) - 1800 * BUCKET, places.max(1) + 1800 * BUCKET
        return float(low[0]), float(low[1]), float(high[0] - low[0]), float(high[1] - low[1])


def circles(targets: Targets, settings: TargetSettings, cosmology: Cosmology) -> list[Circle]:
    found = []
    for number, target in enumerate(targets, 1):
        reach = _FITTED_WITHOUT_REDSHIFT
        if z := target.z or cosmology.z_lens:
            arcsec = float(cosmology.distance(z)) / (1 + z) * ARCSEC
            reach = min(1.01 * settings.rmax / arcsec / 3600, _FARTHEST_FITTED)
        found.append(Circle(target.ra, target.dec, reach, f"target{number}", (target,)))
    return found


def _weighed(targets: list[Target], answers: list[Answer]) -> Answer:
    """Each answer is that of one target alone."""
    fits = [
        answer if answer.draws is not None else answer.warnings[0].removeprefix(f"{target.label}: ")
        for target, answer in zip(targets, answers, strict=True)
    ]
    return joined(tuple(targets), fits, answers[0].halos[0].measurements["z"])


def _placed(answer: Answer, origin: projection.Origin) -> Iterator[Halo]:
    """With x and y on the whole survey's plane, in place of each region's own."""
    ra, dec = (np.array([halo.row[name] for halo in answer.halos]) for name in ("ra", "dec"))
    for halo, x, y in zip(answer.halos, *projection.equal_area(ra, dec, origin), strict=True):
        yield halo if np.isnan(halo.x) else dataclasses.replace(halo, x=float(x), y=float(y))
