"""One sky's chain: warm up, then sample until it has converged or is out of steps."""

import math
from dataclasses import dataclass

import numpy as np

from darkworlds_cli.answer import Counts, Diagnostics, Draws
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.lens_field import without_lenses
from darkworlds_cli.lensing.likelihoods import Fitted
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.lensing.prior import COUNT, FAMILY, HALO_X, HALO_Y, Z_MASS, slots_of
from darkworlds_cli.methods.bayesian import SamplerSettings, diagnostics
from darkworlds_cli.methods.bayesian.posterior import SIGMA_RANGE, Posterior, fit_sky
from darkworlds_cli.methods.bayesian.sampling.guides import PositionProposal
from darkworlds_cli.methods.bayesian.sampling.schedules import sampling_schedule, search_schedule
from darkworlds_cli.methods.bayesian.sampling.walkers import (
    CompiledWalkers,
    StockWalkers,
    stock_settings,
)
from darkworlds_cli.sky import Array, Sky

_OBVIOUS = 4.5  # the signal to noise of a further halo that is worth a search of its own
_WEAK = 5.0  # that below which even the main halo may be elsewhere
_DETECTED = 2.5  # and that of a target whose own mass is worth a longer chain
_SHALLOW = 400  # galaxies
_SIGMA_PRIOR = 0.5  # the deviation of ln σ about the model's, which matters only for a tiny sky


@dataclass(frozen=True)
class Chain:
    sky: Sky  # as the likelihood took it
    posterior: Posterior  # with the noise that was fitted, if any
    states: Array  # [step, walker, number]
    draws: Draws
    diagnostics: Diagnostics


def sample(
    sky: Sky, counts: Counts, model: Population, settings: SamplerSettings, rng: np.random.Generator
) -> Chain:
    """`counts` is the prior of each count."""
    fitted = fit_sky(sky, counts, model)
    posterior = Posterior.of(fitted, counts, model)
    # Our moves always find the halos first, which emcee's own, being local, would not.
    is_stock = settings.moves != "compiled" and np.isfinite(posterior.log_counts[1:]).any()
    if is_stock:
        settings = stock_settings(settings, posterior)
    ours = _WarmUp(fitted, posterior, settings, rng).run(model)
    posterior = ours.posterior
    walkers = StockWalkers(posterior, ours.states, settings, rng) if is_stock else ours

    done, steps, wanted = 0, settings.steps, settings.min_ess
    while True:
        # A chain that had to run on may have been slow to settle, so drop part of the extra too.
        discard = (done + steps - settings.steps) // 8
        states, log_posterior = walkers.extend(steps, discard)
        done = discard + len(states)
        lenses = posterior.prior.lenses(states.reshape(-1, states.shape[2]))
        draws = Draws(lenses.reshape(*log_posterior.shape, -1).values, log_posterior)
        strengths = draws.strength[..., 0]
        if sky.centres and strengths.mean() > _DETECTED * strengths.std():
            wanted = (
                settings.target_factor * settings.min_ess
            )  # for the ends of its mass's interval
        watched = _watched(draws, states[..., COUNT], is_target=bool(sky.centres))
        found = diagnostics.convergence(watched, settings.ensembles)
        rhat, ess = float(found.rhat.max()), float(found.ess.min())
        if (rhat <= settings.max_rhat and ess >= wanted) or done >= settings.max_steps:
            converged = rhat <= diagnostics.MAX_RHAT and ess >= diagnostics.MIN_ESS
            verdict = Diagnostics(converged, rhat, ess, done, walkers.acceptance)
            return Chain(fitted.sky, posterior, states, draws, verdict)
        growth = min(max(1.1 * wanted / ess - 1, 0.2), 0.5)
        steps = min(int(growth * done), settings.max_steps - done)


def _watched(draws: Draws, counts: Array, is_target: bool) -> Array:
    """What must converge, [step, walker, quantity]: a target's own halo, or else quantities that
    do not depend on which halo is in which slot.
    """
    values = np.stack([draws.x, draws.y, draws.strength], axis=2)
    if is_target:
        return np.dstack([values[..., 0], draws.radius[..., 0]])
    sums = np.where(np.isnan(values), 0, values).sum(3)
    watched = np.dstack([counts, draws.log_posterior, sums])
    return watched if np.ptp(counts) else watched[..., 1:]


class _WarmUp:
    """Find the obvious halos one by one, then fit the noise and the proposals."""

    def __init__(
        self,
        fitted: Fitted,
        posterior: Posterior,
        settings: SamplerSettings,
        rng: np.random.Generator,
    ) -> None:
        self._fitted, self._posterior, self._settings, self._rng = fitted, posterior, settings, rng
        self._snr_maps = [fitted.residual_map(Lenses.zeros(0))]
        prior, size = posterior.prior, settings.ensembles * settings.walkers
        start = prior.draw(np.zeros((size, posterior.slots), complex), rng)
        start[:, FAMILY] = np.arange(size) % prior.usual_families
        for slot, centre in enumerate(fitted.sky.centres):
            offsets = centre.error * rng.standard_normal((size, 2))
            slots_of(start)[:, slot, :Z_MASS] = offsets + posterior.centres[slot, :2]
        if not fitted.sky.centres:
            self._add_halo(start, 0)
        any_count = posterior._replace(log_counts=np.zeros_like(posterior.log_counts))
        places = PositionProposal.of(self._snr_maps, fitted.sky)
        self._walkers = CompiledWalkers(any_count, places, start, rng)

    def run(self, model: Population) -> CompiledWalkers:
        walkers, posterior, settings = self._walkers, self._posterior, self._settings
        # A deeper sky has narrower modes, which take longer to climb.
        depth = max(1, round(math.log2(len(self._fitted.sky) / _SHALLOW))) if model.faint else 1
        found = self._search(depth * settings.search_stages)
        walkers.is_crowded = found > 1 or model.faint is None
        walkers.rescue_lost()
        if model.shapes.refit_sigma:
            posterior = posterior.with_sigma(_fitted_sigma(walkers, model.shapes.sigma))
        walkers.restart(posterior, self._with_allowed_count(found))

        # Each stage's proposals are fitted to the draws before it, and make better ones to fit to.
        stages, draws = [], self._draws
        kind = posterior, walkers.is_crowded, bool(self._snr_maps[0].max() < _WEAK)
        walkers.move.schedule = sampling_schedule(*kind, is_warming=True)
        for _ in range((depth + found) // 2 * settings.warmup_stages):
            walkers.fit_proposals(draws)
            latest = walkers.advance(settings.warmup_steps * settings.sweeps)
            stages.append(latest[:, ~walkers.rescue_lost()].reshape(-1, latest.shape[2]))
            draws = np.concatenate(stages[(len(stages) - 1) // 2 :])
        walkers.fit_proposals(draws)
        walkers.move.schedule = sampling_schedule(*kind, is_warming=False)
        walkers.move.sweeps = settings.sweeps
        return walkers

    def _search(self, stages: int) -> int:
        """Climb to the highest peak's halo, remove it, and go on while an obvious peak is left.

        The count is held at the halos found so far, whatever the prior allows. Returns that count.
        """
        walkers, found = self._walkers, max(len(self._fitted.sky.centres), 1)
        while True:
            self._climb(found, stages * found)
            if found == walkers.posterior.slots or self._search_residual() < _OBVIOUS:
                return found
            states, prior = walkers.states.copy(), walkers.posterior.prior
            if found == 1:  # the second halo may be faint, or comparable
                states[:, FAMILY] = np.arange(len(states)) % prior.families
            self._add_halo(states, found)
            walkers.restart(walkers.posterior, states)
            found += 1

    def _climb(self, halos: int, stages: int) -> None:
        walkers = self._walkers
        walkers.move.schedule = search_schedule(halos)
        for _ in range(stages):
            draws = walkers.advance(self._settings.search_sweeps)
            # Families compete only at the end, since each needs its own time to fit.
            draws = draws[:, ~walkers.rescue_lost(walkers.states[:, FAMILY])]
            self._draws = draws.reshape(-1, draws.shape[2]).copy()
            walkers.guide(archive=self._draws)

    def _search_residual(self) -> float:
        """Aim new halos at what the best walker's leave, and return its highest signal to noise."""
        best = self._walkers.best
        lenses = self._walkers.posterior.prior.lenses(best)[0, : int(best[0, COUNT])]
        self._snr_maps.append(self._fitted.residual_map(lenses))
        residual = without_lenses(self._fitted.sky, lenses)
        self._walkers.guide(faint=PositionProposal.of(self._snr_maps, residual))
        return float(self._snr_maps[-1].max())

    def _add_halo(self, states: Array, slot: int) -> None:
        """Near the high points of the latest map."""
        snr, footprint = np.maximum(self._snr_maps[-1], 0), self._fitted.sky.footprint
        xs, ys = footprint.centres(*snr.shape)
        odds = np.exp((snr**2 - snr.max() ** 2) / 4) * footprint.covers(xs, ys)
        cells = np.searchsorted(odds.cumsum(), odds.sum() * self._rng.random(len(states)))
        halos = slots_of(states)[:, slot]
        halos[:, HALO_X], halos[:, HALO_Y] = xs[cells % len(xs)], ys[cells // len(xs)]
        states[:, COUNT] = slot + 1

    def _with_allowed_count(self, found: int) -> Array:
        """The walkers' states, with halos added up to the first count that the prior allows."""
        states = self._walkers.states.copy()
        allowed = np.flatnonzero(np.isfinite(self._posterior.log_counts))
        count = next((n for n in allowed if n >= found), allowed[-1])
        for slot in range(found, count):
            self._add_halo(states, slot)
        states[:, COUNT] = count
        return states


def _fitted_sigma(walkers: CompiledWalkers, expected: float) -> float:
    """The likeliest noise given the best walker's halos, by Newton's method in ln σ."""
    posterior, best, step = walkers.posterior, walkers.best, 0.05

    def log_density(log_sigma: float) -> float:
        walkers.move.posterior = posterior.with_sigma(math.exp(log_sigma))
        deviation = (log_sigma - math.log(expected)) / _SIGMA_PRIOR
        return walkers.move.log_prob(best)[0] - deviation**2 / 2

    least, most = map(math.log, SIGMA_RANGE)
    log_sigma = math.log(posterior.noise.sigma)
    for _ in range(12):
        below, here, above = (log_density(log_sigma + offset) for offset in (-step, 0, step))
        shift = step * (above - below) / (2 * max(2 * here - above - below, 1e-9))
        before, log_sigma = log_sigma, min(max(log_sigma + min(max(shift, -0.3), 0.3), least), most)
        if abs(log_sigma - before) < step:
            break
    return math.exp(log_sigma)
