"""A survey's probabilities and masses, held to the truth of a simulation and to its prior."""

import dataclasses
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy import stats
from support import darkworlds, table

from darkworlds_cli import api
from darkworlds_cli.answer import Answer, Draws, Halo
from darkworlds_cli.catalogues.settings import SurveySettings
from darkworlds_cli.catalogues.surveys import mass_function, refinement
from darkworlds_cli.catalogues.surveys.candidates import DRAWS, Candidate
from darkworlds_cli.catalogues.surveys.odds import Odds
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.lensing.prior import Prior
from darkworlds_cli.settings.models import load_model


def simulated(folder, degrees, galaxies):
    """With little noise, so that few galaxies show many halos."""
    darkworlds(
        "simulate", "--survey", degrees, "--galaxies", galaxies, "--noise", 0.1, "-o", folder
    )
    return folder


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    return simulated(tmp_path_factory.mktemp("wide"), 3.5, 270_000)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return simulated(tmp_path_factory.mktemp("small"), 1.1, 30_000)


def halos_found(folder, run, command, config, *options):
    (path := run.with_suffix(".yaml")).write_text(config)
    darkworlds(command, folder / "survey.fits", "-c", path, *options, "-o", run)
    return table(run, "halos")


def judged(folder, run, mass):
    """Candidates, each with whether a halo of at least this mass lies within 2 arcminutes."""
    halos = halos_found(folder, run, "subtract", f"preset: subtraction\nsurvey: {{mass: {mass}}}")
    heavy = pd.read_csv(folder / "survey_halos.csv").query("m200 >= @mass")
    found, true = ((rows.ra + 1j * rows.dec).to_numpy() for rows in (halos, heavy))
    return halos.assign(is_true=(60 * abs(found[:, None] - true) < 2).any(1))  # near the equator


def test_the_probabilities_add_up_to_the_number_of_true_halos(wide, tmp_path):
    halos = judged(wide, tmp_path / "run", 1e14)
    assert halos.is_true.sum() > 80
    for chosen in (halos.query("probability < 0.5"), halos.query("probability >= 0.5")):
        expected, variance = chosen.probability.sum(), chosen.probability @ (1 - chosen.probability)
        assert chosen.is_true.sum() == pytest.approx(expected, abs=3 * variance**0.5)


def test_a_clear_peak_of_a_light_halo_is_not_taken_for_a_heavy_one(wide, tmp_path):
    light = judged(wide, tmp_path / "run", 2e14).query("snr > 5 and not is_true")
    assert len(light) > 15
    assert light.probability.median() < 0.6


@pytest.mark.parametrize(("hubble", "mass"), [(70, 5e14), (100, 2e14)])
def test_where_shapes_say_nothing_the_refined_halos_follow_the_mass_function(
    small, monkeypatch, hubble, mass
):
    """The sampler returns its own prior at one redshift, which is then read at a higher one too."""
    monkeypatch.setattr(refinement, "_MOST_DRAWS", 100_000)
    cosmology, rng = Cosmology(None, None, hubble, 0.3), np.random.default_rng(0)

    def locate(physical, part, counts, rng):
        model = load_model("cluster", "bayesian")
        model = replace(model, physical=physical, main=replace(model.main, ellipticity=0))
        prior = Prior.of(model, planes=[part.depth.plane])
        lenses = prior.lenses(prior.draw(np.zeros((20_000, *counts), complex), rng))
        return Answer((Halo(0, 0, 1),), draws=Draws(lenses.values[None], np.zeros((1, 20_000))))

    sky = api.read_sky(small / "survey.fits")
    sky = dataclasses.replace(sky, weight=np.full(len(sky), 0.1**-2))
    odds, blank = Odds(sky, cosmology, mass), np.zeros(DRAWS)
    candidate = Candidate(1.0, 9.0, 2, blank, np.repeat([4, 6], [201, 199]), blank, blank)
    method = SimpleNamespace(
        with_prior=lambda prior: SimpleNamespace(locate=partial(locate, prior))
    )
    refiner = refinement.Refinement(sky, odds, SurveySettings(mass=mass), method, rng)
    (refined,) = refiner.refined([candidate], np.array([True]))

    masses = mass * np.exp(np.arange(0.005, 3, 0.01))
    for index in (4, 6):
        z, is_there = odds.hypotheses.z[index], refined.redshifts == index
        m200, c200 = refined.m200[is_there], refined.c200[is_there]
        assert len(m200) == pytest.approx(200, abs=2)
        density = mass_function.number_density(cosmology, masses, z)
        expected = np.average(np.log(masses / mass), weights=density)
        assert np.log(m200 / mass).mean() == pytest.approx(expected, rel=0.2)
        usual = 4.6 * (m200 * hubble / 70e14) ** -0.085 * (1 + z) ** -0.45
        assert stats.norm.fit(np.log(c200 / usual)) == pytest.approx((0, 0.33), abs=0.07)


def assert_only_units_differ(at_70, at_100):
    scaled = at_70.filter(regex="^(m200|m500|r200)").columns
    assert len(scaled) and at_70.m200.notna().all()
    pd.testing.assert_frame_equal(at_70.assign(**0.7 * at_70[scaled]), at_100, rtol=1e-3)


def test_the_hubble_constant_changes_only_the_units_of_a_survey(small, tmp_path):
    usual = halos_found(small, tmp_path / "70", "infer", "preset: cluster")
    config = "preset: cluster\ncosmology: {hubble: 100}\nsurvey: {mass: 7e13}"
    assert usual.sampled.any() and not usual.sampled.all()
    assert_only_units_differ(usual, halos_found(small, tmp_path / "100", "infer", config))


def test_the_hubble_constant_changes_only_the_units_of_a_target(small, tmp_path):
    pd.read_csv(small / "survey_halos.csv")[:1].to_csv(targets := tmp_path / "a.csv", index=False)
    usual = halos_found(small, tmp_path / "70", "infer", "preset: cluster", "--targets", targets)
    config = "preset: cluster\ncosmology: {hubble: 100}\ntargets: {rmax: 3.5}"
    other = halos_found(small, tmp_path / "100", "infer", config, "--targets", targets)
    assert_only_units_differ(usual, other)
