import json
from pathlib import Path

import pytest
from support import darkworlds, labelled_skies, refused, table

from darkworlds_cli import api
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.yaml_files import plain, read_yaml, yaml_text
from darkworlds_cli.methods import METHODS
from darkworlds_cli.settings.config import load_config, load_config_and_model
from darkworlds_cli.settings.models import load_model
from darkworlds_cli.settings.presets import MODELS, PRESETS
from darkworlds_cli.solving.solver import Solver


def written(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text, "utf-8")
    return tmp_path / "mine.yaml"


@pytest.mark.parametrize("path", sorted(PRESETS.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_copy_of_a_preset_is_that_preset(path, tmp_path):
    copy = written(tmp_path, "\ufeff" + path.read_text("utf-8").replace("\n", "\r\n"))
    assert Solver.of(load_config(copy)) == Solver.of(load_config(path.stem))
    assert load_config_and_model(copy)[1] is None  # so `run` trains, as it does for the preset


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
        ("bayesian:\n  sampler: {walkers: 0}", "bayesian.sampler.walkers: .* a whole number >= 1"),
        ("counts: [1, 9]", "counts: .* <= 5"),
        ("input: {flip_e1: maybe}", "input.flip_e1: .* true or false"),
        ("cosmology: {z_lens: 0.3, z_source: 0.2}", "z_source must be above z_lens"),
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
        text.replace("format: 2", "format: 3"): "upgrade darkworlds",
        text.replace("low: 0.1,", "low: 2,"): "main.mass: low must be below high",
        text.replace("method: bayesian", "method: subtraction"): "is a subtraction model",
        "seed: 1": "not a model file",
        text.replace("format: 2", ""): "start it with `format: 2`$",
        text.replace("sigma: 0.213,", ""): "shapes: sigma is missing",
    }
    for content, message in cases.items():
        with pytest.raises(InputError, match=message):
            load_model(written(tmp_path, content), "bayesian")
    quoted = written(tmp_path, text.replace("format: 2", "format: '2'"))
    assert load_model(quoted, "bayesian") == load_model("bayesian-start", "bayesian")


@pytest.mark.parametrize(
    "text",
    [
        "targets: {rmin: 6}",
        "input: {where: nonsense}",
        "cosmology: {z_lens: 2, z_source: 1}",
        "input: 3",
    ],
)
def test_keys_are_listed_only_when_a_key_is_the_trouble(tmp_path, text):
    with pytest.raises(InputError) as raised:
        load_config(written(tmp_path, text))
    assert not any(key in str(raised.value) for key in ("hubble", "flip_e1", "ensembles"))


def test_run_and_evaluate_use_a_configs_model(simulated, tmp_path):
    configs = []
    for name in ("salimans", MODELS / "bayesian-start.yaml"):
        configs += "-c", tmp_path / f"{len(configs)}.yaml"
        configs[-1].write_text(f"bayesian: {{model: {name}, effort: quick}}")
    truth = "--truth", simulated / "Training_halos.csv", "--only", "given"
    found = json.loads(darkworlds("evaluate", simulated, *truth, *configs, "--json").stdout)
    assert found["folds"] is None
    assert found["results"][0]["fixed_model"] == "salimans"
    assert (
        found["results"][0]["log_likelihood"]["value"]
        < found["results"][1]["log_likelihood"]["value"]
    )

    for options, used in (((), "salimans"), (("--model", "two-stage"), "two-stage")):
        said = darkworlds("run", simulated, *configs[:2], *options, "-o", tmp_path / used).stderr
        assert "Training on" not in said
        assert load_model(tmp_path / used / "model.yaml", "bayesian") == load_model(
            used, "bayesian"
        )
        assert read_yaml(tmp_path / used / "test/run.yaml")["config"]["bayesian"]["model"] == used


def test_evaluate_reads_the_skies_as_each_config_says(simulated, tmp_path):
    flipped = written(tmp_path, "method: subtraction\ninput: {flip_e1: true, check_signs: false}")
    options = "--truth", simulated / "Training_halos.csv", "--model", "subtraction", "--json"
    printed = darkworlds("evaluate", simulated, *options, "-c", "subtraction", "-c", flipped).stdout
    right, _, wrong, _ = (row["main_median"]["value"] for row in json.loads(printed)["results"])
    assert wrong > 3 * right


def test_a_finder_follows_its_configs_input_section(simulated, tmp_path):
    config = written(
        tmp_path, "method: subtraction\ninput: {flip_e1: true, where: x > 500, check_signs: false}"
    )
    path, finder = simulated / "Train_Skies/Training_Sky1.csv", api.Finder(config)
    darkworlds("subtract", path, "-c", config, "-o", tmp_path / "run")
    expected = table(tmp_path / "run", "halos").x[0]
    for sky in (api.read_sky(path), finder.read_sky(path), api.read_sky(path, flip_e1=True)):
        assert finder.locate(sky, 1).halos[0].x == pytest.approx(expected)
    assert finder.locate(api.read_sky(path, flip_e1=False), 1).halos[0].x != pytest.approx(expected)

    edited = api.read_sky(path)
    edited.e[:5] = 0
    with pytest.raises(InputError, match="this Finder's read_sky"):
        finder.locate(edited, 1)


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("subtraction: {rounds: 4}", "Add `method: subtraction`"),
        ("preset: subtraction\nbayesian: {effort: quick}", "Add `method: bayesian`"),
        ("faint: {mass: {high: 0.2}}", "Did you mean `priors: {faint: {mass: ...}}`?"),
        ("bayesian: {main: {mass: {high: 2}}}", "Did you mean `priors: {main: {mass: ...}}`?"),
        ("blank: 0.2", "Did you mean `priors: {blank: ...}`?"),
        ("families: {isothermal: {share: 1}}", "mean `priors: {families: {isothermal: {share: ..."),
    ],
)
def test_keys_that_would_do_nothing_are_refused_with_the_fix(tmp_path, text, fix):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError) as raised:
        load_config(tmp_path / "mine.yaml")
    assert fix in str(raised.value)


def test_the_api_refuses_the_section_of_another_method_too():
    with pytest.raises(InputError, match="method: subtraction"):
        api.Finder(subtraction={"rounds": 4})
    assert load_config("bayesian", {"method": "subtraction", "subtraction": {"rounds": 4}})


def test_training_starts_from_the_model_that_the_config_names(simulated, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    start = (MODELS / "subtraction-start.yaml").read_text().replace("20.0", "33.0")
    Path("start.yaml").write_text(start)
    command = "train", simulated, "--truth", simulated / "Training_halos.csv", "-c", "mine.yaml"

    def faint_strength(model, training=""):
        section = f"{{model: {model}, training: {{fit: [neighbours], {training}}}}}"
        Path("mine.yaml").write_text(f"method: subtraction\nsubtraction: {section}")
        darkworlds(*command, "-o", "made.yaml")
        return load_model("made.yaml", "subtraction").faint_strength

    assert faint_strength("made.yaml") == 20  # it names the result, which does not exist yet
    assert faint_strength("start.yaml", "start: subtraction") not in (20, 33)
    assert faint_strength("start.yaml") == 33
    skies, truths = zip(*labelled_skies(6, seed=0), strict=True)
    api.Finder("mine.yaml").train(skies, truths).save("made.yaml")
    assert load_model("made.yaml", "subtraction").faint_strength == 33
    Path("start.yaml").unlink()
    assert f"there is no file {tmp_path / 'start.yaml'}" in refused(*command)


def test_a_changed_kind_of_prior_names_the_values_that_training_now_lacks(simulated, tmp_path):
    start = plain(load_model("bayesian-start", "bayesian"))
    start["main"]["mass"] = {"kind": "log-normal", "mean": 0, "sd": 1}
    start["faint"]["mass"] = {"kind": "log-normal", "mean": -3, "sd": 1}
    (model := tmp_path / "start.yaml").write_text(
        yaml_text({"format": 2, "method": "bayesian", "values": start})
    )
    truth = "--truth", simulated / "Training_halos.csv"
    said = refused("train", simulated, *truth, "--model", model, "-o", tmp_path / "made.yaml")
    assert "lists main.mass.low, faint.mass.low, faint.mass.high, which" in said
    assert "main.mass.mean, main.mass.sd" in said
    assert "shapes" not in said
