"""Every command and example that the docs show works as written."""

import re
import shlex
from pathlib import Path

import pytest
from support import darkworlds

from darkworlds_cli import api
from darkworlds_cli.config import load_config

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    found = re.findall(
        f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL
    )
    assert found
    return found


def run_commands(page):
    for line in "".join(blocks(page, "sh")).splitlines():
        darkworlds(*shlex.split(line)[1:])


def test_the_walk_through_and_the_api(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_commands("usage.md")
    exec(blocks("api.md", "python")[0], {})
    assert Path("outputs/sky.png").exists()
    Path("mine.yaml").write_text(blocks("usage.md", "yaml")[0])
    assert load_config("mine.yaml").bayesian.model == "salimans"


def test_the_catalogue_page(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").symlink_to(real_data / "clusters")
    run_commands("catalogues.md")
    assert "m200" in Path("outputs/a1703/halos.csv").read_text()
    names = {"api": api}
    exec(blocks("api.md", "python")[1], names)
    assert len(names["m200"]) > 400


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda path: path.name
)
def test_links_lead_somewhere(page):
    for target, _, anchor in re.findall(r"\]\(([^)#:]+)(#([^)]+))?\)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(
                "^#+ (.*)", (page.parent / target).read_text("utf-8"), re.MULTILINE
            )
            assert anchor in [
                heading.lower().replace(" ", "-").replace("'", "") for heading in headings
            ]
