"""Surveys: tiles, the map of odds, mosaics, targets and resuming."""

import io
import shutil
import signal

import distributed
import numpy as np
import pandas as pd
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table, vstack
from astropy.wcs import WCS
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from support import darkworlds, launch, refused, refused_unchanged, snapshot, table, wait_until

from darkworlds_cli import api
from darkworlds_cli.catalogues.catalogue import Galaxies
from darkworlds_cli.catalogues.maps import Maps
from darkworlds_cli.catalogues.regions import MARGIN, Circle, Tiling
from darkworlds_cli.catalogues.surveys import mass_function, odds
from darkworlds_cli.geometry import projection
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.solving.spool import Piece, Spool

INFER = "infer", "-c", "cluster"


def places(rows):
    return SkyCoord(np.array(rows["ra"]), np.array(rows["dec"]), unit="deg")


def nearest(these, those):
    """For each of these rows: the index of the nearest of those, and how far it is in arcsec."""
    index, distance, _ = places(these).match_to_catalog_sky(places(those))
    return index, distance.arcsec


def config(folder, text, name="mine"):
    (folder / f"{name}.yaml").write_text(text)
    return "-c", folder / f"{name}.yaml"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A survey with little noise, so that a small one shows many halos. Its middle is on a seam."""
    folder = tmp_path_factory.mktemp("survey")
    darkworlds("simulate", "--survey", 2.5, "--galaxies", 150_000, "--noise", 0.1, "-o", folder)
    return folder


@pytest.fixture(scope="module")
def survey(folder):
    return folder / "survey.fits"


@pytest.fixture(scope="module")
def truth(folder):
    return pd.read_csv(folder / "survey_halos.csv")


@pytest.fixture(scope="module")
def run(survey, tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    darkworlds(*INFER, survey, "-o", run)
    return run


@pytest.fixture(scope="module")
def quick(survey, tmp_path_factory):
    run = tmp_path_factory.mktemp("quick")
    darkworlds("subtract", survey, "-o", run)
    return run


@given(st.floats(0, 359.9), st.floats(-90, 90), st.sampled_from([0.5, 1.7, 2.0, 4.0]))
def test_every_place_has_a_tile_that_reads_all_around_it(ra, dec, side):
    tiling = Tiling(side)
    tile = tiling.tile(int(tiling.indices(np.array([ra]), np.array([dec]))[0]))
    assert tile.holds(ra, dec, 1e-9)
    around = SkyCoord(ra, dec, unit="deg").directional_offset_by(
        np.arange(0, 360, 30) * SkyCoord(1, 0, unit="deg").ra,
        SkyCoord(0.9 * MARGIN, 0, unit="deg").ra,
    )
    assert tile.reads(around.ra.deg, around.dec.deg).all()
    assert around.separation(SkyCoord(tile.ra, tile.dec, unit="deg")).deg.max() < tile.reach


@given(st.floats(0, 360), st.floats(-89, 89))
def test_a_spool_gives_just_a_regions_galaxies_whatever_order_its_pieces_came_in(ra, dec):
    rng = np.random.default_rng(0)
    ras, decs = projection.deproject(*rng.uniform(-6000, 6000, (2, 3000)), (ra, dec))
    galaxies = Galaxies(ras, decs, np.zeros(3000, complex), np.arange(3000.0), None, ())
    tiling, spools = Tiling(1.0), (Spool(io.BytesIO()), Spool(io.BytesIO()))
    for spool, order in zip(spools, ((0, 1), (1, 0)), strict=True):
        for number in order:
            spool.add(number, Piece.of("", galaxies.select(slice(number, None, 2)), tiling))
    tile = tiling.tile(int(tiling.indices(ras[:1], decs[:1])[0]))
    for region in (tile, Circle(ra, dec, 0.7, "")):
        assert spools[0].fetch(region) == spools[1].fetch(region)
        found = spools[0].fetch(region).galaxies(region).weight
        assert sorted(found) == np.flatnonzero(region.reads(ras, decs)).tolist()


@given(st.floats(0, 360), st.floats(-89, 89), st.booleans())
def test_a_map_places_its_pixels_as_its_wcs_does(ra, dec, is_equal_area):
    images = dict.fromkeys(("SNR", "KAPPA"), np.zeros((3, 3)))
    maps = Maps(images, (ra, dec), -90_000 - 30_000j, 50.0, 60.0, is_equal_area)
    rows, columns = np.array([0, 900, 3000]), np.array([2500, 0, 4000])
    expected = WCS(fits.getheader(io.BytesIO(maps.fits()))).pixel_to_world(columns, rows)
    assert (
        expected.separation(SkyCoord(*maps.sky_of(rows, columns), unit="deg")).arcsec.max() < 0.01
    )
    again = Maps.from_fits(maps.fits())
    found = again.pixels_of(expected.ra.deg, expected.dec.deg)
    np.testing.assert_allclose(found, [rows, columns], atol=1e-3)


@pytest.mark.parametrize(("snr", "expected"), [(0.0, 1.0), (3.5, 2.0), (-1.0, 4.0), (8.0, 9.0)])
def test_the_likelihood_ratio_is_an_integral_over_the_halos_amplitude(snr, expected):
    def density(amplitude):
        return stats.norm.pdf(snr - amplitude) * stats.norm.pdf(
            amplitude, expected, 0.15 * expected
        )

    ratio = integrate.quad(density, 0, 2 * expected)[0] / stats.norm.pdf(snr)
    assert odds.likelihood_ratio(np.array(snr), np.array(expected)) == pytest.approx(ratio, 1e-5)


def test_the_mass_function_gives_the_usual_number_of_clusters():
    """Despali et al. (2016), through colossus, give 15.2 above 1e14 on a square degree."""
    near, mass = np.meshgrid(np.arange(0.05, 1.19, 0.05), 1e14 * np.exp(np.arange(0.025, 4, 0.05)))
    each = mass_function.abundance(Cosmology(None, None, 70, 0.3), near, near + 0.05, mass)
    assert 0.05 * each.sum() * 3600**2 == pytest.approx(15.2, rel=0.2)


def test_the_surest_halos_are_true_and_come_first(run, truth):
    halos = table(run, "halos")
    assert halos.probability.round(4).is_monotonic_decreasing
    assert halos.probability.min() < 0.2
    sure = halos[halos.probability > 0.9]
    assert len(sure) > 5  # more than a pointed field may have
    index, distance = nearest(sure, truth)
    assert (distance < 2 * sure.r95).mean() > 0.85
    assert np.median(sure.m200 / truth.m200[index].to_numpy()) == pytest.approx(1, abs=0.3)
    assert sure.sampled.mean() > 0.8
    assert (halos.m200_low >= 1e14).all()
    # Each of the heaviest clusters that lenses well is there.
    strong = truth[(truth.m200 > 2.5e14) & truth.z.between(0.15, 0.5)]
    assert len(strong) and (nearest(strong, sure)[1] < 60).all()


def test_a_halo_on_a_seam_is_listed_once(run):
    halos = table(run, "halos")
    assert halos.tile.nunique() > 1
    assert places(halos).match_to_catalog_sky(places(halos), nthneighbor=2)[1].arcmin.min() > 2
    assert table(run, "skies").galaxies.tolist() == [150_000]
    assert "taken as a survey" in (run / "notes.csv").read_text("utf-8")


def test_moving_the_tiles_moves_no_sure_halo(quick, survey, tmp_path):
    mine = config(tmp_path, "preset: subtraction\nsurvey: {tile: 0.7}")
    darkworlds("subtract", survey, *mine, "-o", tmp_path / "run")
    sure = table(quick, "halos").query("probability > 0.9")
    assert (nearest(sure, table(tmp_path / "run", "halos"))[1] < sure.r95).all()


def test_subtract_gives_the_same_list_with_no_sampling(run, quick):
    sampled, listed = table(run, "halos"), table(quick, "halos")
    assert not listed.sampled.any()
    np.testing.assert_allclose(sampled.probability[:20], listed.probability[:20])
    assert (nearest(sampled[:8], listed)[1] < 40).all()


def test_the_map_and_the_regions_show_the_halos(run):
    first = table(run, "halos").iloc[0]
    with fits.open(run / "maps/survey.fits") as units:
        assert [unit.name for unit in units] == ["SNR", "KAPPA", "KAPPA_B"]
        wcs, snr = WCS(units[0].header), units[0].data
        assert 3600 * units[0].header["CDELT2"] <= 20.01
        assert snr[wcs.world_to_array_index(places(first))] > 0.7 * first.snr
        assert np.isfinite(snr[20:-20, 20:-20]).all()  # no gap at a seam
    assert (run / "maps/survey.reg").read_text().count("point(") == len(table(run, "halos"))


def test_the_report_draws_a_survey(run, tmp_path):
    darkworlds("report", run, "-o", tmp_path / "page.html")
    darkworlds("report", run, "--sky", "survey", "-o", tmp_path / "map.png")
    assert "taken as a survey" in (tmp_path / "page.html").read_text("utf-8")


def test_masks_edges_offsets_and_uneven_depth_make_no_halo(survey, tmp_path):
    galaxies, rng = Table.read(survey), np.random.default_rng(1)
    galaxies["e1"], galaxies["e2"] = 0.28 * rng.standard_normal((2, len(galaxies))) + [[0.05], [0]]
    stars = galaxies[rng.integers(len(galaxies), size=40)]
    is_shallow = (galaxies["ra"] > 150.2) & (rng.random(len(galaxies)) < 0.8)
    galaxies[(nearest(galaxies, stars)[1] > 150) & ~is_shallow].write(tmp_path / "blank.fits")
    darkworlds("subtract", tmp_path / "blank.fits", "-o", tmp_path / "run")
    assert table(tmp_path / "run", "halos").probability.max() < 0.7


def test_with_no_redshifts_there_are_no_masses_and_the_depth_is_stated(survey, truth, tmp_path):
    said = darkworlds("subtract", survey, "--columns", "z=none", "-o", tmp_path / "run").stderr
    halos = table(tmp_path / "run", "halos")
    assert "median redshift of 1" in said
    assert "m200" not in halos
    assert (nearest(halos[:4], truth)[1] < 60).all()
    darkworlds(*INFER, survey, "--z-source", 0.85, "-o", tmp_path / "given")
    assert table(tmp_path / "given", "halos").m200.notna().all()


@pytest.fixture
def mosaic(survey, tmp_path):
    """Three strips that overlap, a file with a single galaxy, and one that a cut would empty."""
    galaxies = Table.read(survey)
    (mosaic := tmp_path / "survey").mkdir()
    for number, (low, high) in enumerate([(0, 1.8), (1.7, 2.3), (2.3, 9)]):
        strip = galaxies[1:][(galaxies["dec"][1:] >= low) & (galaxies["dec"][1:] < high)]
        strip.write(mosaic / f"strip{number}.fits")
    galaxies[:1].write(mosaic / "single.fits")
    galaxies["e1"] = np.nan
    galaxies[:9].write(mosaic / "failed.fits")
    return mosaic


def test_a_mosaic_gives_the_one_files_list(quick, mosaic, tmp_path):
    darkworlds("subtract", mosaic, "--mosaic", "-o", tmp_path / "run")
    whole, joined = table(quick, "halos")[:15], table(tmp_path / "run", "halos")[:15]
    np.testing.assert_allclose(joined.probability, whole.probability, atol=1e-3)
    assert nearest(joined, whole)[1].max() < 10
    assert table(tmp_path / "run", "skies").galaxies.tolist() == [150_000]


def test_a_mosaic_is_refused_for_one_bad_file_and_redone_where_one_changed(mosaic, tmp_path):
    mine = config(tmp_path, "preset: subtraction\nsurvey: {tile: 0.8}")
    command = "subtract", mosaic, "--mosaic", *mine, "-o", tmp_path / "run"
    darkworlds(*command)
    (mosaic / "broken.csv").write_text("ra,dec\n1,2\n")
    assert "broken.csv" in refused_unchanged(tmp_path / "run", *command)
    (mosaic / "broken.csv").unlink()
    Table.read(mosaic / "strip2.fits")[::2].write(mosaic / "strip2.fits", overwrite=True)
    assert "tiles or targets are already done" in darkworlds(*command).stderr
    resumed = snapshot(tmp_path / "run")
    darkworlds(*command, "--overwrite")
    assert snapshot(tmp_path / "run") == resumed


def test_a_mosaic_may_be_one_pointed_field(mosaic, truth, tmp_path):
    said = darkworlds(*INFER, mosaic, "--mosaic", "--halos", 1, "-o", tmp_path / "run").stderr
    assert "taken as a pointed field" in said
    assert nearest(table(tmp_path / "run", "halos"), truth)[1].tolist() < [60]


def test_a_lens_redshift_or_the_config_makes_a_wide_field_pointed_and_the_cap_is_told(
    survey, tmp_path
):
    for options in (
        ("--z-lens", 0.3),
        config(tmp_path, "preset: cluster\nsurvey: {mode: pointed}"),
    ):
        command = *INFER, survey, *options, "--effort", "quick", "-o", tmp_path / "run"
        said = darkworlds(*command, "--overwrite").stderr
        assert "taken as a pointed field" in said
        assert "there may be more" not in said or len(table(tmp_path / "run", "halos")) == 5
    capped = config(tmp_path, "preset: cluster\ncounts: [0, 1]\nsurvey: {mode: pointed}")
    said = darkworlds("infer", survey, *capped, "-o", tmp_path / "capped").stderr
    assert "there may be more" in said


def test_targets_are_weighed_in_a_survey_and_in_its_mosaic(survey, mosaic, truth, tmp_path):
    targets = truth[truth.z.between(0.15, 0.5)][:3]
    far = pd.DataFrame({"ra": [20.0], "dec": [-40.0], "z": [0.3]})
    pd.concat([targets, far]).to_csv(tmp_path / "targets.csv", index=False)
    masses = []
    for name, files in (("one", [survey]), ("many", [mosaic, "--mosaic"])):
        command = *INFER, *files, "--targets", tmp_path / "targets.csv", "-o", tmp_path / name
        assert "has no mass" in darkworlds(*command).stderr
        halos = table(tmp_path / name, "halos")
        assert halos.m200.notna().tolist() == [True, True, True, False]
        assert len(table(tmp_path / name, "stacked_profile")) > 5
        masses.append(halos.m200[:3])
        darkworlds("report", tmp_path / name, "-o", tmp_path / f"{name}.html")
    np.testing.assert_allclose(*masses, rtol=0.1)
    assert np.median(masses[0] / targets.m200.to_numpy()) == pytest.approx(1, abs=0.4)


def test_a_survey_of_far_apart_fields(survey, quick, tmp_path):
    near, far = Table.read(survey), Table.read(survey)
    far["ra"] += 170
    vstack([near, far]).write(tmp_path / "two.fits")
    darkworlds("subtract", tmp_path / "two.fits", "-o", tmp_path / "run")
    first = table(quick, "halos")[:3]
    for shift in (0, 170):
        assert (
            nearest(first.assign(ra=first.ra + shift), table(tmp_path / "run", "halos"))[1].max()
            < 30
        )


def test_a_wrong_convention_stops_a_survey(survey, tmp_path):
    message = refused("subtract", survey, "--flip-e2", "-o", tmp_path / "run")
    assert "Use no flip option" in message
    assert not (tmp_path / "run").exists()


def test_a_killed_survey_resumes_to_the_same_bytes(survey, tmp_path):
    mine = config(tmp_path, "preset: cluster\nsurvey: {tile: 0.8}")
    command = "infer", survey, *mine, "-o"
    darkworlds(*command, tmp_path / "whole")
    process = launch(*command, tmp_path / "run", "-j", 2)
    wait_until(lambda: len([*tmp_path.glob("run/tiles/*/draws/*.npz")]) > 1)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    assert not (tmp_path / "run/halos.csv").exists()
    assert "tiles or targets are already done" in darkworlds(*command, tmp_path / "run").stderr
    (tmp_path / "run/.lock").unlink(missing_ok=True)
    assert snapshot(tmp_path / "run") == snapshot(tmp_path / "whole")


def test_dask_gives_a_mosaic_the_same_bytes(mosaic, tmp_path):
    command = "subtract", mosaic, "--mosaic", "-o"
    darkworlds(*command, tmp_path / "here")
    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with distributed.LocalCluster(
        **options, threads_per_worker=1, dashboard_address=None
    ) as cluster:
        darkworlds(*command, tmp_path / "there", "--scheduler", cluster.scheduler_address)
    assert snapshot(tmp_path / "there") == snapshot(tmp_path / "here")


def test_overwriting_a_survey_leaves_no_tile_of_it(quick, survey, tmp_path):
    run = shutil.copytree(quick, tmp_path / "run")
    (notes := run / "tiles/survey/mine.txt").write_text("mine")
    Table.read(survey)[:3000].write(tmp_path / "small.fits")
    darkworlds("subtract", tmp_path / "small.fits", "--no-sign-check", "-o", run, "--overwrite")
    assert [path for path in run.glob("tiles/survey/**/*") if path.is_file()] == [notes]


def test_the_api_gives_the_commands_list(quick, survey):
    halos = api.halo_table(api.Finder("subtraction").locate(api.read_sky(survey)))
    np.testing.assert_allclose(halos.probability, table(quick, "halos").probability, atol=1e-4)


def test_cosmos_has_its_known_cluster_among_the_first_three(real_data, tmp_path):
    darkworlds(*INFER, real_data / "surveys/cosmos.fits", "-o", tmp_path / "run")
    known = {"ra": [149.91688], "dec": [2.51498]}
    assert nearest(known, table(tmp_path / "run", "halos")[:3])[1][0] < 60
