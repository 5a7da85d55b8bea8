"""One sky's log posterior as a plain function, for other people's samplers."""

from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from darkworlds_cli.lenses import LENS_COLUMNS
from darkworlds_cli.lensing.masses import known_masses
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.lensing.prior import FIRST_HALO, HALO_WIDTH
from darkworlds_cli.methods.bayesian import BayesianSettings
from darkworlds_cli.methods.bayesian.posterior import ContinuousPosterior
from darkworlds_cli.methods.bayesian.sampling.sampler import sample
from darkworlds_cli.sky import Array, Sky

if TYPE_CHECKING:
    import pandas as pd

_NUMBERS = ("x", "y", "z_mass", "z_size", "z_a", "z_b")  # of a slot


class PlainPosterior:
    """Call it on a point, or on points [walker, number], for ln(prior × likelihood).

    `names` says what a point holds: each halo's position, and a standard normal z for each of its
    other quantities. A z is the quantity's place in its prior, and `table` gives the quantities.
    """

    def __init__(
        self,
        sky: Sky,
        count: int,
        model: Population,
        settings: BayesianSettings,
        rng: np.random.Generator,
    ) -> None:
        # Our own sampler runs first: it fits the sky's noise, and finds where to start.
        sampler = replace(settings.sampler.at(settings.effort), moves="compiled")
        chain = sample(sky, {count: 1.0}, model, sampler, rng)
        self._function = ContinuousPosterior(chain.posterior, count)
        self._prior, self._plane, self._rng = chain.posterior.prior, sky.depth.plane, rng
        self._draws = chain.states.reshape(-1, chain.states.shape[2])[:, self._function.columns]
        places = (divmod(int(column) - FIRST_HALO, HALO_WIDTH) for column in self._function.columns)
        self.names = [f"{_NUMBERS[at]}{slot + 1 if count > 1 else ''}" for slot, at in places]

    @property
    def ndim(self) -> int:
        return len(self.names)

    def __call__(self, points: Array) -> Array | float:
        values = self._function(np.atleast_2d(points))
        return values if np.ndim(points) > 1 else float(values[0])

    def start(self, walkers: int) -> Array:
        """Distinct points [walker, number] where the posterior is high."""
        points = self._draws[self._rng.integers(len(self._draws), size=walkers)]
        return points + 1e-3 * self._draws.std(0) * self._rng.standard_normal(points.shape)

    def table(self, points: Array) -> "pd.DataFrame":
        """A row for each halo of each point, with its lens and, given redshifts, its masses."""
        import pandas as pd

        states = self._function.states(np.reshape(points, (-1, self.ndim)), self._rng)[0]
        lenses = self._prior.lenses(states)
        columns = known_masses(lenses, self._plane) | {n: getattr(lenses, n) for n in LENS_COLUMNS}
        draw, halo = np.indices(lenses.shape).reshape(2, -1)
        rows = {"draw": draw, "halo": halo + 1} | {k: v.ravel() for k, v in columns.items()}
        return pd.DataFrame(rows)
