"""Every command and example that the docs show works as written."""

import contextlib
import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from matplotlib.figure import Figure
from support import darkworlds

from darkworlds_cli.settings.config import load_config

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


def run_commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    assert lines
    return [darkworlds(*shlex.split(line, comments=True)[1:]).stdout for line in lines]


def arcminutes(rows, ra, dec):
    return 60 * np.hypot((rows.ra - ra) * np.cos(np.radians(dec)), rows.dec - dec)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_competition_tutorial_and_the_api_on_its_skies():
    run_commands("tutorial-competition.md")
    run_commands("usage.md")
    names = {}
    for block in blocks("api.md", "python"):
        if "Train_Skies" in block or names:
            exec(block, names)
    assert len(names["answers"]) == len(names["run"].skies) == 6


def test_the_tutorial_on_a_method_of_ones_own():
    text = (ROOT / "docs/tutorial-method.md").read_text("utf-8")
    for name, content in re.findall("```\\w+\n# (\\S+)\n(.*?)```", text, re.DOTALL):
        Path(name).write_text(content)
    assert len(Path("mine.py").read_text().split("def locate")[1].splitlines()) <= 10
    printed = run_commands("tutorial-method.md")
    compared = next(said for said in printed if "cross-validation" in said)
    found = re.findall(r"^(\S+) +given .*?\] +(\d+) \[", compared, re.MULTILINE)
    distances = {name: int(value) for name, value in found}
    assert [*distances] == ["bayesian", "heavy.yaml", "mine.yaml"]
    assert distances["bayesian"] < distances["mine.yaml"] < 1200  # a blind guess is 1,700 px off
    assert len(pd.read_csv("outputs/mine/halos.csv")) == 60
    assert (pd.read_csv("outputs/plummer/skies.csv").status != "failed").all()


def test_the_cluster_tutorial_and_the_api_on_its_table(tmp_path):
    run_commands("tutorial-cluster.md")
    halo = pd.read_csv("outputs/mass/halos.csv").iloc[0]
    truth = pd.read_csv("outputs/field/survey_halos.csv")
    true_mass = truth.m200[arcminutes(truth, halo.ra, halo.dec).idxmin()]
    assert true_mass == pytest.approx(1.22e14, rel=0.01)  # as the tutorial says
    assert abs(halo.m200 - true_mass) < halo.m200_high - halo.m200_low

    script, *others = blocks("api.md", "python")
    assert len(script.splitlines()) <= 10
    names = {"table": Table.read("outputs/field/survey.fits")}
    (empty := tmp_path / "empty").mkdir()
    with contextlib.chdir(empty):
        exec(script, names)
    assert not any(empty.iterdir())
    assert names["halos"].m200[1] == pytest.approx(halo.m200, rel=1e-9)
    assert "m200" in names["summary"].index
    assert isinstance(names["figure"], Figure)

    for block in others:
        if "Train_Skies" in block:
            break
        exec(block, names)
    assert halo.m200_low < names["theirs"].m200.median() < halo.m200_high
    exec(blocks("figures.md", "python")[0], names)
    assert Path("map.pdf").exists()


def test_the_survey_tutorial():
    run_commands("tutorial-survey.md")
    heaviest = pd.read_csv("outputs/survey/survey_halos.csv").iloc[0]
    first = pd.read_csv("outputs/survey-run/halos.csv").iloc[0]
    assert first.probability > 0.9
    assert arcminutes(first, heaviest.ra, heaviest.dec) < 1


def test_the_sample_tutorial_and_the_api_on_its_list():
    text = (ROOT / "docs/tutorial-sample.md").read_text("utf-8")
    for language, block in re.findall("```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, {})
        for line in block.splitlines() if language == "sh" else ():
            darkworlds(*shlex.split(line)[1:])
    truth, mean = pd.read_csv("outputs/clusters.csv"), pd.read_csv("outputs/sample/sample.csv")
    assert mean.m200_low[0] * 0.85 < truth.m200.mean() < mean.m200_high[0] * 1.15
    slope = pd.read_csv("outputs/stack/relation.csv", index_col="parameter").value["slope"]
    true_slope = np.polyfit(np.log(truth.richness), np.log(truth.m200), 1)[0]
    assert slope == pytest.approx(true_slope, abs=0.3)
    exec(blocks("samples.md", "python")[0], names := {})
    assert names["stack"].table("relation").value[1] == pytest.approx(slope, rel=1e-6)


def test_the_examples_on_real_data(real_data):
    Path("data").mkdir()
    for path in [*real_data.glob("clusters/*"), *real_data.glob("surveys/*")]:
        Path("data", path.name).symlink_to(path.absolute())
    run_commands("catalogues.md")
    assert "m200" in pd.read_csv("outputs/a1703/halos.csv")
    if (ROOT / "docs/report.md").exists():
        run_commands("report.md")
    run_commands("surveys.md")
    assert arcminutes(pd.read_csv("outputs/cosmos/halos.csv")[:3], 149.917, 2.515).min() < 1


def test_the_config_page_is_current_and_explains_every_key():
    script = runpy.run_path(str(ROOT / "scripts/config_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run scripts/config_reference.py"
    Path("mine.yaml").write_text(blocks("config.md", "yaml")[0])
    assert load_config("mine.yaml").bayesian.model == "cluster"


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda path: path.name
)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
