"""emcee's walkers under its own stretch or differential-evolution move, at a given count."""

import emcee
import numpy as np
from msgspec.structs import replace

from darkworlds_cli.lensing.prior import COUNT
from darkworlds_cli.methods.bayesian.log_probability import ContinuousPosterior
from darkworlds_cli.methods.bayesian.posterior import Posterior
from darkworlds_cli.methods.bayesian.settings import SamplerSettings
from darkworlds_cli.sky import Array

_MOVES = {"stretch": emcee.moves.StretchMove, "de": emcee.moves.DEMove}
_UPDATES_PER_SWEEP = 4  # about as many as a sweep of our moves gives a halo
_WALKERS_PER_DIMENSION = 3


def stock_settings(settings: SamplerSettings, posterior: Posterior) -> SamplerSettings:
    """These moves stay in the space that the walkers span, so they need many. With ten times the
    walkers, a tenth of the steps is as long a run.
    """
    dimensions = sum(len(posterior.prior.free_columns(slot)) for slot in range(posterior.slots))
    return replace(
        settings,
        walkers=max(settings.walkers, _WALKERS_PER_DIMENSION * dimensions),
        max_steps=max(settings.steps, settings.max_steps // 10),
    )


class StockWalkers:
    """A sampler for each ensemble, since these moves pair a walker with any other of its own."""

    def __init__(
        self,
        posterior: Posterior,
        start: Array,
        settings: SamplerSettings,
        rng: np.random.Generator,
    ) -> None:
        """`start` holds whole states [walker, number], ensemble after ensemble."""
        self._log_prob = ContinuousPosterior(posterior, int(start[0, COUNT]))
        self._thinning, self._rng = _UPDATES_PER_SWEEP * settings.sweeps, rng
        self._samplers = []
        for points in np.split(start[:, self._log_prob.columns], settings.ensembles):
            move = _MOVES[settings.moves]()
            sampler = emcee.EnsembleSampler(
                *points.shape, self._log_prob, moves=move, vectorize=True
            )
            random = np.random.RandomState(rng.integers(2**32)).get_state()
            sampler.run_mcmc(
                emcee.State(points, random_state=random),
                settings.warmup_stages * settings.warmup_steps * self._thinning,
                store=False,
                skip_initial_state_check=True,
            )
            self._samplers.append(sampler)

    @property
    def acceptance(self) -> float:
        return float(np.mean([sampler.acceptance_fraction for sampler in self._samplers]))

    def extend(self, steps: int, discard: int) -> tuple[Array, Array]:
        """As `CompiledWalkers.extend`."""
        for sampler in self._samplers:
            sampler.run_mcmc(None, steps, thin_by=self._thinning, skip_initial_state_check=True)
        points = np.hstack([sampler.get_chain(discard=discard) for sampler in self._samplers])
        states, values = self._log_prob.states(points.reshape(-1, points.shape[2]), self._rng)
        return states.reshape(*points.shape[:2], -1), values.reshape(points.shape[:2])
