"""How sure a peak of the matched filter is."""

import math
from statistics import NormalDist

import numpy as np

from darkworlds_cli.lensing import maps
from darkworlds_cli.sky import Sky


def local_snr(sky: Sky, position: complex) -> float:
    """The matched filter's highest signal to noise near a point."""
    near = sky.filter_core * np.linspace(-0.66, 0.66, 3)
    signal = maps.signal_map(sky, position.real + near, position.imag + near, sky.filter_core)
    return float(signal.snr.max() / sky.noise_level)


class LookElsewhere:
    """Allows for the whole footprint having been searched, as Vitells & Gross (2011) do.

    The probability that noise peaks above ν anywhere is the expected Euler characteristic of the
    map above ν, which needs only the footprint's area and the roughness of a map of pure noise.
    """

    def __init__(self, sky: Sky, core: float | None = None) -> None:
        turns = np.exp(2j * np.pi * np.random.default_rng(0).random(len(sky)))
        noise, core = sky.with_shapes(sky.e * turns), core or sky.filter_core
        (xs, ys), step = sky.footprint.grid(core, 24), 0.66 * core
        here, beside = (maps.signal_map(noise, xs + dx, ys, core).snr for dx in (0, step))
        slopes = (beside - here)[sky.footprint.covers(xs, ys)] / (step * noise.noise_level)
        self._patches = sky.footprint.area * float(np.mean(slopes**2))

    def significance(self, snr: float) -> float:
        """In Gaussian standard deviations, one-sided, and never below 0."""
        if not 2 < snr < 35:  # past 35 the p-value underflows, and the correction is under 1%
            return snr if snr > 2 else 0.0
        peaks = self._patches * snr / math.tau**1.5 + math.sqrt(self._patches) / math.pi
        p_value = -math.expm1(-peaks * math.exp(-(snr**2) / 2) - math.erfc(snr / 2**0.5) / 2)
        return abs(NormalDist().inv_cdf(min(p_value, 0.5)))
