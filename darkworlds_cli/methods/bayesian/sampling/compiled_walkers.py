"""emcee's walkers under our own moves: where they start, how they warm up, and how they go on."""

import math

import emcee
import numpy as np

from darkworlds_cli.lensing import maps
from darkworlds_cli.lensing.lens_field import without_lenses
from darkworlds_cli.lensing.prior import COUNT, FAMILY, HALO_X, HALO_Y, slots_of
from darkworlds_cli.methods.bayesian.log_probability import LogPosterior
from darkworlds_cli.methods.bayesian.posterior import Posterior
from darkworlds_cli.methods.bayesian.sampling.moves import CompiledMoves, schedule
from darkworlds_cli.methods.bayesian.sampling.position_proposal import PositionProposal
from darkworlds_cli.methods.bayesian.sampling.student_proposal import StudentProposal
from darkworlds_cli.methods.bayesian.settings import SamplerSettings
from darkworlds_cli.sky import Array, Sky

_LOST = 10.0  # a walker this far below its ensemble's best log posterior is lost, not exploring
_SHALLOW = 400  # galaxies


class CompiledWalkers:
    def __init__(
        self,
        sky: Sky,
        posterior: Posterior,
        settings: SamplerSettings,
        alike: bool,
        rng: np.random.Generator,
    ) -> None:
        self._sky, self._posterior, self._settings, self._alike = sky, posterior, settings, alike
        self._snr_maps = [maps.snr_map(sky)]
        places = PositionProposal.of(self._snr_maps, sky)
        searching = schedule(posterior, alike, searching=True)
        self._move = CompiledMoves(posterior, places, searching, settings.walkers, rng)
        self.state = emcee.State(self._starting_states(rng))
        self._sampler = emcee.EnsembleSampler(
            *self.state.coords.shape, LogPosterior(posterior), moves=self._move, vectorize=True
        )
        self._history = self.state.coords[None]  # the draws that proposals are fitted to
        self._warmup_steps = 0

    @property
    def acceptance(self) -> float:
        return self._move.accepted / max(self._move.proposed, 1)

    def warm_up(self) -> None:
        """Search for the halos, then fit the proposals to them in stages."""
        settings, alike, slots = self._settings, self._alike, self._posterior.slots
        # A deeper sky has narrower modes: they take longer to find, and each halo hides the next.
        depth = 1 if alike else max(1, round(math.log2(len(self._sky) / _SHALLOW)))
        for stage in range(1, depth * settings.search_stages + 1):
            self._advance(1, settings.search_sweeps, store=False)
            self._rescue_lost()
            if alike and slots > 1:
                self._search_residual(stage)
        if slots > 1 and not alike:
            self._search_residual(1)

        self._history = self.state.coords[None]
        for stage in range(depth * settings.warmup_stages):
            self._fit_proposals()
            self._advance(settings.warmup_steps, settings.sweeps)
            self._rescue_lost()
            self._history = self._sampler.get_chain()[-2 * settings.warmup_steps :]
            if depth > 1 and slots > 2 and stage == depth:
                self._search_residual(2)
        self._warmup_steps = self._sampler.iteration
        self._move.proposed = self._move.accepted = 0

    def extend(self, steps: int, discard: int) -> tuple[Array, Array]:
        """Take more steps. Returns the states [step, walker, number] and their log posteriors,
        for all steps since the warm-up but the first `discard`.
        """
        self._fit_proposals()
        self._advance(steps, self._settings.sweeps)
        self._history = self._sampler.get_chain(discard=self._warmup_steps + discard)
        return self._history, self._sampler.get_log_prob(discard=self._warmup_steps + discard)

    def _advance(self, steps: int, sweeps: int, store: bool = True) -> None:
        self._move.sweeps = sweeps
        # The check is for emcee's own moves: it rejects a column that all walkers share.
        self.state = self._sampler.run_mcmc(
            self.state, steps, store=store, skip_initial_state_check=True
        )

    def _starting_states(self, rng: np.random.Generator) -> Array:
        """Main halos near the filter's high points, and the others anywhere in the footprint."""
        posterior, snr = self._posterior, self._snr_maps[0]
        size = self._settings.ensembles * self._settings.walkers
        xs, ys = maps.filter_grid(self._sky)
        inside = self._sky.footprint.covers(xs, ys)
        places = (xs + 1j * ys[:, None])[inside]
        odds = np.exp(np.maximum(snr[inside], 0) ** 2 / 4 - snr.max() ** 2 / 4)
        positions = places[rng.integers(len(places), size=(size, posterior.slots))]
        positions[:, 0] = rng.choice(places, size, p=odds / odds.sum())
        states = posterior.prior.draw(positions, rng)
        allowed = np.flatnonzero(np.isfinite(posterior.log_counts))
        states[:, COUNT] = allowed[np.argmax(allowed > 0)]
        states[:, FAMILY] = np.arange(size) % posterior.prior.families
        return states

    def _fit_proposals(self) -> None:
        """To the draws so far. They then stay fixed for a run of steps."""
        states, prior, move = self._history, self._posterior.prior, self._move
        states = states[states[..., COUNT] > 0]
        if len(states) < 4:
            return
        strongest = np.zeros(len(states), int)
        if self._alike:
            strongest = np.nanargmax(prior.lenses(states).strength, axis=1)
        halos = slots_of(states)
        leading = halos[np.arange(len(states)), strongest]
        move.student = StudentProposal.of(prior, states[:, FAMILY], leading)
        move.schedule = schedule(self._posterior, self._alike, searching=False)
        if len(self._history) > 1 and halos.shape[1] > 1:
            slots = np.arange(halos.shape[1])
            others = halos[(slots < states[:, COUNT, None]) & (slots != strongest[:, None])]
            move.places = move.places.with_visits(others[:, [HALO_X, HALO_Y]])

    def _merits(self) -> Array:
        """Log posteriors without each halo's 1 / area, so that different counts can be compared."""
        return self.state.log_prob + self.state.coords[:, COUNT] * self._posterior.log_area

    def _rescue_lost(self) -> None:
        """Move each lost walker to the best of its ensemble."""
        merits, walkers, state = self._merits(), self._settings.walkers, self.state
        firsts = np.arange(0, len(merits), walkers)
        best = np.repeat(firsts + merits.reshape(-1, walkers).argmax(1), walkers)
        lost = merits < merits[best] - _LOST
        state.coords[lost] = state.coords[best[lost]]
        state.log_prob[lost] = state.log_prob[best[lost]]

    def _search_residual(self, removed: int) -> None:
        """Aim new halos at what is left without that many of the best walker's strongest."""
        best = self.state.coords[[self._merits().argmax()]]
        lenses = self._posterior.prior.lenses(best)[0, : int(best[0, COUNT])]
        residual = without_lenses(self._sky, lenses[np.argsort(-lenses.strength)[:removed]])
        self._snr_maps.append(maps.snr_map(residual))
        self._move.places = PositionProposal.of(self._snr_maps, residual)
