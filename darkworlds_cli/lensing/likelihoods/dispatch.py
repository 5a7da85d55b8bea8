"""Every likelihood is called from here: for one set of lenses, or for many in several skies."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from darkworlds_cli.compiled.arrays import Cube, Integers, Matrix, Rows, Vector
from darkworlds_cli.compiled.references import reference
from darkworlds_cli.compiled.wrappers import entry, interface
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing import lens_field
from darkworlds_cli.lensing.lens_field import (
    FIELD_ROWS,
    GALAXY_ROWS,
    Profiles,
    aligned_zeros,
    pack,
)
from darkworlds_cli.lensing.likelihoods import LIKELIHOODS, NoiseValues, load_likelihood
from darkworlds_cli.sky import Array, Box, Sky

_Flat = Annotated[Array, "float32", 1]


class Kernels(NamedTuple):
    """The compiled code that a model needs, in this process."""

    likelihood: int  # its address
    profiles: Profiles

    @classmethod
    def of(cls, noise: NoiseValues, profiles: Array) -> "Kernels":
        """`profiles` holds the indices of those that the lenses may have."""
        likelihood = load_likelihood(LIKELIHOODS[noise.likelihood]).log_likelihood
        return cls(likelihood.compile(), Profiles.of(tuple(profiles.tolist())))


# ln p(shapes | lenses), from packed galaxies, their number without the padding, the box that the
# sky fills, the noise, the profiles, the lenses [halo, LENS_COLUMNS] and their summed field. That
# field is used as scratch space.
likelihood, log_likelihood = interface(Rows, int, Box, NoiseValues, Profiles, Matrix, Rows)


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
        self, noise: NoiseValues, profiles: Array, lenses: Lenses, counts: Array, skies: Array
    ) -> Array:
        """For each i, the likelihood of the first counts[i] of lenses[i] in sky number skies[i]."""
        out, model = np.empty(len(skies)), (noise, Kernels.of(noise, profiles))
        _each(
            self._galaxies, self._layout, *model, lenses.values, counts, skies, self._scratch, out
        )
        return out


@entry
def _each(
    packed: _Flat,
    layout: tuple[Integers, Integers, Integers, Matrix],
    noise: NoiseValues,
    kernels: Kernels,
    lenses: Cube,
    counts: Integers,
    skies: Integers,
    scratch: _Flat,
    out: Vector,
) -> None:
    starts, widths, sizes, boxes = layout
    noise_at, profiles = reference(noise), reference(kernels.profiles)
    for i in range(len(skies)):
        sky = skies[i]
        start, width = starts[sky], widths[sky]
        galaxies = packed[start : start + GALAXY_ROWS * width].reshape((GALAXY_ROWS, width))
        fields = scratch[: 2 * FIELD_ROWS * width].reshape((2, FIELD_ROWS, width))
        field, total = fields[0], fields[1]
        if not counts[i]:
            lens_field.clear(total)
        for slot in range(counts[i]):
            lens_field.cast(profiles, galaxies, lenses[i, slot], field)
            lens_field.add(field, total, slot == 0)
        box = boxes[sky, 0], boxes[sky, 1], boxes[sky, 2], boxes[sky, 3]
        out[i] = log_likelihood(
            kernels.likelihood,
            galaxies,
            sizes[sky],
            box,
            noise_at,
            profiles,
            lenses[i, : counts[i]],
            total,
        )
