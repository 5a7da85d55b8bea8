import os
import re
import shutil
import subprocess

import pytest
from matplotlib.image import imread
from support import darkworlds, refused, table

from darkworlds_cli.report import page

# Sorts the table by galaxies, opens the top row, and notes how many colours each canvas has.
PROBE = """<script>
const headings = () => document.querySelectorAll("#skies th");
headings()[2].click(); headings()[2].click();
document.querySelector("#skies tbody tr").click();
const pixels = (c) => c.getContext("2d").getImageData(0, 0, c.width, c.height).data.buffer;
const colours = (c) => new Set(new Uint32Array(pixels(c))).size;
document.title = [...document.querySelectorAll("canvas")].map(colours).join(" ");
</script>"""


def render(path):
    """The page as Chromium leaves it, without its scripts."""
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    path.write_text(path.read_text("utf-8") + PROBE, "utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", "--dump-dom"]
    flags += [f"--user-data-dir={path.parent / 'profile'}"] + ["--no-sandbox"] * (os.geteuid() == 0)
    done = subprocess.run(
        [browser, *flags, path.as_uri()], capture_output=True, encoding="utf-8", timeout=120
    )
    dom = re.sub(r"<script.*?</script>", "", done.stdout, flags=re.DOTALL)
    return dom, [int(n) for n in re.search("<title>(.*)</title>", dom)[1].split()]


@pytest.mark.parametrize(
    ("command", "canvases", "words"), [("infer", 3, "Coverage"), ("subtract", 11, "After round 5")]
)
def test_the_page_draws_sorts_and_needs_no_network(tmp_path, command, canvases, words):
    darkworlds("simulate", "-o", tmp_path / "data", "--skies", 9)
    darkworlds(command, tmp_path / "data", "--halos", "auto", "-o", tmp_path / "run")
    darkworlds(
        "report",
        tmp_path / "run",
        "--truth",
        tmp_path / "data/Training_halos.csv",
        "-o",
        tmp_path / "r.html",
    )
    dom, colours = render(tmp_path / "r.html")
    assert not re.search(r"(src|href)=\"(?!data:)", dom)
    assert len(colours) == canvases
    assert min(colours) > 20
    fullest = table(tmp_path / "run", "skies").sort_values("galaxies").sky.iloc[-1]
    assert all(text in dom for text in (f"<h2>{fullest}</h2>", words, "true count"))


def test_a_skys_name_stays_text(simulated, tmp_path, monkeypatch):
    names = ["=1+1", "<img src=x onerror=alert(1)>", "<!--<script>", 'a,"b"', "NA", "$x^$"]
    (tmp_path / "skies").mkdir()
    for name in names:
        shutil.copy(simulated / "Test_Skies/Test_Sky1.csv", tmp_path / f"skies/{name}.csv")
    (tmp_path / "skies/broken.csv").write_text("<b>x,y</b>")
    darkworlds("infer", tmp_path / "skies", "--halos", 1, "-o", tmp_path / "run", status=1)
    assert "\n'=1+1," in (tmp_path / "run/skies.csv").read_text()
    darkworlds("report", tmp_path / "run", "--sky", "$x^$", "-o", tmp_path / "sky.png")
    monkeypatch.setattr(page, "MAX_DRAWN", 0)
    darkworlds("report", tmp_path / "run", "-o", tmp_path / "r.html")
    dom, _ = render(tmp_path / "r.html")
    assert "<img" not in dom
    assert all(
        text in dom
        for text in ("<td>&lt;img src=x", "<td>=1+1</td>", "<td>failed</td>", "report --sky")
    )


def test_one_sky_as_a_picture(simulated, tmp_path):
    darkworlds("infer", simulated / "Test_Skies", "-o", tmp_path / "run")
    darkworlds("report", tmp_path / "run", "--sky", "Sky3", "-o", tmp_path / "sky.png")
    assert imread(tmp_path / "sky.png")[..., :3].std() > 0.1
    assert "no sky Sky9" in refused(
        "report", tmp_path / "run", "--sky", "Sky9", "-o", tmp_path / "sky.png"
    )
    wrong = "--truth", simulated / "Training_halos.csv", "-o", tmp_path / "r.html"
    assert "describes the training skies" in refused("report", tmp_path / "run", *wrong)
