"""Closer maps than a survey's whole one: of a target, or of each of its far-apart fields."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from darkworlds_cli.catalogues.catalogue import Outline
from darkworlds_cli.catalogues.regions import Tile, Tiling
from darkworlds_cli.geometry import projection
from darkworlds_cli.runs.folder import RunFolder
from darkworlds_cli.settings.config import Config
from darkworlds_cli.sky import Footprint

_APART = 1.6  # tiles' sides, between their middles. Those that touch are nearer
_MOST_PANELS = 32  # with more fields than this, the nearest share a panel


class Regions(NamedTuple):
    """The tiles or the targets that a field was joined from. Each keeps a map of its own."""

    names: Sequence[str]
    outline: Callable[[str], Outline]  # by name
    config: Config

    @classmethod
    def saved(cls, run: RunFolder, sky: str, names: Sequence[str]) -> "Regions":
        """Each is read only when it is drawn."""
        return cls(names, functools.partial(_saved_outline, run, sky), run.config)

    def far_apart(self) -> list[Outline]:
        """Each group of neighbouring tiles on a plane of its own. Empty if all are one group."""
        from scipy.cluster import hierarchy

        side = self.config.survey.tile
        if len(tiles := [*map(Tiling(side).named, self.names)]) < 2:
            return []
        tree = hierarchy.single(projection.unit_vectors(*np.transpose([t[:2] for t in tiles])).T)
        labels = hierarchy.fcluster(tree, np.radians(_APART * side), "distance")
        if labels.max() > _MOST_PANELS:
            labels = hierarchy.fcluster(tree, _MOST_PANELS, "maxclust")
        groups: dict[int, list[Tile]] = {}
        for label, tile in sorted(zip(labels, tiles, strict=True), key=lambda pair: pair[1]):
            groups.setdefault(label, []).append(tile)
        fields = map(self._joined, groups.values()) if len(groups) > 1 else ()
        return [field for field in fields if field is not None]

    def _joined(self, tiles: list[Tile]) -> Outline | None:
        """Cut to the pixels that have a value. None if stray galaxies are all that they hold."""
        from darkworlds_cli.catalogues.maps import blank_maps, paint, thumbnail

        ra, dec = np.transpose([tile[:2] for tile in tiles])
        origin, maps = projection.centre(ra, dec), None
        x, y = projection.equal_area(ra, dec, origin)
        box = Footprint.about(x + 1j * y, 3600 * self.config.survey.tile).box
        for tile in tiles:
            if own := self.outline(tile.name).maps:
                paint(maps := maps or blank_maps(own, origin, box), tile, own)
        if maps is None or np.isnan(maps.images["SNR"]).all():
            return None
        rows, columns = np.nonzero(np.isfinite(maps.images["SNR"]))
        seen = np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        maps = dataclasses.replace(
            maps,
            images={name: image[seen] for name, image in maps.images.items()},
            first=maps.first + maps.pixel * complex(columns.min(), rows.min()),
        )
        kept = {"snr": thumbnail(maps.images["SNR"]), "maps": maps, "galaxies": 0}
        return Outline.of("", maps.footprint, origin=origin, is_equal_area=True, **kept)


def _saved_outline(run: RunFolder, sky: str, region: str) -> Any:
    return run.region_solution(sky, region).sky
