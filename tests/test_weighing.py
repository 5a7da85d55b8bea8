"""Simulated clusters, searched for and weighed as a user would."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from clusters import (
    beta,
    field,
    mpc_per_arcsec,
    nfw_field,
    on_sky,
    position_of,
    saved,
    shapes,
    sigma_crit,
    with_shapes,
)
from scipy import ndimage
from support import darkworlds, refused, refused_unchanged, snapshot, table

from darkworlds_cli import api
from darkworlds_cli.settings.presets import MODELS

REDSHIFTS = {"z_lens": 0.3, "z_source": 1}
CLUSTER, PLACE = ("-c", "cluster", "--z-source", 1), 120 - 60j
HEAVY, LIGHT = -900 + 700j, 950 - 800j


def centre_of(position):
    return "--centre", "{},{}".format(*on_sky(position))


def located(catalogue, folder, halos=None, centre=None, model=None, **settings):
    finder = api.Finder("cluster", model, **{"cosmology": REDSHIFTS} | settings)
    sky = finder.read_sky(saved(catalogue, folder / "field.fits"))
    return finder.locate(sky, halos, None if centre is None else on_sky(centre))


def errors_from(halo, name, truth):
    """How far a value is from the truth, in halves of its 68% interval."""
    return abs(halo[name] - truth) / ((halo[f"{name}_high"] - halo[f"{name}_low"]) / 2)


def targets_file(path, *rows):
    """From rows of sky, position, redshift and name."""
    lines = ["{},{},{},{},{},1".format(sky, *on_sky(place), *rest) for sky, place, *rest in rows]
    path.write_text("\n".join(["sky,ra,dec,z,name,z_source", *lines]))
    return path


@pytest.fixture(scope="module")
def cluster():
    return field({PLACE: 1e15})


@pytest.fixture(scope="module")
def targeted(tmp_path_factory):
    """A folder of catalogues, targets and their run, and the command that made the run."""
    folder = tmp_path_factory.mktemp("targeted")
    saved(field({HEAVY: 1.5e15, LIGHT: 6e14}, 1, 40_000, 3000.0), folder / "in/wide.fits")
    saved(field({}, 2), folder / "in/blank.fits")
    saved(field({}, 3, 100), folder / "in/unlisted.fits")
    rows = [
        ("wide", LIGHT, 0.3, "=light"),
        ("blank", 0j, 0.3, ""),
        ("wide", 9000j, 0.3, "outside"),
        ("wide", HEAVY, 0.3, "heavy"),
        ("wide", 0j, 1.5, "behind"),
    ]
    file = targets_file(folder / "targets.csv", *rows)
    result = darkworlds("infer", folder / "in", *CLUSTER, "--targets", file, "-o", folder / "run")
    return folder, result


def test_every_target_gets_one_row_in_the_files_order(targeted):
    folder, result = targeted
    halos = table(folder / "run", "halos").fillna({"name": ""})
    assert list(halos.name) == ["", "'=light", "outside", "heavy", "behind"]
    blank, light, outside, heavy, behind = (row for _, row in halos.iterrows())
    for halo, place, mass in ((light, LIGHT, 6e14), (heavy, HEAVY, 1.5e15)):
        assert abs(position_of(halo) - place) < 20
        assert errors_from(halo, "m200", mass) < 3
        assert 0 < halo.m200_low < halo.m200 < halo.m200_high < halo.m200_upper95
        assert halo.m500 < halo.m200 < halo.m200m
    assert blank.m200_low == 0 < blank.m200 < blank.m200_upper95 < 4e14
    assert np.isnan([outside.m200, outside.m200_upper95, behind.m200]).all()
    assert position_of(outside) == pytest.approx(9000j)
    for words in ("outside: it has no mass", "no galaxy lies behind it", "none in unlisted"):
        assert words in result.stderr
    assert list(table(folder / "run", "skies").status) == ["ok", "ok"]
    assert "used 40,000 of 40,000 rows" in " ".join(table(folder / "run", "notes").note)


def test_only_a_detected_target_has_400_effective_draws_of_its_mass(targeted):
    arviz = pytest.importorskip("arviz_stats.base").array_stats
    halos = table(targeted[0] / "run", "halos").set_index(["sky", "halo"])
    for sky, halo, least, most in (("wide", 3, 400, 2000), ("blank", 1, 100, 400)):
        with np.load(targeted[0] / f"run/tiles/{sky}/draws/target{halo}.npz") as arrays:
            m200 = arrays["m200"][..., 0]
            np.testing.assert_array_equal(arrays["draws"][..., 0, 6], m200)
        assert least < arviz.ess(m200.T.astype(float)) < most
        assert np.median(m200) == pytest.approx(halos.m200[sky, halo], rel=0.05)


def test_profiles_follow_the_true_shear_and_are_stacked(targeted):
    rings, stack = (table(targeted[0] / "run", name) for name in ("profiles", "stacked_profile"))
    assert set(zip(rings.sky, rings.halo, strict=True)) == {("blank", 1), ("wide", 1), ("wide", 3)}
    heavy = rings[rings.halo == 3]
    kappa, gamma = nfw_field(heavy.radius.to_numpy() + 0j, 1.5e15)
    for misfit in (heavy.tangential + gamma.real / (1 - kappa), heavy.cross):
        assert np.sum((misfit / heavy.error)[2:] ** 2) < 26  # 99.9% of χ² with 8 degrees
    assert heavy.chi2.nunique() == 1
    assert 1 < heavy.chi2.iloc[0] < 28
    assert (heavy.error > heavy.shape_error).all()
    np.testing.assert_allclose(heavy.shape_error, 0.25 / np.sqrt(heavy.galaxies), rtol=0.1)
    np.testing.assert_allclose(heavy.radius_mpc, heavy.radius * mpc_per_arcsec(0.3), rtol=1e-3)
    expected = heavy.tangential * sigma_crit(0.3, 1) / 1e12
    np.testing.assert_allclose(heavy.delta_sigma, expected, rtol=1e-3)

    members, (row,) = rings[rings.ring == 5], stack[stack.ring == 5].itertuples()
    weights = members.delta_sigma_error**-2
    assert (row.targets, row.galaxies) == (3, members.galaxies.sum())
    assert row.delta_sigma == pytest.approx(np.average(members.delta_sigma, weights=weights))
    assert row.delta_sigma_error > weights.sum() ** -0.5  # as their masses scatter too


@pytest.mark.parametrize("name", ["page.html", "wide.png"])
def test_a_run_of_targets_is_reported(targeted, tmp_path, name):
    sky = ("--sky", "wide") if name == "wide.png" else ()
    darkworlds("report", targeted[0] / "run", *sky, "-o", tmp_path / name)
    contents = (tmp_path / name).read_bytes()
    assert contents.startswith(b"\x89PNG") if sky else b"outside: it has no mass" in contents


def test_resuming_redoes_only_a_catalogue_whose_targets_changed(targeted, tmp_path):
    folder = shutil.copytree(targeted[0], tmp_path / "copy")
    run, file = folder / "run", folder / "targets.csv"
    command = "infer", folder / "in/wide.fits", folder / "in/blank.fits", *CLUSTER, "-o", run
    assert "or their targets" in refused_unchanged(run, *command)
    before, time = snapshot(run), (run / "draws/wide.npz").stat().st_mtime_ns
    file.write_text(file.read_text().replace("blank,150.0,0.0,0.3", "blank,150.0,0.0,0.5"))
    darkworlds(*command, "--targets", file)
    assert (run / "draws/wide.npz").stat().st_mtime_ns == time
    assert snapshot(run)["draws/blank.npz"] != before["draws/blank.npz"]
    assert table(run, "halos").z[0] == 0.5


def test_quick_effort_weighs_targets_too(targeted, tmp_path):
    folder = targeted[0]
    options = "--targets", folder / "targets.csv", "--effort", "quick"
    darkworlds("infer", folder / "in", *CLUSTER, *options, "-o", tmp_path)
    quick, usual = (table(run, "halos").m200 for run in (tmp_path, folder / "run"))
    np.testing.assert_allclose(quick[1:], usual[1:], rtol=0.1)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("other", 0j, 0.3, "")], "has targets in other"),
        ([("a", 0j, -1, "")], "z must be a redshift"),
        ([("a", 400_000j, 0.3, "")], "in degrees"),
        ([], "no targets"),
    ],
)
def test_a_bad_file_of_targets_is_refused(cluster, tmp_path, rows, message):
    path, file = saved(cluster, tmp_path / "a.fits"), targets_file(tmp_path / "t.csv", *rows)
    assert message in refused("infer", path, *CLUSTER, "--targets", file, "-o", tmp_path / "run")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--centre", "150"), "RA and Dec in degrees"),
        (centre_of(9000j), "too few galaxies about"),
        ((*centre_of(0j), "--halos", 1), "not both"),
        (("--rmax", 2), "need a centre"),
        ((*centre_of(0j), "--rmin", 6), "rmin must be below rmax"),
        ((*centre_of(0j), "--z-lens", 0.3), "--z-source"),
    ],
)
def test_options_that_cannot_weigh_a_cluster_are_refused(cluster, tmp_path, options, message):
    path = saved(cluster, tmp_path / "a.fits")
    assert message in refused("infer", path, "-c", "cluster", *options, "-o", tmp_path / "run")


def test_a_target_with_no_redshift_is_told_why_it_has_no_mass(cluster, tmp_path):
    answer = located(cluster, tmp_path, centre=PLACE, cosmology={})
    assert "m200" not in answer.halos[0].row
    assert "no redshift" in answer.warnings[0]


def test_only_galaxies_between_the_radii_are_fitted(cluster, tmp_path):
    radii = abs(position_of(cluster) - PLACE) * mpc_per_arcsec(0.3)
    is_fitted = (radii > 0.5) & (radii < 1.5)
    e = shapes(cluster)
    spoiled = saved(with_shapes(cluster, np.where(is_fitted, e, -e)), tmp_path / "a.fits")
    options = *centre_of(PLACE), "--z-lens", 0.3, "--rmin", 0.5, "--rmax", 1.5, "--no-sign-check"
    darkworlds("infer", spoiled, *CLUSTER, *options, "-o", tmp_path / "run")
    assert errors_from(table(tmp_path / "run", "halos").iloc[0], "m200", 1e15) < 3
    rings = table(tmp_path / "run", "profiles")
    assert rings.galaxies.sum() == pytest.approx(is_fitted.sum(), abs=2)
    assert rings.radius_mpc.between(0.5, 1.5).all()


@pytest.mark.parametrize("options", [(), centre_of(PLACE)])
def test_threads_change_no_byte(cluster, tmp_path, options):
    path = saved(cluster, tmp_path / "a.fits")
    for jobs in (1, 2):
        output = "-j", jobs, "-o", tmp_path / str(jobs)
        darkworlds("infer", path, *CLUSTER, "--z-lens", 0.3, *options, *output)
    one, two = (snapshot(tmp_path / jobs) | {"run.yaml": b""} for jobs in "12")
    assert "draws/a.npz" in one
    assert one == two


def test_each_galaxys_redshift_is_used_and_foreground_shapes_are_not(tmp_path):
    z = np.random.default_rng(4).uniform(0.05, 1.5, 12_000)
    catalogue = field({PLACE: 1e15}, 5, len(z), noise=0.1, z_lens=0.5, z=z)
    settings = {"centre": PLACE, "cosmology": {"z_lens": 0.5, "cosmic_shear": 0}}
    answer = located(catalogue, tmp_path, **settings)
    halo = answer.halos[0].row
    assert errors_from(halo, "m200", 1e15) < 3
    assert halo["m200_high"] < 1.25 * halo["m200_low"]
    assert np.median(answer.matched_masses()["m200"]) == pytest.approx(halo["m200"])
    assert answer.draws.masses["c200"].shape == answer.draws.x.shape

    false_signal = nfw_field(position_of(catalogue) - PLACE, 5e14)[1] * (beta(0.5, z) == 0)
    spoiled = with_shapes(catalogue, shapes(catalogue) + false_signal)
    assert located(spoiled, tmp_path, **settings).halos[0].row["m200"] == pytest.approx(
        halo["m200"], rel=0.03
    )


@pytest.mark.parametrize("centre", [None, 300j])
def test_a_nearby_cluster_is_not_biased(tmp_path, centre):
    catalogue = field({300j: 8e14}, 6, 30_000, 9000.0, noise=0.02, z_lens=0.023)
    cosmology = {"z_lens": 0.023, "z_source": 1, "cosmic_shear": 0}
    answer = located(catalogue, tmp_path, centre=centre, cosmology=cosmology)
    (halo,) = (halo.row for halo in answer.halos)
    assert (halo["m200"], halo["c200"]) == pytest.approx((8e14, 4), rel=0.1)
    assert answer.converged
    assert not answer.warnings


def test_a_halo_that_is_demanded_of_a_blank_field_may_have_no_mass(tmp_path):
    (halo,) = located(field({}, 7), tmp_path, halos=1).halos
    assert halo.row["m200_low"] == 0 < halo.row["m200_upper95"] < 5e14


def test_a_mass_beyond_its_prior_is_warned_of(cluster, tmp_path):
    model = tmp_path / "model.yaml"
    model.write_text((MODELS / "cluster.yaml").read_text("utf-8").replace("high: 60", "high: 4"))
    assert not located(cluster, tmp_path, centre=PLACE).warnings
    assert "mass is at the high end" in located(cluster, tmp_path, None, PLACE, model).warnings[0]


@pytest.mark.parametrize("halos", [{0j: 1.2e15}, {-30 + 0j: 6e14, 30 + 0j: 6e14}])
def test_a_deep_field_has_as_many_halos_as_clusters(tmp_path, halos):
    answer = located(field(halos, 8, 12_000, 540.0), tmp_path)
    found = sorted((position_of(halo.row) for halo in answer.halos), key=np.real)
    assert found == pytest.approx(list(halos), abs=12)


@pytest.mark.parametrize("command", [("infer", "-c", "cluster"), ("subtract",)])
def test_a_constant_offset_changes_no_answer_and_makes_no_halo(cluster, tmp_path, command):
    blank, offset = field({}, 9), 0.05 - 0.08j
    saved(cluster, tmp_path / "in/clean.fits")
    for name, catalogue in (("offset", cluster), ("blank", blank)):
        saved(with_shapes(catalogue, shapes(catalogue) + offset), tmp_path / f"in/{name}.fits")
    darkworlds(*command, tmp_path / "in", "-o", tmp_path / "run")
    halos = table(tmp_path / "run", "halos")
    assert list(halos.sky) == ["clean", "offset"]
    assert abs(position_of(halos) - PLACE).max() < 15
    assert halos.strength[1] == pytest.approx(halos.strength[0], rel=0.05)


def test_the_maps_show_a_known_halo_where_it_is(tmp_path):
    path = saved(field({PLACE: 3e14}, 10, 40_000, noise=0.02), tmp_path / "a.fits")
    config = tmp_path / "maps.yaml"
    config.write_text("preset: cluster\nmethod: bayesian\nmaps: {resolution: 8, smoothing: 30}")
    options = "--halos", 1, "--z-lens", 0.3, "--z-source", 1
    darkworlds("infer", path, "-c", config, *options, "-o", tmp_path / "run")
    with fits.open(tmp_path / "run/maps/a.fits") as units:
        images = {unit.name: unit.data.copy() for unit in units}
        wcs = WCS(units["KAPPA"].header)
    assert list(images) == ["SNR", "KAPPA", "KAPPA_B", "RESIDUAL"]
    ra, dec = wcs.wcs_pix2world(*np.indices(images["KAPPA"].shape)[::-1], 0)
    places = position_of({"ra": ra, "dec": dec})
    assert places[1, 1] - places[0, 0] == pytest.approx(8 + 8j, abs=0.01)
    expected = ndimage.gaussian_filter(nfw_field(places - PLACE, 3e14)[0], 30 / 8)
    near, peak = abs(places - PLACE) < 300, expected.max()
    assert np.std((images["KAPPA"] - expected)[near]) < 0.03 * peak
    assert abs(places.ravel()[np.nanargmax(images["KAPPA"])] - PLACE) < 8
    assert max(abs(images[name][near]).max() for name in ("KAPPA_B", "RESIDUAL")) < 0.06 * peak

    config.write_text("preset: cluster\nmethod: bayesian\nmaps: {resolution: 0.1}")
    assert "raise maps.resolution" in refused("infer", path, "-c", config, "-o", tmp_path / "b")


def test_a_catalogues_run_and_model_of_format_1_still_open(tmp_path):
    old = Path(__file__).parent / "format-1-catalogue"
    run = shutil.copytree(old / "run", tmp_path / "run")
    darkworlds("report", run, "-o", tmp_path / "page.html")
    assert '"fit":' in (tmp_path / "page.html").read_text("utf-8")
    darkworlds("report", run, "--sky", "small", "-o", tmp_path / "small.png")
    command = "infer", old / "small.csv", *CLUSTER, "--z-lens", 0.3, "--model", old / "cluster.yaml"
    assert "--overwrite" in refused_unchanged(run, *command, "-o", run)
    darkworlds(*command, "-o", tmp_path / "new")
    before, now = (table(folder, "halos").iloc[0] for folder in (run, tmp_path / "new"))
    assert abs(position_of(now) - position_of(before)) < before.r68
    assert before.m200_low < now.m200 < before.m200_high
