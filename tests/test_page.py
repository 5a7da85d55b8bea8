"""The report's page, used as a person would: by keyboard, on a phone, through a link, on paper."""

import itertools
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from browser import (
    assert_nothing_is_cut_off,
    boxes,
    cells,
    chromium,
    figure,
    focused,
    in_pixels,
    is_in_sight,
    middles,
    printed,
    tab_to,
)
from clusters import field, on_sky, position_of, saved
from support import darkworlds, table

PHONE = 390
MASS = "M200 / 1e14 M☉"
NAMES = ["<i>A</i>", "B", "RM J002224.7-003614.2 in the blank part of the field", "far"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """Opens a folder's report. No script may fail, and nothing else may be fetched."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))

    def visit(folder, address="", width=1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((folder / "report.html").as_uri() + address)
        assert not re.search(r"undefined|NaN|\bnull\b", page.locator("main").text_content())
        assert all(page.locator("dd, figcaption").all_text_contents())
        return page

    yield visit
    page.context.close()
    assert not faults


def report(folder, *options):
    darkworlds("report", folder / "run", *options, "-o", folder / "report.html")
    return folder


def truth(folder):
    return "--truth", folder / "data/Training_halos.csv"


@pytest.fixture(scope="module")
def both(simulated, tmp_path_factory):
    """Training and test skies, with their counts given."""
    folder = tmp_path_factory.mktemp("both")
    darkworlds("run", simulated, "--model", "bayesian", "-o", folder)
    return folder


@pytest.fixture(scope="module")
def hidden(tmp_path_factory):
    """Skies of 0 to 3 halos, with their counts hidden."""
    folder = tmp_path_factory.mktemp("hidden")
    darkworlds("simulate", "-o", folder / "data", "--skies", 12, "--counts", "0,1,2,3")
    darkworlds("infer", folder / "data/Train_Skies", "--halos", "auto", "-o", folder / "run")
    return report(folder, *truth(folder))


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """504 skies by subtraction, with no spare places. Sky2 failed, and Sky3 is missing."""
    folder = tmp_path_factory.mktemp("many")
    darkworlds("simulate", "-o", folder / "data", "--skies", 504, "--galaxies", 100)
    (folder / "data/Train_Skies/Training_Sky2.csv").write_text("<b>x,y</b>")
    (folder / "c.yaml").write_text("{preset: subtraction, subtraction: {reserves: false}}")
    options = "-c", folder / "c.yaml", "--halos", "auto", "-o", folder / "run"
    darkworlds("subtract", folder / "data/Train_Skies", *options, status=1)
    (folder / "run/draws/Sky3.npz").unlink()
    return report(folder, *truth(folder))


@pytest.fixture(scope="module")
def targets(tmp_path_factory):
    """Two clusters, a target where there is none, and one outside the field."""
    folder, places = tmp_path_factory.mktemp("targets"), [250 - 150j, -250 + 200j, 330 + 330j, 9e3]
    path = saved(field(dict.fromkeys(places[:2], 8e14)), folder / "pair.fits")
    ra, dec = on_sky(np.array(places))
    listed = {"name": NAMES, "ra": ra, "dec": dec, "z": [0.3, 0.3, 0.35, 0.3]}
    listed |= {"z_source": [None, 1.4, None, None], "richness": [60, 50, 10, 10]}
    pd.DataFrame(listed).to_csv(folder / "t.csv", index=False)
    options = "-c", "cluster", "--z-source", 1, "--targets", folder / "t.csv", "--rmax", 1.5
    darkworlds("infer", path, *options, "-o", folder / "run")
    return report(folder)


@pytest.fixture(scope="module")
def sample(targets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    darkworlds("stack", targets / "run", "--by", "richness", "--bins", "5,30", "-o", folder / "run")
    return report(folder)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survey")
    darkworlds("simulate", "--survey", 1.5, "-o", folder / "data")
    darkworlds("subtract", folder / "data/survey.fits", "-o", folder / "run")
    return report(folder)


def title(page):
    return page.locator("h2").text_content()


def points(rows, x="x", y="y"):
    return rows[x].to_numpy(float) + 1j * rows[y].to_numpy(float)


def places_in(path, prefix):
    """Each sky's three, from a submission or the truth."""
    rows = pd.read_csv(path, index_col="SkyId")
    found = [points(rows, f"{prefix}_x{n}", f"{prefix}_y{n}") for n in (1, 2, 3)]
    return dict(zip(rows.index, np.transpose(found), strict=True))


# It must not mislead.


def test_hidden_counts_show_the_submitted_places_and_their_pairing(hidden, visit):
    darkworlds("submit", hidden / "run", "-o", hidden / "s.csv")
    said = darkworlds("score", hidden / "s.csv", *truth(hidden)).stdout
    page, found = visit(hidden), table(hidden / "run", "skies").set_index("sky").halos
    scores, errors = cells(page, "scores"), cells(page, "skies").error
    assert scores.positions.tolist() == ["submission"]
    assert float(scores.score[0]) == pytest.approx(float(said.split()[1]), abs=6e-4)

    submitted, spares, crossed = places_in(hidden / "s.csv", "pred"), 0, 0
    for error, (sky, halos) in zip(
        errors, places_in(truth(hidden)[1], "halo").items(), strict=True
    ):
        places, halos = submitted[sky], halos[halos != 0]
        n, rows = len(halos), cells(page, "places")
        best = np.array(min(itertools.permutations(halos), key=lambda h: abs(places[:n] - h).sum()))
        assert points(rows) == pytest.approx(places, abs=1)
        assert (rows.holds == "a spare").sum() == 3 - found[sky]
        assert (rows["paired with"] == "not scored").sum() == 3 - n
        assert (error == "") == (n == 0)
        if n:
            distances = abs(places[:n] - best)
            assert points(rows[:n], "true x", "true y") == pytest.approx(best, abs=1)
            assert float(error) == pytest.approx(distances.mean(), rel=0.01)
            chart = figure(page, "Signal to noise")
            joins = in_pixels(chart, middles(chart.locator(".join")))
            assert joins == pytest.approx((places[:n] + best) / 2, abs=20)
            for number, distance in enumerate(distances, 1):
                caption = figure(page, f"Place P{number}, close up").locator("figcaption")
                stated = re.search(r"([\d.]+) px away", caption.text_content())[1]
                assert float(stated) == pytest.approx(distance, rel=0.01)
            spares += n > found[sky]
            crossed += (distances > abs(places[:n, None] - halos).min(1)).any()
        page.locator("#next").press("Enter")
    assert spares and crossed  # a spare was scored, and a place was not paired with its nearest


def test_a_blank_sky_and_the_share_of_right_counts(hidden, visit):
    found, true = table(hidden / "run", "skies").halos.to_numpy(), np.arange(12) % 4
    page = visit(hidden, f"#sky=Sky{np.flatnonzero(found + true == 0)[0] + 1}")
    assert "No halo was found" in (text := page.inner_text("#sky")) and "nothing is scored" in text
    shares = [*((found[true == n] == n).mean() for n in range(4)), (found == true).mean()]
    assert cells(page, "counts").right.tolist() == [f"{share:.1%}" for share in shares]


def test_given_counts_also_score_the_plain_answers(both, visit):
    page = visit(both)
    scores = cells(page, "scores")
    assert scores.positions.tolist() == ["submission", "plain answers"]
    assert scores.score[0] != scores.score[1]
    assert not page.locator("#counts").count()
    assert (
        len(figure(page, "Where halos may be").locator("image").first.get_attribute("href")) > 500
    )


def test_an_empty_place_is_said_to_be_scored_from_the_corner(many, visit):
    found = table(many / "run", "skies").set_index("sky").halos.drop(["Sky2", "Sky3"])
    lacking = (found.index.str[3:].astype(int) - 1) % 3 + 1 - found
    page = visit(many, f"#sky={lacking.idxmax()}")
    note = page.inner_text("#lead")
    assert f"{lacking.clip(0).sum():.0f} true halos are measured from the corner (0, 0)" in note
    assert "leaves out 2 failed or missing skies" in note
    last = cells(page, "places").iloc[-1]
    assert (last.holds, last.x, last.y) == ("nothing", "0", "0")
    true = complex(float(last["true x"]), float(last["true y"]))
    assert float(last.distance) == pytest.approx(abs(true), abs=2)


def test_each_round_marks_what_it_removed(many, visit):
    page, rounds = visit(many, "#sky=Sky6"), table(many / "run", "rounds").query("sky == 'Sky6'")
    assert len(rounds) == 5
    for number, place in enumerate(points(rounds), 1):
        chart = figure(page, f"After round {number}")
        marks = in_pixels(chart, middles(chart.locator(".removed")))
        assert marks == pytest.approx([place], abs=20)


def test_targets_have_their_intervals_limits_and_redshifts(targets, visit):
    page, halos = visit(targets), table(targets / "run", "halos")
    rows = cells(page, "halos")
    assert rows.name.tolist() == NAMES and rows.status[3] == "outside"
    median, above, below = map(float, re.fullmatch(r"(.+) \+(.+)/−(.+)", rows[MASS][0]).groups())
    written = halos.loc[0, ["m200_low", "m200", "m200_high"]].to_numpy(float) / 1e14
    assert [median - below, median, median + above] == pytest.approx(written, abs=0.11)
    assert rows[MASS][2] == f"< {halos.m200_upper95[2] / 1e14:.2g} (95%)"
    assert rows.z.astype(float).tolist() == [0.3, 0.3, 0.35, 0.3]
    assert rows["source z"].tolist() == ["1.00", "1.40", "1.00", ""]
    assert "H₀ = 70 km/s/Mpc and Ωₘ = 0.3" in page.inner_text("#sky")
    assert {"Shear about <i>A</i>", "Stack of 3"} < set(page.locator("h4").all_text_contents())

    for _ in range(2):  # the target with no mass comes last either way
        page.get_by_role("button", name=MASS).click()
        assert cells(page, "halos")[MASS].iloc[-1] == ""
    assert cells(page, "halos")[MASS][2].startswith("<")


def test_a_catalogues_marks_can_be_read_off_its_axes(targets, visit):
    chart = figure(visit(targets), "Convergence")
    ticks = chart.locator("text", has_text="°")
    degrees = np.array([float(t[:-1].replace("−", "-")) for t in ticks.all_text_contents()])
    at, marks, is_ra = middles(ticks), middles(chart.locator(".halo")), degrees > 90
    ra = np.polyval(np.polyfit(at.real[is_ra], degrees[is_ra], 1), marks.real)
    dec = np.polyval(np.polyfit(at.imag[~is_ra], degrees[~is_ra], 1), marks.imag)
    halos = table(targets / "run", "halos")[:3]
    assert abs(position_of({"ra": ra, "dec": dec}) - position_of(halos)).max() < 5


def test_a_skys_name_stays_text_and_survives_in_a_link(simulated, tmp_path, visit):
    names = [
        "=1+1",
        "<img src=x onerror=alert(1)>",
        "<!--<script>",
        'a,"b"',
        "NA",
        "$x^$",
        "a&b#5%",
    ]
    (tmp_path / "skies").mkdir()
    for name in names:
        shutil.copy(simulated / "Test_Skies/Test_Sky1.csv", tmp_path / f"skies/{name}.csv")
    darkworlds("subtract", tmp_path / "skies", "--halos", 1, "-o", tmp_path / "run")
    assert "\n'=1+1," in (tmp_path / "run/skies.csv").read_text()
    darkworlds("report", tmp_path / "run", "--sky", "$x^$", "-o", tmp_path / "sky.png")
    page = visit(report(tmp_path))
    for name in names:
        page.get_by_role("link", name=name, exact=True).press("Enter")
        assert title(page) == name
    page.reload()
    assert title(page) == names[-1] and not page.locator("img").count()


# Through a link.


def test_the_address_holds_the_set_and_the_sky(both, visit):
    page = visit(both, "#set=test&sky=Sky2")
    assert title(page) == "Test Sky2" and page.title().startswith("Test Sky2")
    assert cells(page, "skies").sky.tolist() == [f"Test Sky{n}" for n in range(1, 7)]
    page.locator("#next").click()
    page.reload()
    assert title(page) == "Test Sky3"
    page.get_by_role("link", name="Training skies").click()
    page.get_by_role("link", name="Training Sky3").click()
    assert page.url.endswith("#set=train&sky=Sky3") and is_in_sight(page, "h2")
    for earlier in ("Training Sky1", "Test Sky3", "Test Sky2"):
        page.go_back()
        page.get_by_role("heading", name=earlier).wait_for()


@pytest.mark.parametrize("address", ["#set=test&sky=Sky12", "#set=other&sky=Sky2"])
def test_a_link_to_what_is_not_there_says_so(both, visit, address):
    assert visit(both, address).get_by_role("alert").inner_text().startswith("This report has no")


def test_failed_missing_and_undrawn_skies_open(many, visit):
    page = visit(many, "#sky=Sky2")
    assert "504 training skies: 502 ok, 1 failed, 1 missing" in page.inner_text("header")
    assert "<b>x" in page.inner_text("#sky") and is_in_sight(page, "h2")
    page.locator("#next").click()
    assert title(page) == "Training Sky3" and "not done yet" in page.inner_text("#sky")
    assert visit(many, "#sky=Sky500").locator("#sky figure").count()
    page.locator("#next").click()
    assert "report RUN --sky Sky501" in page.inner_text("#sky") and len(cells(page, "places")) == 3
    assert "Training Sky501" in page.inner_text("#skies [aria-current]")


# By keyboard.


def test_the_keyboard_sorts_opens_and_steps_in_the_tables_order(both, visit):
    page = visit(both)
    tab_to(page, "error")
    page.keyboard.press("Enter")
    page.keyboard.press("Space")
    rows = cells(page, "skies")
    assert rows.error.astype(float).is_monotonic_decreasing and focused(page) == "error"
    tab_to(page, rows.sky[9])
    page.keyboard.press("Enter")
    assert title(page) == focused(page) == rows.sky[9]
    tab_to(page, "Next")
    for sky in rows.sky[[10, 11, 11]]:
        page.keyboard.press("Enter")
        assert (title(page), focused(page)) == (sky, "Next")
    tab_to(page, "Previous", "Shift+Tab")
    page.keyboard.press("Enter")
    assert title(page) == rows.sky[10]


def test_the_filter_matches_what_is_shown(many, visit):
    page = visit(many)
    search, first = page.locator("#skies input"), cells(page, "skies").iloc[0]
    search.fill("training SKY50")
    assert cells(page, "skies").sky.str[12:].tolist() == ["50", "500", "501", "502", "503", "504"]
    for sky in ("Training Sky50", "Training Sky500"):
        page.locator("#next").press("Enter")
        assert title(page) == sky
    search.fill(first.error)
    assert first.sky in cells(page, "skies").sky.tolist()
    unrounded = f"{table(many / 'run', 'skies').p1[0]:.6g}"[:5]
    search.fill(unrounded)
    assert page.inner_text("#skies [role=status]") == f"No row matches “{unrounded}”"


def test_a_surveys_row_and_its_circle_lead_to_each_other(survey, visit):
    page, halos = visit(survey), table(survey / "run", "halos")
    rows, circles = cells(page, "halos"), page.locator("circle.halo")
    assert rows["S/N"].astype(float).tolist() == pytest.approx(halos.snr[:10].tolist(), abs=0.051)
    assert "significance" not in rows and circles.count() == len(halos) > 20
    assert np.corrcoef(middles(circles).real, halos.ra)[0, 1] < -0.999

    tab_to(page, "3")
    page.keyboard.press("Enter")
    assert is_in_sight(page, ".chosen:visible") and page.url.endswith("halo=3")
    assert middles(page.locator(".chosen:visible")) == pytest.approx(middles(circles)[2:3], abs=1)
    page.keyboard.press("Enter")
    assert focused(page) == "3" and is_in_sight(page, "#halos [aria-current]")

    page.locator("#halos input").fill("nothing")
    page.locator("circle.target").nth(17).click()
    assert focused(page) == "18" and f"{halos.ra[17]:.4f}" in page.inner_text("tr[aria-current]")
    page.reload()
    assert middles(page.locator(".chosen:visible")) == pytest.approx(middles(circles)[17:18], abs=1)


@pytest.mark.parametrize("width", [PHONE, 1280])
def test_labels_keep_off_circles_and_each_other(survey, visit, width):
    page = visit(survey, width=width)
    labels, circles = boxes(page.locator("text.label")), boxes(page.locator("circle.halo"))
    assert len(labels) >= 15
    centres, radii = (circles[:, :2] + circles[:, 2:]) / 2, (circles[:, 2] - circles[:, 0]) / 2
    nearest = centres.clip(labels[:, None, :2], labels[:, None, 2:])
    assert (np.linalg.norm(nearest - centres, axis=2) > radii).all()
    shared = np.minimum(labels[:, None, 2:], labels[:, 2:]) - np.maximum(
        labels[:, None, :2], labels[:, :2]
    )
    assert (shared > 1).all(2).sum() == len(labels)  # each with itself


# On a phone, and on a wide screen.


@pytest.mark.parametrize("run", ["hidden", "many", "targets", "sample", "survey"])
def test_no_column_is_cut_off_at_any_width(run, request, visit):
    page = visit(request.getfixturevalue(run), width=PHONE)
    for part in page.locator("summary").all():
        part.click()
    for width in (PHONE, 800, 1920):
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate("new Promise(requestAnimationFrame)")
        assert_nothing_is_cut_off(page)
    assert page.locator("th:visible").count() == page.locator("th").count()


def test_a_phone_sorts_and_opens_a_sky(many, visit):
    page = visit(many, width=PHONE)
    page.locator("#skies").get_by_label("Sort by").select_option("error")
    page.locator("#skies").get_by_role("button", name="Reverse").click()
    page.get_by_role("button", name="Next page").click()
    rows = cells(page, "skies")
    assert rows.error.astype(float).is_monotonic_decreasing
    assert page.inner_text("#skies [role=status]") == "Rows 16 to 30 of 504"
    page.locator("#skies tbody tr").first.click()
    assert title(page) == rows.sky[0] and is_in_sight(page, "h2")


def test_a_samples_page_has_its_bins_limits_and_redshifts(sample, visit):
    page, bins = visit(sample, width=PHONE), table(sample / "run", "sample")
    assert "run from 0.300 to 0.350" in page.inner_text("main")
    assert cells(page, "sample")[f"mean {MASS}"][0] == f"< {bins.m200_upper95[0] / 1e14:.2g} (95%)"
    assert "▼" in figure(page, "Mass against richness").locator("text").all_text_contents()
    page.get_by_role("button", name="Reverse").press("Enter")
    assert cells(page, "sample").bin.tolist() == ["richness 30 or more", "richness 5 to 30"]


# On paper.


def test_print_has_every_row_under_its_headings(many, visit):
    page = visit(many)
    sheets = printed(page)
    rows = re.findall(r"Training Sky(\d+) +(?:ok|failed|missing)", "".join(sheets))
    assert rows == [str(n) for n in range(1, 505)]
    for sheet in sheets:
        assert bool(re.search(r"Sky\d+ +ok", sheet)) <= bool(re.search("halos +error", sheet))
        assert sheet.count("After round") == sheet.count("This round removed")
    assert len(cells(page, "skies")) == 15


def test_print_names_only_the_chosen_set(both, visit):
    text = "".join(printed(visit(both, "#set=test&sky=Sky2")))
    assert "Test skies" in text and "Test Sky2" in text and "Training" not in text


def test_print_has_every_column_and_keeps_titles_with_their_figures(targets, visit):
    page = visit(targets, width=PHONE)
    sheets = printed(page)
    assert re.search(r"significance +z .*status", "".join(sheets)) and "outside" in "".join(sheets)
    assert re.search(r"r200 / Mpc .* warnings", "".join(sheets))
    for sheet in sheets:
        assert len(re.findall("Shear about|Stack of", sheet)) == sheet.count("Radius (Mpc)")
        assert ("Pictures" in sheet) == ("Convergence" in sheet)
    assert not page.locator("details[open]").count()
