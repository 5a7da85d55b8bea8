import pytest

from darkworlds_cli.config import load_config
from darkworlds_cli.errors import InputError
from darkworlds_cli.methods import METHODS
from darkworlds_cli.models import load_model
from darkworlds_cli.presets import PRESETS
from darkworlds_cli.solver import Solver


def written(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text, "utf-8")
    return tmp_path / "mine.yaml"


@pytest.mark.parametrize("path", sorted(PRESETS.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_copy_of_a_preset_is_that_preset(path, tmp_path):
    copy = written(tmp_path, "\ufeff" + path.read_text("utf-8").replace("\n", "\r\n"))
    assert Solver.of(load_config(copy)) == Solver.of(load_config(path.stem))


def test_changing_method_is_all_it_takes(tmp_path):
    text = (
        (PRESETS / "bayesian.yaml")
        .read_text("utf-8")
        .replace("method: bayesian", "method: subtraction")
    )
    assert load_config(written(tmp_path, text)) == load_config("subtraction")


def test_flags_beat_the_file_which_beats_its_preset(tmp_path):
    path = written(tmp_path, "preset: cluster\nseed: 7\njobs: 3\ncount_odds: 1e-3\n")
    config = load_config(path, {"seed": 8, "jobs": None})
    assert (config.seed, config.jobs, config.count_odds, config.bayesian.model) == (
        8,
        3,
        0.001,
        "cluster",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "bayesian:\n  sampler:\n    wallkers: 3",
            "bayesian.sampler.wallkers: unknown key; allowed: ensembles, walkers",
        ),
        ("method: magic", f"method: .* allowed: {', '.join(sorted(METHODS))}"),
        ("bayesian:\n  sampler: {walkers: 1}", "bayesian.sampler.walkers: .* a whole number >= 3"),
        ("counts: [1, 9]", "counts: .* <= 5"),
        ("input: {flip_e1: maybe}", "input.flip_e1: .* true or false"),
        ("cosmology: {z_lens: 0.3}", "both --z-lens and --z-source"),
        ("seed: 1\nseed: 2", "line 2: found duplicate key"),
        ("input:\n\tshape: shear", "line 2"),
        ("", "must hold `key: value`"),
        ("- 1", "must hold `key: value`"),
        ("1: 2", "allowed: method"),
        ("a: &a [1]\nb: *a", "aliases are not allowed"),
        ("a: " + "[" * 5000, "limit of 20 levels"),
        ("#" * 2**21, "limit of 1 MB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_config_names_the_key_and_what_is_allowed(tmp_path, text, message):
    with pytest.raises(InputError, match=f"mine.yaml.*{message}"):
        load_config(written(tmp_path, text))


def test_bad_models_are_refused(tmp_path):
    text = (PRESETS / "models/bayesian-start.yaml").read_text("utf-8")
    cases = {
        text.replace("format: 1", "format: 2"): "upgrade darkworlds",
        text.replace("low: 0.1,", "low: 2,"): "main.mass: low must be below high",
        text.replace("method: bayesian", "method: subtraction"): "is a subtraction model",
        "seed: 1": "not a model file",
    }
    for content, message in cases.items():
        with pytest.raises(InputError, match=message):
            load_model(written(tmp_path, content), "bayesian")
