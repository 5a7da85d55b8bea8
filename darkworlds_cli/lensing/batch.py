"""Likelihoods for many sets of lenses in one compiled call, for training and evidence."""

import numpy as np

from darkworlds_cli.compiled import entry
from darkworlds_cli.lensing import fields
from darkworlds_cli.lensing.likelihoods import Noise, log_likelihood
from darkworlds_cli.sky import Array, Sky


class Batch:
    """Skies packed end to end."""

    def __init__(self, skies: list[Sky]) -> None:
        packed = [fields.pack(sky) for sky in skies]
        widths = np.array([galaxies.shape[1] for galaxies in packed])
        self._galaxies = fields.aligned_zeros(5 * int(widths.sum()))
        np.concatenate([galaxies.ravel() for galaxies in packed], out=self._galaxies)
        self._work = fields.aligned_zeros(8 * int(widths.max()))
        self._layout = (
            5 * (np.cumsum(widths) - widths),
            widths,
            np.array([len(sky) for sky in skies]),
            np.array([sky.field.box for sky in skies]),
        )

    def log_likelihoods(self, noise: Noise, lenses: Array, counts: Array, skies: Array) -> Array:
        """For each i, the likelihood of the first counts[i] of lenses[i] in sky number skies[i]."""
        out = np.empty(len(skies))
        _each(self._galaxies, self._layout, noise, lenses, counts, skies, self._work, out)
        return out


@entry
def _each(
    packed: Array,
    layout: tuple[Array, ...],
    noise: Noise,
    lenses: Array,
    counts: Array,
    skies: Array,
    work: Array,
    out: Array,
) -> None:
    starts, widths, sizes, boxes = layout
    for i in range(len(skies)):
        sky = skies[i]
        galaxies = packed[starts[sky] : starts[sky] + 5 * widths[sky]].reshape((5, widths[sky]))
        spaces = work[: 8 * widths[sky]].reshape((2, 4, widths[sky]))
        field, total = spaces[0], spaces[1]
        fields.clear(total)
        for slot in range(counts[i]):
            fields.cast(galaxies, lenses[i, slot], field)
            fields.add(field, total)
        box = boxes[sky, 0], boxes[sky, 1], boxes[sky, 2], boxes[sky, 3]
        out[i] = log_likelihood(galaxies, sizes[sky], box, noise, lenses[i, : counts[i]], total)
