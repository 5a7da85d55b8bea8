import json
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import numpy as np
import pytest
from clusters import field, on_sky, position_of, saved
from matplotlib.image import imread
from support import darkworlds, refused, table

from darkworlds_cli.report import page

# Sorts any list of skies by galaxies and opens the top row. Then it describes what is shown.
PROBE = """<script>
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
if (all("#skies").length) {
  all("#skies th")[2].click(); all("#skies th")[2].click();
  all("#skies tbody tr")[0].click();
}
const middle = (node) => {
  const { x, y, width, height } = node.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
};
const describe = (figure) => ({
  images: all("image", figure).map((image) => image.getAttribute("href").length),
  halos: all(".halo", figure).map(middle),
  labels: all("text", figure).map((label) => [label.textContent, ...middle(label)]),
});
const found = {
  figures: Object.fromEntries(all("figure").map((f) => [f.firstChild.textContent, describe(f)])),
  unexplained: all("dd, figcaption").filter((n) => /^(undefined)?$/.test(n.textContent)).length,
  scores: all("#scores tbody tr").map((row) => all("td", row).map((cell) => cell.textContent)),
  hidden: all(".answer td").filter((td) => td.getBoundingClientRect().right > innerWidth).length,
};
document.body.dataset.found = encodeURIComponent(JSON.stringify(found));
</script>"""


def render(path):
    """The page as a narrow Chromium leaves it, without its scripts, and what the probe found."""
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    path.write_text(path.read_text("utf-8") + PROBE, "utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", "--dump-dom"]
    flags += [f"--user-data-dir={path.parent / 'profile'}"] + ["--no-sandbox"] * (os.geteuid() == 0)
    flags += ["--window-size=500,900"]
    done = subprocess.run(
        [browser, *flags, path.as_uri()], capture_output=True, encoding="utf-8", timeout=120
    )
    dom = re.sub(r"<script.*?</script>", "", done.stdout, flags=re.DOTALL)
    found = json.loads(unquote(re.search('data-found="(.*?)"', dom)[1]))
    assert found["unexplained"] == found["hidden"] == 0
    assert not re.search(r"(src|href)=\"(?!data:)", dom)
    return dom, found


@pytest.mark.parametrize(
    ("command", "halos", "title"),
    [("infer", (), "Where halos may be"), ("subtract", ("--halos", "auto"), "After round 5")],
)
def test_the_page_scores_draws_and_sorts(tmp_path, command, halos, title):
    run, truth = tmp_path / "run", tmp_path / "data/Training_halos.csv"
    darkworlds("simulate", "-o", tmp_path / "data", "--skies", 9)
    darkworlds(command, tmp_path / "data", *halos, "-o", run)
    darkworlds("report", run, "--truth", truth, "-o", tmp_path / "r.html")
    dom, found = render(tmp_path / "r.html")
    fullest = table(run, "skies").sort_values("galaxies").iloc[-1]
    assert f"<h2>{fullest.sky}</h2>" in dom
    assert found["figures"][title]["images"][0] > 500  # the map, which is not blank
    assert sum("close up" in name for name in found["figures"]) == fullest.halos > 0
    assert ("<h3>Counts</h3>" in dom) == bool(halos)
    darkworlds("submit", run, "-o", tmp_path / "s.csv")
    score = float(darkworlds("score", tmp_path / "s.csv", "--truth", truth).stdout.split()[1])
    submission, plain = found["scores"]
    assert (submission[0], plain[0]) == ("submission", "plain answers")
    assert float(submission[1]) == pytest.approx(score, abs=6e-4)
    assert submission[1] != plain[1]


def test_a_catalogues_page_leads_with_its_targets_and_marks_them_in_place(tmp_path):
    places, names = [250 - 150j, -250 + 200j], ["<i>A</i>", "B"]
    path = saved(field(dict.fromkeys(places, 8e14)), tmp_path / "pair.fits")
    rows = ["{},{},0.3,{}".format(*on_sky(p), name) for p, name in zip(places, names, strict=True)]
    (tmp_path / "t.csv").write_text("\n".join(["ra,dec,z,name", *rows]))
    options = "-c", "cluster", "--z-source", 1, "--targets", tmp_path / "t.csv", "--rmax", 1.5
    darkworlds("infer", path, *options, "-o", tmp_path / "run")
    darkworlds("report", tmp_path / "run", "-o", tmp_path / "r.html")
    dom, found = render(tmp_path / "r.html")
    halos, figures = table(tmp_path / "run", "halos"), found["figures"]
    mass = re.search('data-label="M200[^"]*">(.*?) ± (.*?)<', dom)
    assert float(mass[1]) == pytest.approx(halos.m200[0] / 1e14, abs=0.06)
    assert dom.index("used 6,000") < mass.start() < dom.index("<figure")
    assert "<i>" not in dom
    assert 'id="skies"' not in dom
    assert {"Shear about <i>A</i>", "Shear about B", "Stack of 2"} < set(figures)
    assert figures["B mode"]["images"][0] > 500
    # Read each marker's place off the axes, as a person would.
    ticks = [tick for tick in figures["Convergence"]["labels"] if tick[0].endswith("°")]
    degrees, x, y = np.array([(float(t[:-1].replace("−", "-")), *at) for t, *at in ticks]).T
    is_ra, (across, up) = degrees > 90, np.transpose(figures["Convergence"]["halos"])
    ra = np.polyval(np.polyfit(x[is_ra], degrees[is_ra], 1), across)
    dec = np.polyval(np.polyfit(y[~is_ra], degrees[~is_ra], 1), up)
    assert abs(position_of({"ra": ra, "dec": dec}) - position_of(halos)).max() < 5


def test_a_surveys_page_marks_every_halo_and_lists_them_in_pages(tmp_path):
    darkworlds("simulate", "--survey", 1.5, "-o", tmp_path / "data")
    darkworlds("subtract", tmp_path / "data/survey.fits", "-o", tmp_path / "run")
    darkworlds("report", tmp_path / "run", "-o", tmp_path / "r.html")
    dom, found = render(tmp_path / "r.html")
    halos = table(tmp_path / "run", "halos")
    assert len(found["figures"]["Signal to noise"]["halos"]) == len(halos) > 10
    assert dom.count('data-label="probability"') == 10
    assert f"1 of {-(-len(halos) // 10)}" in dom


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
        text in dom for text in (">&lt;img src=x", ">=1+1</td>", ">failed</td>", "report --sky")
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
