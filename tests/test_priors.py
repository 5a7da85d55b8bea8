"""A config's `priors`, which override single values of its model."""

import json

import numpy as np
import pytest
from clusters import DEC, RA, field, saved
from support import darkworlds, refused, table

from darkworlds_cli import api
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.yaml_files import plain, read_yaml, yaml_text
from darkworlds_cli.lensing.distributions import Fixed, LogNormal, PowerLaw, Uniform
from darkworlds_cli.settings.config import load_config
from darkworlds_cli.settings.models import load_model
from darkworlds_cli.solving.solver import Solver

CLUSTER = load_model("cluster", "bayesian")
REDSHIFTS = "--z-lens", 0.3, "--z-source", 1
QUICK = {"bayesian": {"effort": "quick"}}


def config(folder, text, preset="cluster"):
    (path := folder / "mine.yaml").write_text(f"preset: {preset}\n{text}\n")
    return path


def model_with(priors):
    return Solver.of(load_config("cluster", {"priors": priors})).model


def weighed(mass, z, model=None, **priors):
    finder = api.Finder("cluster", model, z_lens=z, z_source=1, priors=priors, **QUICK)
    sky = api.read_sky(field({0: mass}, size=2000, noise=0.1, z_lens=z))
    return finder.locate(sky, centre=(RA, DEC))


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    path = tmp_path_factory.mktemp("priors") / "field.csv"
    return saved(field({0: 1e15}, size=2000, noise=0.1), path)


@pytest.mark.parametrize(("mass", "z"), [(2e14, 0.1), (8e14, 0.3), (3e15, 0.6)])
def test_a_concentration_of_4_gives_4(mass, z):
    halo = weighed(mass, z, physical={"concentration": 4}, main={"ellipticity": 0}).halos[0].row
    assert [halo["c200_low"], halo["c200_high"]] == pytest.approx([4, 4], rel=1e-3)
    assert 0.5 < halo["m200"] / mass < 2


def test_a_model_files_concentration_is_still_scaled(tmp_path):
    values = plain(CLUSTER)
    values["physical"]["concentration"] = {"kind": "fixed", "value": 4}
    path = tmp_path / "model.yaml"
    path.write_text(yaml_text({"format": 2, "method": "bayesian", "values": values}))
    halo = weighed(1e15, 0.3, path).halos[0].row
    expected = 4 * (halo["m200"] / 1e14) ** -0.085 * 1.3**-0.45
    assert halo["c200"] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("physical", "concentration", "powers"),
    [
        ({"concentration": {"kind": "uniform", "low": 2, "high": 6}}, Uniform(2, 6), (0, 0)),
        ({"concentration": {"mean": 1}}, LogNormal(1, 0.4), (0, 0)),
        ({"concentration": {"sd": 0.1}}, LogNormal(1.53, 0.1), (-0.085, -0.45)),
        ({"concentration": np.float32(4), "mass_power": -0.1}, Fixed(4), (-0.1, 0)),
    ],
)
def test_the_powers_scale_a_concentration_only_if_asked_to(physical, concentration, powers):
    found = model_with({"physical": physical}).physical
    assert (found.concentration, found.mass) == (concentration, CLUSTER.physical.mass)
    assert (found.mass_power, found.redshift_power) == powers


def test_a_finders_priors_are_laid_over_its_configs(tmp_path):
    text = "priors: {main: {size: {sd: 2}}, physical: {mass: {high: 9}}}"
    size = {"kind": "uniform", "low": 1, "high": 2}
    flags = {"priors": {"main": {"size": size}}}
    model = Solver.of(load_config(config(tmp_path, text), flags)).model
    assert (model.main.size, model.physical.mass) == (Uniform(1, 2), PowerLaw(0.001, 9, 0.8))


def test_null_removes_a_section_of_the_model():
    assert Solver.of(load_config("bayesian", {"priors": {"faint": None}})).model.faint is None


@pytest.mark.parametrize(
    "text",
    [
        "concentration: 4",
        "physical: {concentration: 4}",
        "prior: {physical: {concentration: 4}}",
        "targets: {concentration: 4}",
        "bayesian: {priors: {concentration: 4}}",
        "bayesian: {model: {physical: {concentration: 4}}}",
        "priors: {concentration: 4}",
        "priors: {c200: 4}",
        "priors: {physical: {kind: fixed, c200: 4}}",
        "priors: {physical.concentration: 4}",
        "priors: {main: {concentration: {kind: fixed, value: 4}}}",
    ],
)
def test_a_prior_in_a_wrong_place_is_pointed_to_the_right_one(tmp_path, text):
    with pytest.raises(InputError) as raised:
        api.Finder(config(tmp_path, text))
    assert str(raised.value).endswith("Did you mean `priors: {physical: {concentration: ...}}`?")


@pytest.mark.parametrize(
    ("mass", "ending"),
    [
        (
            {"kind": "uniform", "mean": 1, "sd": 2, "low": 1},
            "physical.mass.mean, physical.mass.sd: unknown keys; "
            "allowed: kind uniform with low, high",
        ),
        ({"kind": "log-uniform", "low": 1}, "`high`; allowed: kind log-uniform with low, high"),
        ({"hihg": 9}, "mass.hihg: unknown key; allowed: kind power-law with low, high, power"),
    ],
)
def test_a_wrong_key_is_named_with_only_its_own_kinds_keys(mass, ending):
    with pytest.raises(InputError) as raised:
        model_with({"physical": {"mass": mass}})
    assert str(raised.value).endswith(ending)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("priors: {main: {mass: {high: 80}}}", REDSHIFTS, "priors.main.mass.high would have no"),
        ("priors: {families: {nfw: {radius: 5}}}", REDSHIFTS, "set priors.physical instead"),
        ("priors: {physical: {concentration: 4}}", (), "give --z-lens"),
        ("priors: {shapes: {sigma: 0.3}}", (), "the noise is measured"),
        ("priors: {blank: 0.5}", (), "use `counts`"),
        ("priors: {comparable: 0.5}", (), "no faint halos"),
        ("priors: {physical: {mass: 3}}\nsurvey: {mode: survey}", REDSHIFTS, "in a survey"),
    ],
)
def test_a_prior_that_would_have_no_effect_is_refused(catalogue, tmp_path, text, options, words):
    run = tmp_path / "run"
    assert words in refused("infer", catalogue, "-c", config(tmp_path, text), *options, "-o", run)
    assert not run.exists()


def test_subtraction_has_no_priors():
    with pytest.raises(InputError, match="only the bayesian method"):
        api.Finder("subtraction", priors={"main": {"mass": 1}})


@pytest.mark.parametrize(("section", "options"), [("physical", REDSHIFTS), ("main", ())])
def test_a_warning_names_the_key_that_applies(catalogue, tmp_path, section, options):
    mine = config(tmp_path, f"priors: {{{section}: {{mass: {{high: 1}}}}}}")
    run = tmp_path / "run"
    command = "infer", catalogue, "-c", mine, "--halos", 1, *options, "-o", run
    darkworlds(*command)
    advice = f"widen {section}.mass in a config, with `priors: {{{section}: {{mass: ...}}}}`"
    assert advice in table(run, "skies").warnings[0]
    assert read_yaml(run / "run.yaml")["model"][section]["mass"]["high"] == 1

    config(tmp_path, f"priors: {{{section}: {{mass: {{high: 50}}}}}}")
    assert f"{section}.mass.high was 1" in refused(*command)
    darkworlds(*command, "--overwrite")
    assert "mass is at" not in (run / "skies.csv").read_text()


def test_training_holds_them_and_fits_the_rest(simulated, tmp_path):
    training = "{fit: [shapes.sigma, main.ellipticity], steps: 30}"
    text = f"priors: {{main: {{ellipticity: 0.01}}}}\nbayesian: {{training: {training}}}"
    options = "--truth", simulated / "Training_halos.csv", "-c", config(tmp_path, text, "bayesian")
    darkworlds("train", simulated / "Train_Skies", *options, "-o", tmp_path / "model.yaml")
    written = read_yaml(tmp_path / "model.yaml")
    assert written["values"]["main"]["ellipticity"] == 0.01
    assert [row["parameter"] for row in written["summary"]] == ["shapes.sigma"]


def test_evaluate_scores_the_overridden_model(simulated, tmp_path):
    mine = config(tmp_path, "priors: {shapes: {sigma: 0.5}}", "salimans")
    options = "--truth", simulated / "Training_halos.csv", "--only", "given", "--json"
    configs = "-c", "salimans", "-c", mine, "--model", "salimans"
    usual, wrong = json.loads(darkworlds("evaluate", simulated, *options, *configs).stdout)[
        "results"
    ]
    assert wrong["log_likelihood"]["value"] < usual["log_likelihood"]["value"] - 100
