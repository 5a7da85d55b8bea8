"""How sure a peak of the matched filter is."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from darkworlds_cli.lensing import maps
from darkworlds_cli.sky import Sky


@dataclass(frozen=True)
class LookElsewhere:
    """Allows for the whole footprint having been searched, as Vitells & Gross (2011) do.

    The probability that noise peaks above ν anywhere is the expected Euler characteristic of the
    map above ν, which needs only the footprint's area and the roughness of a map of pure noise.
    """

    patches: float  # the area, times the mean squared slope of the map along one axis

    @classmethod
    def of(cls, sky: Sky, core: float | None = None) -> "LookElsewhere":
        """For the filter of `maps.snr_map`."""
        turns = np.exp(2j * np.pi * np.random.default_rng(0).random(len(sky)))
        noise, core = sky.with_shapes(sky.e * turns), core or sky.filter_core
        (xs, ys), step = sky.footprint.grid(core, 24), 0.66 * core
        here, beside = (maps.signal_map(noise, xs + dx, ys, core).snr for dx in (0, step))
        slopes = (beside - here)[sky.footprint.covers(xs, ys)] / (step * noise.noise_level)
        return cls(sky.footprint.area * float(np.mean(slopes**2)))

    def significance(self, snr: float) -> float:
        """In Gaussian standard deviations, one-sided, and never below 0."""
        if not 2 < snr < 35:  # past 35 the p-value underflows, and the correction is under 1%
            return snr if snr > 2 else 0.0
        peaks = self.patches * snr / math.tau**1.5 + math.sqrt(self.patches) / math.pi
        p_value = -math.expm1(-peaks * math.exp(-(snr**2) / 2) - math.erfc(snr / 2**0.5) / 2)
        return abs(NormalDist().inv_cdf(min(p_value, 0.5)))
