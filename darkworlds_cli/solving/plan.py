"""Choose a field's regions: all of it, a circle about each target, or a survey's tiles."""

import collections
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from darkworlds_cli.catalogues.catalogue import MAX_DEGREES, MIN_GALAXIES
from darkworlds_cli.catalogues.clusters.targets import Known
from darkworlds_cli.catalogues.regions import WHOLE, Circle, Region, Tiling, circle_about
from darkworlds_cli.errors import InputError
from darkworlds_cli.geometry import projection
from darkworlds_cli.settings.config import Config
from darkworlds_cli.settings.priors import refuse_priors
from darkworlds_cli.solving.solve import Cutout
from darkworlds_cli.solving.solver import Solver
from darkworlds_cli.solving.spool import BUCKET, FileFacts, SkySpool, Spool

_WIDEST_POINTED, _WIDEST_FOR_ONE_TARGET = 1.0, 4.0  # degrees
_CHECKED_DEGREES = 2.0  # about one place of a survey: enough to show a wrong convention


@dataclass(frozen=True)
class Field:
    """What is asked of a sky, its galaxies, and the regions that they are to be solved in."""

    id: str
    name: str  # of its file or folder, for messages
    solver: Solver
    known: Known
    spool: Spool | SkySpool
    regions: Sequence[Region] = (WHOLE,)
    checked: Region = WHOLE  # the part that is checked before any is solved
    notes: tuple[str, ...] = ()  # what was understood, for the user
    origin: projection.Origin | None = None  # of a pointed field's plane, which its regions share

    @property
    def is_survey(self) -> bool:
        """Then it is never on one plane, or in memory at once."""
        return self.checked != WHOLE

    def cut(self, region: Region) -> Cutout:
        notes = self.notes if region == WHOLE else ()
        return Cutout(self.id, self.name, region, self.spool.fetch(region), self.origin, notes)


def plan(field: Field, is_mosaic: bool = False) -> Field:
    """With its regions. Raises InputError if such galaxies cannot do what is asked."""
    if isinstance(spool := field.spool, SkySpool):
        return field
    config, files, targets = field.solver.config, spool.files, field.known.targets
    if spool.galaxies < MIN_GALAXIES:
        raise InputError(f"{field.name} has under {MIN_GALAXIES} galaxies; check the cuts")
    _refuse_unlike(files)
    has_redshifts = any(file.has_redshifts for file in files)
    field.solver.check_settings(field.name, targets, has_redshifts)
    circles = (
        circle_about(target, number, config.targets.rmax, config.cosmology)
        for number, target in enumerate(targets, 1)
    )
    field = replace(field, regions=[*filter(spool.surrounds, circles)] if targets else [WHOLE])
    if not _is_survey(field.known, config, files[0].width, is_mosaic):
        origin = spool.middle if is_mosaic else files[0].middle
        _refuse_too_wide(field.name, spool, origin)
        return replace(field, notes=_notes(spool, "a pointed field"), origin=origin)

    tiling, sizes = Tiling(config.survey.tile), collections.Counter[int]()
    for file in files:
        sizes.update(file.tiles)
    place = field.known.centre or tiling.tile(min(sizes, key=lambda index: (-sizes[index], index)))
    field = replace(field, checked=Circle(place.ra, place.dec, _CHECKED_DEGREES))
    if targets:
        notes = _notes(spool, "a survey, with each target cut out of it")
        return replace(field, notes=(*notes, _extent_note(spool)))
    reason = "in a survey, whose priors follow the mass function; weigh its halos with --targets"
    refuse_priors(config, r"(?!main\.ellipticity)", reason)
    config.maps.check_size(field.name, 3600 * 1.5 * config.survey.tile)
    notes = *_notes(spool, f"a survey, in {len(sizes):,} tile(s)"), _extent_note(spool)
    if not (has_redshifts or config.cosmology.z_source):
        notes += ("no redshifts: searched at a median redshift of 1, with no masses",)
    return replace(field, regions=[tiling.tile(index) for index in sorted(sizes)], notes=notes)


def _is_survey(known: Known, config: Config, width: float, is_mosaic: bool) -> bool:
    if known.halos is not None or config.survey.mode == "pointed":
        return False
    if is_mosaic or config.survey.mode == "survey":
        return True
    if known.targets:
        return width > (_WIDEST_POINTED if len(known.targets) > 1 else _WIDEST_FOR_ONE_TARGET)
    return config.cosmology.z_lens is None and width > _WIDEST_POINTED


def _refuse_unlike(files: list[FileFacts]) -> None:
    """A mosaic's file without the others' calibration, weights or redshifts would bias a mass."""
    for file in files[1:]:
        if unshared := sorted(file.extras ^ files[0].extras):
            has, lacks = (file, files[0]) if unshared[0] in file.extras else (files[0], file)
            raise InputError(
                f"{has.name} has {unshared[0]}, but {lacks.name} does not, and a mosaic's files "
                "must be alike; give them all the same columns, or ignore one that is not needed "
                "with --columns KEY=none"
            )


def _refuse_too_wide(name: str, spool: Spool, origin: projection.Origin) -> None:
    ra, dec = spool.places
    degrees = projection.separation(ra, dec, origin)
    if degrees[far := degrees.argmax()] > MAX_DEGREES + BUCKET:
        raise InputError(
            f"{name}: some galaxies, such as those near ({ra[far]:.1f}, {dec[far]:.1f}), are not "
            f"within {MAX_DEGREES:g} degrees of the field's middle, as a pointed field's must be; "
            "check --units, cut them with --where, or search it as a survey, with no --halos and "
            "with survey.mode set to survey"
        )


def _notes(spool: Spool, kind: str) -> tuple[str, ...]:
    taken, files = f"taken as {kind} (survey.mode)", spool.files
    if len(files) == 1:
        return *files[0].notes, taken
    each = (f"{Path(file.name).name}: {note}" for file in files for note in file.notes)
    return f"a mosaic of {len(files):,} files, with {spool.galaxies:,} rows in use", taken, *each


def _extent_note(spool: Spool) -> str:
    (ra, dec), (_, _, width, height) = spool.middle, spool.box
    return (
        f"field: centre RA {ra:.2f}, Dec {dec:.2f}; within {width / 3600:.1f}° by "
        f"{height / 3600:.1f}°; about {spool.density / 3600:,.0f} galaxies a square arcminute"
    )
