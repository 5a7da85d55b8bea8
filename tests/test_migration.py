"""Run folders, models and configs that earlier releases wrote. Never regenerate those files."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support import darkworlds, table

from darkworlds_cli import api

OLD = Path(__file__).parent / "format-2-catalogues"
FIGURES = {
    "search": ("map", "profile", "concentration"),
    "targets": ("map", "profile", "concentration"),
    "survey-targets": ("profile", "concentration"),
    "survey": ("map",),
}


@pytest.mark.parametrize("name", FIGURES)
def test_a_catalogues_run_of_format_2_opens_whole(name, tmp_path):
    run, halos = api.open_run(OLD / name), table(OLD / name, "halos")
    answer = run.answer("field")
    found = api.halo_table(answer)
    for column in ("x", "ra", "m200", "m200_low", "r68"):
        np.testing.assert_allclose(found[column].astype(float), halos[column], rtol=1e-9)
    assert len(run.sky("field")) == run.skies.galaxies[0] == 1500
    if name != "survey":
        drawn = api.draw_table(answer).groupby("halo").m200.median()
        np.testing.assert_allclose(drawn, halos.m200.dropna(), rtol=0.05)
        np.testing.assert_allclose(api.profile_table(answer).fit, run.table("profiles").fit)

    darkworlds("report", OLD / name, "-o", tmp_path / "page.html")
    assert f"{halos.ra[0]:.4f}" in (tmp_path / "page.html").read_text("utf-8")
    darkworlds("report", OLD / name, "--sky", "field", "-o", tmp_path / "sky.png")
    for figure in FIGURES[name]:
        darkworlds("report", OLD / name, "--figure", figure, "-o", tmp_path / f"{figure}.png")


@pytest.mark.parametrize(("config", "name"), [("pointed", "targets"), ("wide", "survey-targets")])
def test_a_config_and_a_model_of_format_2_give_like_masses(config, name, tmp_path):
    run = shutil.copytree(OLD / name, tmp_path / "run")
    options = "-c", OLD / f"{config}.yaml", "--model", OLD / "cluster.yaml", "-o", run
    darkworlds(
        "infer", OLD / "field.csv", "--targets", OLD / "targets.csv", *options, "--overwrite"
    )
    before, now = table(OLD / name, "halos"), table(run, "halos")
    assert now.m200.between(before.m200_low, before.m200_high).equals(before.m200.notna())
    np.testing.assert_allclose(now[["x", "y"]], before[["x", "y"]], atol=4)


def test_a_run_of_format_3_opens_whole_and_stacks(tmp_path):
    folder = OLD.parent / "format-3-runs/targets"
    run, halos = api.open_run(folder), table(folder, "halos")
    np.testing.assert_allclose(api.halo_table(run.answer("field")).m200.astype(float), halos.m200)
    drawn = api.draw_table(run.answer("field", target=3)).m200.median()
    assert drawn == pytest.approx(halos.m200[2], rel=0.05)
    darkworlds("report", folder, "-o", tmp_path / "page.html")
    darkworlds("report", folder, "--figure", "map", "-o", tmp_path / "map.png")
    darkworlds("stack", folder, "-o", tmp_path / "stack")
    assert table(tmp_path / "stack", "sample").targets[0] == halos.m200.count()


def test_an_older_runs_rounds_are_placed_where_they_subtracted():
    run = api.open_run(OLD.parent / "format-3-runs/subtraction")
    answers = [*map(run.answer, run.skies.sky)]
    places = [found[:2] for answer in answers for found in answer.rounds]
    assert places == [taken[:2] for answer in answers for taken in answer.subtracted]
    assert not np.allclose(places, run.table("rounds")[["x", "y"]])


def test_a_run_whose_cosmology_is_no_longer_allowed_still_opens(tmp_path):
    run = shutil.copytree(OLD / "search", tmp_path / "run")
    settings = (run / "run.yaml").read_text()
    assert "hubble: 70.0" in settings
    (run / "run.yaml").write_text(settings.replace("hubble: 70.0", "hubble: 200.0"))
    assert len(api.open_run(run).answer("field").halos) == 1
