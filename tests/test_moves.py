"""Every move must leave the posterior unchanged, as judged by a grid integral."""

import dataclasses
import functools

import emcee
import numpy as np
import pytest
from msgspec.structs import replace
from numba import njit
from support import PHYSICAL, complex_normal, complex_uniform, labelled_skies, sky_at

from darkworlds_cli.lensing import maps
from darkworlds_cli.lensing.distributions import LogUniform, Uniform
from darkworlds_cli.lensing.likelihoods import NoiseValues, ShapeNoise
from darkworlds_cli.lensing.likelihoods.dispatch import PackedSkies
from darkworlds_cli.lensing.population import Family, Population, Role
from darkworlds_cli.lensing.prior import (
    COUNT,
    FAMILY,
    FIRST_HALO,
    HALO_WIDTH,
    Z_MASS,
    Prior,
    slots_of,
)
from darkworlds_cli.methods.bayesian.evidence import (
    labelled_log_likelihood,
    log_mean_exp,
    sky_log_evidence,
)
from darkworlds_cli.methods.bayesian.posterior import Posterior, fit_sky, log_posteriors
from darkworlds_cli.methods.bayesian.sampling import moves, proposals, splitting
from darkworlds_cli.methods.bayesian.sampling.guides import (
    Guides,
    PositionProposal,
    StudentProposal,
    draw_position,
    position_density,
)
from darkworlds_cli.methods.bayesian.sampling.sampler import sample
from darkworlds_cli.methods.bayesian.sampling.schedules import Schedule
from darkworlds_cli.methods.bayesian.sampling.splitting import can_split
from darkworlds_cli.settings.config import load_config

SIDE, WALKERS = 1000.0, 6000
ISLANDS = np.array([250 + 250j, 750 + 280j, 300 + 760j, 760 + 750j])
COUNTS = {0: 0.005, 1: 0.045, 2: 0.35, 3: 0.6}
MODEL = Population(
    {"isothermal": Family(0.4, 30, 1, 40), "nfw": Family(0.6, 30, 1, 150)},
    Role(Uniform(1, 2), ellipticity=0.1),
    ShapeNoise("source", 0.24, 0.2, 0.01, 1.1, 0.2, 0.05),
    Role(Uniform(0.6, 1.2), LogUniform(0.7, 1.4)),
    comparable=0.3,
)


def island_sky():
    """Four rings of tangential galaxies, of unequal strength, among a few random ones."""
    rng = np.random.default_rng(0)
    turns = np.exp(2j * np.pi * np.arange(6) / 6)
    places = np.append(ISLANDS[:, None] + 110 * turns, SIDE * complex_uniform(rng, 8))
    shapes = np.append(
        -np.array([[0.3], [0.27], [0.24], [0.22]]) * turns**2, 0.2 * complex_normal(rng, 8)
    )
    return sky_at(places, shapes, SIDE)


def features(states):
    """The family, make-up and count, each role's island, and whether its mass is high."""
    columns = [
        states[:, FAMILY] % 2 == 1,
        states[:, FAMILY] >= 2,
        *(states[:, COUNT] == n for n in COUNTS),
    ]
    for slot in (0, 1):
        halo, on = states[:, FIRST_HALO + HALO_WIDTH * slot :], states[:, COUNT] > slot
        columns += [on & (abs(halo[:, 0] + 1j * halo[:, 1] - centre) < 110) for centre in ISLANDS]
        columns.append(on & (halo[:, Z_MASS] > 0.5))
    return np.array(columns)


class Integral:
    """One point in each cell of a grid over two halos' positions, and all else from the prior."""

    def __init__(self, prior=COUNTS, cells=36, model=MODEL, features=features):
        rng, self.sky, self.features = np.random.default_rng(1), island_sky(), features
        self.posterior = Posterior.of(fit_sky(self.sky, prior, model), prior, model)
        corners = (np.arange(cells) + 1j * np.arange(cells)[:, None]).ravel()
        corners = np.stack(np.meshgrid(corners, corners), axis=2).reshape(-1, 2)
        positions = (corners + complex_uniform(rng, corners.shape)) * SIDE / cells
        positions = np.column_stack([positions, SIDE * complex_uniform(rng, len(positions))])
        self.states = self.posterior.prior.draw(positions, rng)
        shares = {0: 0.02, 1: 0.08, 2: 0.4, 3: 0.5}  # of the points, to suit each count's volume
        counts = rng.choice(list(shares), len(positions), p=list(shares.values()))
        self.states[:, COUNT] = counts
        self.log_likelihoods = PackedSkies([self.sky]).log_likelihoods(
            self.posterior.noise,
            self.posterior.prior.profiles,
            self.posterior.prior.lenses(self.states),
            counts,
            0 * counts,
        )
        weights = (
            np.exp(self.log_likelihoods)
            * np.array([prior.get(n, 0) / shares[n] for n in COUNTS])[counts]
        )
        self.weights = weights / weights.sum()
        self.expected = features(self.states) @ self.weights

    def discrepancy(self, states, size):
        """The worst feature's error in standard errors, if `size` of the states are independent."""
        variance = (self.expected * (1 - self.expected) + 1e-3) * (
            1 / size + self.weights @ self.weights
        )
        return np.max(abs(self.features(states).mean(1) - self.expected) / np.sqrt(variance))

    def start(self, rng):
        return self.states[rng.choice(len(self.states), WALKERS, p=self.weights)]

    def after(self, proposal, slot, spoil=lambda places: places):
        """Start walkers on the posterior and apply one move. Return them before and after."""
        rng = np.random.default_rng(2)
        start = self.start(rng)
        places = PositionProposal.of([maps.snr_map(self.sky)], self.sky)
        places = spoil(places.with_visits(start[:20, FIRST_HALO : FIRST_HALO + 2]))
        halos = start[:50, FIRST_HALO : FIRST_HALO + HALO_WIDTH]
        student = StudentProposal.of(self.posterior.prior, start[:50, FAMILY], halos)
        widths = np.array([0.7, 1.4])[: len(student.roots), None, None]  # unequal, or they cancel
        student = student._replace(
            roots=student.roots * widths, inverse_roots=student.inverse_roots / widths
        )
        guides = Guides(places, places, student, start[:50].copy())
        move = moves.CompiledMoves(self.posterior, guides, rng)
        move.schedule, move.sweeps = Schedule.of([(proposal, slot, 1.0)]), 25
        sampler = emcee.EnsembleSampler(*start.shape, move.log_prob, moves=move, vectorize=True)
        return start, sampler.run_mcmc(start, 3, store=False, skip_initial_state_check=True).coords


@pytest.fixture(scope="module")
def integral():
    return Integral()


def test_the_faint_halo_has_several_islands(integral):
    islands = integral.expected[-5:-1]
    assert islands.min() > 0.03
    assert islands.max() > 1.5 * islands.min()
    assert 1 / (integral.weights @ integral.weights) > 1000


@pytest.mark.parametrize(
    ("name", "slot"),
    [
        (name, slot)
        for name in ("differential_evolution", "random_walk", "relocate_halo")
        for slot in (0, 1)
    ]
    + [
        ("independence", 0),
        ("relocate_main", 0),
        ("change_family", -1),
        ("change_make_up", -1),
        ("swap_labels", -1),
        ("birth_or_death", -1),
    ],
)
def test_a_move_keeps_the_islands_weights(integral, name, slot):
    before, after = integral.after(getattr(proposals, name), slot)
    assert (before != after).any(1).mean() > 0.3
    assert integral.discrepancy(after, WALKERS) < 4


def test_births_and_deaths_cross_a_gap_in_the_counts():
    integral = Integral({1: 0.1, 3: 0.9})
    before, after = integral.after(proposals.birth_or_death, -1)
    assert (before[:, COUNT] != after[:, COUNT]).mean() > 0.1
    assert integral.discrepancy(after, WALKERS) < 4


def test_a_jump_that_ignores_its_own_density_is_caught(integral):
    def spoil(places):
        return places._replace(density=np.full_like(places.density, SIDE**-2))

    assert integral.discrepancy(integral.after(proposals.relocate_halo, 1, spoil)[1], WALKERS) > 8


ALIKE = Population(
    {"nfw": Family(1, 30, 1, 600, 0.3)},
    Role(LogUniform(0.3, 5), LogUniform(0.2, 0.5), ellipticity=0.1),
    ShapeNoise("linear", 0.4),
)


def pair_features(states):
    """The usual ones, the spread of two halos' normals, and how far apart the halos are."""
    slots, counts = slots_of(states), states[:, COUNT]
    gap = np.hypot(*(slots[:, 0, :2] - slots[:, 1, :2]).T)
    columns = [(counts > 1) & (gap < limit) for limit in (100, 300)]
    for slot in (0, 1):
        columns += [*((counts > slot) & (abs(slots[:, slot, Z_MASS:].T) > 1))]
    return np.vstack([features(states), columns])


@pytest.fixture(scope="module")
def alike():
    return Integral({1: 0.3, 2: 0.35, 3: 0.35}, model=ALIKE, features=pair_features)


def test_splits_and_merges_keep_the_posterior(alike, integral):
    assert can_split(alike.posterior.prior)
    assert not can_split(integral.posterior.prior)
    before, after = alike.after(splitting.split_or_merge, -1)
    assert (before[:, COUNT] != after[:, COUNT]).mean() > 0.2
    assert alike.discrepancy(after, WALKERS) < 4


split_or_merge = njit(splitting.split_or_merge.function)
differential_evolution = njit(proposals.differential_evolution.function)


@njit
def splits_and_merges(posterior, states, seed):
    np.random.seed(seed)
    return np.array([split_or_merge(posterior, None, state, -1) for state in states])


@pytest.mark.parametrize("factor", [1, 2])
def test_a_split_whose_jacobian_is_off_by_two_is_caught(alike, factor):
    rng, log_prob = np.random.default_rng(6), functools.partial(log_posteriors, alike.posterior)
    states = alike.start(rng)
    values = log_prob(states)
    for seed in range(75):
        trials = states.copy()
        ratios = splits_and_merges(alike.posterior, trials, seed)
        trials[np.isinf(ratios)] = states[np.isinf(ratios)]
        ratios += np.log(factor) * (trials[:, COUNT] - states[:, COUNT])
        proposed = log_prob(trials)
        taken = np.log(rng.random(WALKERS)) < proposed - values + ratios
        states[taken], values[taken] = trials[taken], proposed[taken]
    discrepancy = alike.discrepancy(states, WALKERS)
    assert discrepancy < 4 if factor == 1 else discrepancy > 8


@njit
def differential_steps(posterior, guides, states):
    np.random.seed(0)
    for state in states:
        before = state.copy()
        if differential_evolution(posterior, guides, state, 0) == -np.inf:
            state[:] = before


def test_the_differential_move_is_symmetric_where_the_nearest_pair_changes(integral):
    """A symmetric proposal keeps a flat density flat, even where its step's length changes."""
    rng, prior = np.random.default_rng(5), integral.posterior.prior
    # Left of x = 500 the pair is 200 apart, and right of it 10.
    archive = prior.draw(np.array([[300, 700], [100, 710]]) + 500j, rng)
    states = prior.draw(rng.uniform(-500, 1500, (400_000, 1)) + 500j, rng)
    differential_steps(integral.posterior, Guides(0, 0, 0, archive), states)
    counts = np.histogram(states[:, FIRST_HALO], 20, (0, 1000))[0]
    np.testing.assert_allclose(counts, 10_000, rtol=0.04)


@njit
def draws_and_densities(places, box, einstein_radius, size):
    np.random.seed(0)
    found = np.empty((size, 3))
    for row in found:
        row[0], row[1] = draw_position(places, box, einstein_radius)
        row[2] = position_density(places, box, einstein_radius, row[0], row[1])
    return found


def test_the_position_proposal_states_the_density_that_it_draws_from():
    """Weighted by 1 / density, draws must cover the field evenly, arc sites and visits included."""
    sky = island_sky()
    places = PositionProposal.of([maps.snr_map(sky)], sky).with_visits(
        np.array([[500.0, 500], [100, 880]])
    )
    x, y, density = draws_and_densities(places, sky.footprint.box, 40.0, 4_000_000).T
    areas = np.histogram2d(x, y, 20, [(0, SIDE)] * 2, weights=1 / density / len(x))[0]
    np.testing.assert_allclose(areas, (SIDE / 20) ** 2, rtol=0.12)


def test_the_whole_sampler_finds_the_islands_weights(integral):
    settings = replace(load_config().bayesian.sampler, steps=6000, max_steps=6000)
    chain = sample(integral.sky, COUNTS, MODEL, settings, np.random.default_rng(3))
    assert (
        integral.discrepancy(
            chain.states.reshape(-1, chain.states.shape[2]), chain.diagnostics.ess / 2
        )
        < 4
    )


def test_the_likelihood_at_the_true_positions_is_the_mean_over_the_prior():
    rng, prior = np.random.default_rng(7), Prior.of(PHYSICAL.usual)
    sky, truth = labelled_skies(2, seed=7, galaxies=100)[1]
    states = prior.draw(np.tile(truth.positions, (200_000, 1)), rng)
    counts, noise = states[:, COUNT].astype(int), NoiseValues.of(PHYSICAL.shapes)
    each = PackedSkies([sky]).log_likelihoods(
        noise, prior.profiles, prior.lenses(states), counts, 0 * counts
    )
    found = labelled_log_likelihood(sky, truth, PHYSICAL, rng)
    assert found == pytest.approx(log_mean_exp(each), abs=0.05)


@pytest.mark.parametrize("covered", [[[True]], [[True, False], [False, False]]])
def test_the_evidence_matches_the_integral_over_the_footprint(integral, covered):
    footprint = dataclasses.replace(integral.sky.footprint, covered=np.array(covered))
    sky, rng = dataclasses.replace(integral.sky, footprint=footprint), np.random.default_rng(4)
    chain = sample(sky, {2: 1.0}, MODEL, load_config("two-stage").bayesian.sampler, rng)
    is_low = slots_of(integral.states)[:, :2, :2] < SIDE / 2
    is_covered = is_low.all((1, 2)) | footprint.covered.all()
    expected = log_mean_exp(integral.log_likelihoods[is_covered & (integral.states[:, COUNT] == 2)])
    # With four modes for each halo, one estimate scatters by about 0.2.
    estimates = [sky_log_evidence(sky, chain.posterior, chain.states, rng) for _ in range(40)]
    assert log_mean_exp(np.array(estimates)) == pytest.approx(expected, abs=0.15)
