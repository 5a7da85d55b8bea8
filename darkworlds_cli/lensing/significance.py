"""How sure a peak is, and whether a catalogue's signs look wrong."""

import math
from statistics import NormalDist

import numpy as np

from darkworlds_cli.lensing import fields, maps
from darkworlds_cli.sky import Array, Sky

# Another convention must peak this many times higher, and be this significant, to be believed.
_CLEARLY_ABOVE, _BELIEVABLE = 1.35, 3.7


def local_snr(sky: Sky, position: complex, others: Array) -> float:
    """The matched filter's highest signal to noise near a point, without the `others` lenses."""
    residual = sky.with_shapes(sky.e - fields.mean_shapes(sky, others))
    core = maps.filter_core(sky)
    near = core * np.linspace(-0.66, 0.66, 3)
    signal = maps.signal_map(residual, position.real + near, position.imag + near, core)
    return float(signal.significance.max() / maps.noise_level(residual))


class Search:
    """Allows for the whole field having been searched, as Vitells & Gross (2011) do.

    The chance that noise peaks above ν anywhere is the expected Euler characteristic of the map
    above ν, which needs only the field's area and the roughness of a map of pure noise.
    """

    def __init__(self, sky: Sky) -> None:
        turns = np.exp(2j * np.pi * np.random.default_rng(0).random(len(sky)))
        noise = sky.with_shapes(sky.e * turns)
        core = maps.filter_core(sky)
        (xs, ys), step = sky.field.grid(core, 24), 0.66 * core
        here, beside = (maps.signal_map(noise, xs + dx, ys, core).significance for dx in (0, step))
        slopes = (beside - here)[sky.field.covers(xs, ys)] / (step * maps.noise_level(noise))
        self._patches = sky.field.area * float(np.mean(slopes**2))

    def significance(self, snr: float) -> float:
        """In Gaussian standard deviations, one-sided, and never below 0."""
        if not 2 < snr < 35:  # past 35 the chance underflows, and the correction is under 1%
            return snr if snr > 2 else 0.0
        peaks = self._patches * snr / math.tau**1.5 + math.sqrt(self._patches) / math.pi
        chance = -math.expm1(-peaks * math.exp(-(snr**2) / 2) - math.erfc(snr / 2**0.5) / 2)
        return abs(NormalDist().inv_cdf(min(chance, 0.5)))


def better_signs(sky: Sky) -> tuple[tuple[bool, bool], float, float] | None:
    """If negating e1, e2 or both is clearly better: which, its peak, and the present peak."""
    present, mirrored = (maps.significance_map(sky.with_shapes(e)) for e in (sky.e, sky.e.conj()))
    peaks = {
        (True, False): -mirrored.min(),
        (False, True): mirrored.max(),
        (True, True): -present.min(),
    }
    flips, peak = max(peaks.items(), key=lambda item: item[1])
    if peak > _CLEARLY_ABOVE * present.max() and Search(sky).significance(peak) > _BELIEVABLE:
        return flips, float(peak), float(present.max())
    return None
