"""One way through: the API and the commands, lists of targets, mosaics and batches."""

import csv

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.table import Table, vstack
from clusters import field, on_sky, position_of, saved, shapes, with_shapes
from support import darkworlds, refused, refused_unchanged, snapshot, table

from darkworlds_cli import api
from darkworlds_cli.errors import InputError
from darkworlds_cli.solving import join
from darkworlds_cli.solving.solver import Solver

HEAVY, LIGHT = -300 + 200j, 350 - 300j
INFER = "infer", "-c", "cluster", "--z-source", 1


@pytest.fixture(scope="module")
def pointed():
    return field({HEAVY: 1.5e15, LIGHT: 6e14}, 1, 9000, 1400.0)


@pytest.fixture(scope="module")
def wide():
    return field({HEAVY: 1.5e15, 1500j: 1e15}, 2, 40_000, 4500.0, noise=0.15)


def far_apart(catalogue):
    other = catalogue.copy()
    other["ra"] += 170
    return vstack([catalogue, other])


def listed(path, *rows):
    """From rows of position and redshift."""
    places = [(*on_sky(place), z) for place, z in rows]
    pd.DataFrame(places, columns=["ra", "dec", "z"]).assign(z_source=1).to_csv(path, index=False)
    return path


@pytest.mark.parametrize(
    "case", ["a pointed field", "targets", "a survey's targets", "a survey", "far-apart fields"]
)
def test_the_api_gives_the_commands_answer(pointed, wide, tmp_path, case):
    catalogue = {"a survey's targets": wide, "a survey": wide}.get(case, pointed)
    path = saved(far_apart(pointed) if "far" in case else catalogue, tmp_path / "a.fits")
    targets = listed(tmp_path / "t.csv", (HEAVY, 0.3), (30_000j, 0.3), (LIGHT, 0.4))
    given = {"targets": targets} if "targets" in case else {}
    darkworlds(*INFER, path, *(("--targets", targets) if given else ()), "-o", tmp_path / "run")
    theirs = api.open_run(tmp_path / "run").answer("a")
    finder = api.Finder("cluster", z_source=1, jobs=1)
    ours = finder.locate(api.read_sky(Table.read(path), "a"), **given)

    assert len(ours.halos) > 1
    assert ours.facts == theirs.facts
    for tabulate in (api.halo_table, api.profile_table):
        pd.testing.assert_frame_equal(tabulate(ours), tabulate(theirs), check_exact=True)
    if theirs.draws is not None:
        draws, halos = api.draw_table(ours), api.halo_table(ours).dropna(subset="x")
        pd.testing.assert_frame_equal(draws, api.draw_table(theirs))
        drawn = position_of(draws.groupby("halo").median())
        assert (abs(drawn - position_of(halos)) < halos.r68).all()


def test_the_api_refuses_what_the_commands_do(pointed, simulated):
    with pytest.raises(InputError, match="cannot weigh"):
        api.Finder("subtraction").locate(api.read_sky(pointed), centre=on_sky(HEAVY))
    with pytest.raises(InputError, match="not within 5 degrees"):
        api.Finder("cluster").locate(api.read_sky(field({}, side=40 * 3600.0)), halos=1)
    skies = [*map(api.read_sky, (simulated / "Test_Skies").iterdir())]
    truths = api.read_truth(simulated / "Training_halos.csv")
    for given in (truths, [truths[sky.id] for sky in skies]):
        with pytest.raises(InputError, match="is a test sky"):
            api.Finder("subtraction").train(skies, given)


def test_the_api_solves_a_sky_as_it_was_edited(pointed):
    finder, sky = api.Finder("subtraction"), api.read_sky(pointed)
    whole = finder.locate(sky, halos=1).halos[0].strength
    sky.e[:] *= 0.5
    assert finder.locate(sky, halos=1).halos[0].strength == pytest.approx(whole / 2, rel=0.02)


def test_a_plot_is_smoothed_as_the_config_says(pointed, tmp_path):
    def peak(sky, answer):
        return np.nanmax(api.plot(sky, answer, figure="map").axes[0].images[0].get_array())

    (config := tmp_path / "broad.yaml").write_text("{preset: subtraction, maps: {smoothing: 200}}")
    sky = api.read_sky(path := saved(pointed, tmp_path / "a.fits"))
    usual, broad = (peak(sky, api.Finder(name).locate(sky)) for name in ("subtraction", config))
    assert broad < 0.6 * usual
    darkworlds("subtract", path, "-c", config, "-o", tmp_path / "run")
    assert peak(sky, api.open_run(tmp_path / "run").answer("a")) == pytest.approx(broad, rel=1e-3)


@pytest.mark.parametrize("mode", ["pointed", "survey"])
def test_each_target_has_its_own_status_and_redshift(pointed, tmp_path, mode):
    (config := tmp_path / "mine.yaml").write_text(f"{{preset: cluster, survey: {{mode: {mode}}}}}")
    rows = (HEAVY, 0.3), (9000j, None), (760 + 0j, 0.2), (0j, 1.5), (LIGHT, None)
    options = "-c", config, "--targets", listed(tmp_path / "t.csv", *rows), "-o", tmp_path / "run"
    darkworlds(*INFER, saved(pointed, tmp_path / "a.fits"), *options)
    halos = table(tmp_path / "run", "halos")
    assert list(halos.status) == ["ok", "outside", "outside", "unfitted", "ok"]
    np.testing.assert_array_equal(halos.z, [0.3, np.nan, 0.2, 1.5, np.nan])
    for words, warning in zip(
        ("outside", "outside", "behind", "no redshift"), halos.warnings[1:], strict=True
    ):
        assert words in warning
    fitted = halos[halos.status == "ok"]
    assert (fitted.rhat < 1.05).all() and (fitted.ess > 400).all()
    assert table(tmp_path / "run", "skies").ess[0] == fitted.ess.min()
    assert not (tmp_path / "run/tiles/a/draws/target2.npz").exists()


def test_a_long_list_stays_small_and_each_target_keeps_its_own_draws(pointed, tmp_path):
    outside = [(9000j + 20 * n, 0.3) for n in range(2000)]
    assert len(outside) > join.MOST_SIDE_BY_SIDE
    path, long, short = saved(pointed, tmp_path / "a.fits"), tmp_path / "long", tmp_path / "short"
    for run, others in ((long, outside), (short, [])):
        targets = listed(tmp_path / "t.csv", (HEAVY, 0.3), (LIGHT, 0.3), *others)
        darkworlds(*INFER, path, "--targets", targets, "-o", run)
    assert sum(map(len, snapshot(long).values())) < 1.5e6
    pd.testing.assert_series_equal(table(long, "halos").m200[:2], table(short, "halos").m200)
    with (long / "skies.csv").open() as file:
        (sky,) = csv.DictReader(file)
    assert sky["warnings"].endswith("1,991 more warnings, which halos.csv lists")
    maps = [fits.getdata(run / "maps/a.fits", "KAPPA") for run in (long, short)]
    np.testing.assert_allclose(*maps, atol=0.01 * np.nanmax(maps))

    draws = api.draw_table(api.open_run(long).answer("a", target=2))
    assert draws.m200.median() == pytest.approx(table(long, "halos").m200[1], rel=1e-6)
    assert abs(position_of(draws.median()) - LIGHT) < 20
    darkworlds("report", long, "-o", tmp_path / "page.html")
    for options in (("profile",), ("concentration", "--halo", 2)):
        darkworlds("report", long, "--figure", *options, "-o", tmp_path / "figure.png")


def test_only_the_targets_that_changed_are_weighed_again(pointed, tmp_path):
    command = *INFER, saved(pointed, tmp_path / "a.fits"), "--targets", tmp_path / "t.csv", "-o"
    listed(tmp_path / "t.csv", (HEAVY, 0.3), (LIGHT, 0.3), (600 - 600j, 0.3))
    darkworlds(*command, tmp_path / "run")
    listed(tmp_path / "t.csv", (HEAVY, 0.3), (LIGHT, 0.35))
    assert (
        "1 of 2 tiles or targets are already done" in darkworlds(*command, tmp_path / "run").stderr
    )
    darkworlds(*command, tmp_path / "fresh")
    assert snapshot(tmp_path / "run") == snapshot(tmp_path / "fresh")


def test_an_earlier_lists_target_is_not_given_out_for_a_new_one(pointed, tmp_path, monkeypatch):
    command = *INFER, saved(pointed, tmp_path / "a.fits"), "-o", tmp_path / "run", "--targets"
    darkworlds(*command, listed(tmp_path / "t.csv", (HEAVY, 0.3), (LIGHT, 0.3)))
    monkeypatch.setattr(Solver, "solve", lambda *_: 1 / 0)
    failed = darkworlds(*command, listed(tmp_path / "t.csv", (LIGHT, 0.3), (HEAVY, 0.3)), status=1)
    assert "Solved" not in failed.stderr
    with pytest.raises(InputError, match="failed or is not done"):
        api.open_run(tmp_path / "run").answer("a", target=1)


def test_another_sky_makes_no_difference_to_a_surveys_tiles(pointed, wide, tmp_path):
    command = "subtract", saved(wide, tmp_path / "in/wide.fits").parent, "-o", tmp_path / "run"
    darkworlds(*command)
    (tmp_path / "run/draws/wide.npz").unlink()
    saved(pointed, tmp_path / "in/other.fits")
    assert "4 of 5 tiles or targets are already done" in darkworlds(*command).stderr


def test_one_clear_wrong_sign_stops_a_batch_unless_others_confirm_the_signs(pointed, tmp_path):
    saved(with_shapes(pointed, shapes(pointed).conj()), tmp_path / "in/strong.fits")
    for seed in range(3):
        faint = field({0j: 1e14}, seed, 2000)
        saved(with_shapes(faint, shapes(faint).conj()), tmp_path / f"in/faint{seed}.fits")
    command = "subtract", tmp_path / "in", "-o", tmp_path / "run"
    assert "Use --flip-e2" in refused(*command)
    assert not (tmp_path / "run").exists()
    saved(pointed, tmp_path / "in/right.fits")
    assert "strong failed" in darkworlds(*command, status=1).stderr


@pytest.fixture
def mosaic(wide, tmp_path):
    """Two halves that overlap."""
    saved(wide[wide["dec"] < 0.1], tmp_path / "in/south.fits")
    saved(wide[wide["dec"] > -0.1], tmp_path / "in/north.fits")
    return "subtract", tmp_path / "in", "--mosaic", "-o", tmp_path / "run"


@pytest.mark.parametrize("column", ["R11", "R22", "z", "m", "weight"])
def test_a_mosaics_files_must_have_the_same_columns(mosaic, tmp_path, column):
    south = Table.read(tmp_path / "in/south.fits")
    south[column] = 0.3
    saved(south, tmp_path / "in/south.fits")
    said = refused(*mosaic)
    assert f"south.fits has a column {column.lower()}, but" in said and "north.fits does" in said


def test_a_mosaic_reports_each_files_calibration_and_takes_a_file_of_no_rows(mosaic, tmp_path):
    for name, response in (("north", 0.8), ("south", 0.6)):
        part = Table.read(tmp_path / f"in/{name}.fits")
        part["R11"] = part["R22"] = response
        saved(with_shapes(part, response * shapes(part)), tmp_path / f"in/{name}.fits")
    saved(part[:0], tmp_path / "in/none.fits")
    (tmp_path / "in/empty.csv").write_text("ra,dec,e1,e2\n")
    darkworlds(*mosaic)
    notes = "\n".join(table(tmp_path / "run", "notes").note)
    assert "north.fits: calibration: divided by a response of 0.800" in notes
    assert "south.fits: calibration: divided by a response of 0.600" in notes


def test_a_mosaic_that_lost_a_file_is_refused_and_a_lost_map_is_made_again(mosaic, tmp_path):
    darkworlds(*mosaic)
    whole = snapshot(tmp_path / "run")
    next(tmp_path.glob("run/tiles/in/maps/*.fits")).unlink()
    darkworlds(*mosaic)
    assert snapshot(tmp_path / "run") == whole
    (tmp_path / "in/north.fits").unlink()
    said = refused_unchanged(tmp_path, *mosaic)
    assert "north.fits" in said and "--overwrite" in said


def test_a_damaged_plan_does_not_hide_that_a_mosaic_lost_a_file(mosaic, tmp_path):
    darkworlds(*mosaic)
    (tmp_path / "run/plan.json").write_text("")
    darkworlds(*mosaic)
    (tmp_path / "run/plan.json").write_text("")
    (tmp_path / "in/north.fits").unlink()
    assert "--overwrite" in refused_unchanged(tmp_path, *mosaic)


def test_an_unfinished_mosaics_tiles_are_not_lost_when_the_option_is_forgotten(mosaic, tmp_path):
    darkworlds(*mosaic)
    (tmp_path / "run/draws/in.npz").unlink()
    assert "--overwrite" in refused_unchanged(tmp_path, *(a for a in mosaic if a != "--mosaic"))


@pytest.mark.parametrize("options", [(), ("--halos", 1), ("--centre", "{},{}".format(*on_sky(0j)))])
def test_a_mosaics_overlap_is_counted_once(mosaic, tmp_path, options):
    darkworlds(*INFER, *mosaic[1:], *options, "--effort", "quick")
    assert table(tmp_path / "run", "skies").galaxies.tolist() == [40_000]
