"""Every likelihood is called from here: for one set of lenses, or for many in several skies."""

from typing import Any

import numpy as np

from darkworlds_cli.compiled.wrappers import entry, kernel, switch
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing import lens_field
from darkworlds_cli.lensing.lens_field import FIELD_ROWS, GALAXY_ROWS, aligned_zeros, pack
from darkworlds_cli.lensing.likelihoods import LIKELIHOODS, NoiseValues, load_likelihood
from darkworlds_cli.sky import Array, Box, Sky

_likelihood = switch("likelihood", [load_likelihood(name).log_likelihood for name in LIKELIHOODS])


@kernel
def log_likelihood(
    galaxies: Array, size: int, box: Box, noise: NoiseValues, lenses: Array, field: Array
) -> float:
    """ln p(shapes | lenses) for `size` packed galaxies, padding aside, in a sky that fills `box`.

    `field` is the summed field of `lenses` [halo, LENS_COLUMNS]. It is used as scratch space.
    """
    return _likelihood(noise.likelihood, galaxies, size, box, noise, lenses, field)


class PackedSkies:
    """Several skies' galaxies, end to end in one array, for training and evidence."""

    def __init__(self, skies: list[Sky]) -> None:
        packed = [pack(sky) for sky in skies]
        widths = np.array([galaxies.shape[1] for galaxies in packed])
        self._galaxies = aligned_zeros(GALAXY_ROWS * int(widths.sum()))
        np.concatenate([galaxies.ravel() for galaxies in packed], out=self._galaxies)
        self._scratch = aligned_zeros(2 * FIELD_ROWS * int(widths.max()))
        self._layout = (
            GALAXY_ROWS * (np.cumsum(widths) - widths),
            widths,
            np.array([len(sky) for sky in skies]),
            np.array([sky.footprint.box for sky in skies]),
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickling and copying lose the arrays' alignment."""
        self._layout, self._scratch = state["_layout"], aligned_zeros(len(state["_scratch"]))
        self._galaxies = aligned_zeros(len(state["_galaxies"]))
        self._galaxies[:] = state["_galaxies"]

    def log_likelihoods(
        self, noise: NoiseValues, lenses: Lenses, counts: Array, skies: Array
    ) -> Array:
        """For each i, the likelihood of the first counts[i] of lenses[i] in sky number skies[i]."""
        out = np.empty(len(skies))
        _each(self._galaxies, self._layout, noise, lenses.values, counts, skies, self._scratch, out)
        return out


@entry
def _each(
    packed: Array,
    layout: tuple[Array, ...],
    noise: NoiseValues,
    lenses: Array,
    counts: Array,
    skies: Array,
    scratch: Array,
    out: Array,
) -> None:
    starts, widths, sizes, boxes = layout
    for i in range(len(skies)):
        sky = skies[i]
        start, width = starts[sky], widths[sky]
        galaxies = packed[start : start + GALAXY_ROWS * width].reshape((GALAXY_ROWS, width))
        fields = scratch[: 2 * FIELD_ROWS * width].reshape((2, FIELD_ROWS, width))
        field, total = fields[0], fields[1]
        if not counts[i]:
            lens_field.clear(total)
        for slot in range(counts[i]):
            lens_field.cast(galaxies, lenses[i, slot], field)
            lens_field.add(field, total, slot == 0)
        box = boxes[sky, 0], boxes[sky, 1], boxes[sky, 2], boxes[sky, 3]
        out[i] = log_likelihood(galaxies, sizes[sky], box, noise, lenses[i, : counts[i]], total)
