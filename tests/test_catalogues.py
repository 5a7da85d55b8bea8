"""Real catalogues: the projection, signs and the blind search."""

import numpy as np
import pytest
from astropy import units
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS
from clusters import plain_m200
from hypothesis import given
from hypothesis import strategies as st
from support import complex_normal, complex_uniform, darkworlds, refused, sky_at, snapshot, table

from darkworlds_cli import api
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.formats.yaml_files import read_yaml
from darkworlds_cli.geometry import projection
from darkworlds_cli.lensing import maps
from darkworlds_cli.lensing.maps import LookElsewhere
from darkworlds_cli.lensing.profiles import PROFILES, load_profile
from darkworlds_cli.lensing.profiles.nfw import PROFILE as NFW
from darkworlds_cli.lensing.shear_grid import ShearGrid
from darkworlds_cli.settings.presets import MODELS

CENTRE = SkyCoord(0.4, 85.03, unit="deg")  # far north, in a field that straddles RA = 0


@pytest.fixture(scope="module")
def catalogue():
    """An NFW cluster, with shapes from astropy's position angles and not from our projection."""
    rng, size = np.random.default_rng(0), 3000
    offsets = 800 * (complex_uniform(rng, size) - 0.5 - 0.5j)
    galaxies = SkyCoord(0, 85, unit="deg").spherical_offsets_by(
        offsets.real * units.arcsec, offsets.imag * units.arcsec
    )
    mean, shear = (0.25 * part for part in NFW.exact(galaxies.separation(CENTRE).arcsec / 90))
    g = shear / (1 - mean + shear)
    # Position angles run from north through east: a tangential axis is that far from +x.
    e = np.where(abs(g) > 1, 1 / g, g) * np.exp(2j * galaxies.position_angle(CENTRE).radian)
    e += 0.25 * complex_normal(rng, size)
    return Table(
        {
            "RA": galaxies.ra.deg,
            "Dec": galaxies.dec.deg,
            "g1": e.real,
            "g2": e.imag,
            "mag": rng.uniform(20, 26, size),
        }
    )


def saved(rows, path):
    rows.write(path)
    return path


def offset(halo, centre=CENTRE):
    return SkyCoord(halo.ra, halo.dec, unit="deg").separation(centre).arcsec


@given(st.floats(0, 360), st.floats(-89.9, 89.9), st.floats(-3000, 3000), st.floats(-3000, 3000))
def test_the_projection_is_astropys(ra, dec, x, y):
    wcs = WCS(
        {
            "CTYPE1": "RA---TAN",
            "CTYPE2": "DEC--TAN",
            "CRVAL1": ra,
            "CRVAL2": dec,
            "CDELT1": -1 / 3600,
            "CDELT2": 1 / 3600,
        }
    )
    place = SkyCoord(*wcs.wcs_pix2world([x], [y], 1), unit="deg")
    found_x, found_y, e = projection.project(
        place.ra.deg, place.dec.deg, np.array([-0.5]), (ra, dec)
    )
    assert (found_x[0], found_y[0]) == pytest.approx((x, y), abs=0.01)
    assert (
        SkyCoord(*projection.deproject(x, y, (ra, dec)), unit="deg").separation(place).arcsec < 0.01
    )
    # e1 < 0 points north, wherever that is on the plane.
    north = place.directional_offset_by(0 * units.deg, 0.1 * units.arcsec)
    step = complex(*np.ravel(wcs.wcs_world2pix(north.ra.deg, north.dec.deg, 1))) - complex(x, y)
    assert e[0] == pytest.approx(0.5 * (step / abs(step)) ** 2, abs=2e-3)


def test_a_cluster_is_found_blind_with_its_mass_map_and_regions(catalogue, tmp_path):
    path, run = saved(catalogue, tmp_path / "north.fits"), tmp_path / "run"
    command = "infer", path, "-c", "cluster", "--z-lens", 0.3, "--z-source", 1, "-o", run
    darkworlds(*command)
    (halo,) = table(run, "halos").itertuples()
    assert offset(halo) < halo.r95 < 20
    assert 5 < halo.significance < halo.snr
    mass = plain_m200(0.25, 90.0)
    assert abs(halo.m200 - mass) < 1.5 * (halo.m200_high - halo.m200_low) < mass

    image, header = fits.getdata(run / "maps/north.fits", header=True)
    row, column = np.unravel_index(np.nanargmax(image), image.shape)
    assert WCS(header).pixel_to_world(column, row).separation(CENTRE).arcsec < 35
    assert f"point({halo.ra:.6f}"[:-1] in (run / "maps/north.reg").read_text()
    whole = snapshot(run)
    for name in ("maps/north.fits", "maps/north.reg"):
        (run / name).write_bytes(whole[name][:50])
        darkworlds(*command)
        assert snapshot(run) == whole
    assert "does not fit a submission" in refused("submit", run, "-o", tmp_path / "s.csv")
    darkworlds("report", run, "--sky", "north", "-o", tmp_path / "north.pdf")
    darkworlds("report", run, "-o", tmp_path / "north.html")
    assert all(
        word in (tmp_path / "north.html").read_text("utf-8") for word in ("B mode", '"fit":')
    )


def test_subtract_takes_catalogues_and_infer_needs_and_chooses_their_preset(catalogue, tmp_path):
    path = saved(catalogue, tmp_path / "north.csv")
    darkworlds("subtract", path, "-o", tmp_path / "run")
    assert offset(table(tmp_path / "run", "halos").iloc[0]) < 25
    assert "use -c cluster" in refused("infer", path, "-c", "bayesian", "-o", tmp_path / "other")
    darkworlds("infer", path, "-o", tmp_path / "other")
    assert "model: cluster" in (tmp_path / "other/run.yaml").read_text()


@pytest.mark.parametrize("preset", ["cluster", "subtraction"])
def test_a_blank_field_has_no_halo(catalogue, tmp_path, preset):
    blank = catalogue.copy()
    blank["g1"], blank["g2"] = 0.3 * np.random.default_rng(1).standard_normal((2, len(blank)))
    command = "infer" if preset == "cluster" else "subtract"
    assert (
        "No halo found"
        in darkworlds(
            command, saved(blank, tmp_path / "blank.csv"), "-c", preset, "-o", tmp_path / "run"
        ).stdout
    )
    assert table(tmp_path / "run", "halos").empty
    darkworlds("report", tmp_path / "run", "--sky", "blank", "-o", tmp_path / "blank.png")


def test_subtract_keeps_to_the_counts_that_a_config_allows(catalogue, tmp_path):
    path = saved(catalogue, tmp_path / "north.csv")
    for counts, expected in (("null", 1), ("[0, 3, 4]", 0), ("[2, 3]", 2)):
        (tmp_path / "mine.yaml").write_text(f"method: subtraction\ncounts: {counts}")
        darkworlds("subtract", path, "-c", tmp_path / "mine.yaml", "-o", tmp_path / counts)
        assert len(table(tmp_path / counts, "halos")) == expected


@pytest.mark.parametrize("name", PROFILES)
def test_only_a_profile_with_an_m200_is_given_one(catalogue, tmp_path, name):
    model = tmp_path / "model.yaml"
    model.write_text((MODELS / "cluster.yaml").read_text("utf-8").replace("nfw:", f"{name}:"))
    finder = api.Finder("cluster", model, cosmology={"z_lens": 0.3, "z_source": 1})
    halos = api.halo_table(finder.locate(api.read_sky(saved(catalogue, tmp_path / "a.fits")), 1))
    has_mass = load_profile(name).concentration is not None
    assert ("m200" in halos, "c200" in halos) == (has_mass, has_mass)
    assert not has_mass or name not in ("isothermal", "flat-core")


@pytest.mark.parametrize("negated", [["g1"], ["g2"], ["g1", "g2"]])
def test_a_wrong_sign_stops_with_the_right_advice(catalogue, tmp_path, negated):
    wrong = catalogue.copy()
    for name in negated:
        wrong[name] *= -1
    command = "subtract", saved(wrong, tmp_path / "wrong.csv"), "-o", tmp_path / "run"
    flags = [f"--flip-e{name[1]}" for name in negated]
    assert f"Use {' '.join(flags)}, or" in refused(*command)
    darkworlds(*command, "--no-sign-check")
    darkworlds(*command, *flags, "--overwrite")
    assert offset(table(tmp_path / "run", "halos").iloc[0]) < 25
    assert read_yaml(tmp_path / "run/run.yaml")["config"]["input"]["flip_e1"] == ("g1" in negated)


def test_significance_allows_for_the_search():
    rng = np.random.default_rng(2)
    blank = sky_at(600 * complex_uniform(rng, 1200), complex_normal(rng, 1200), 600.0)
    blank = Catalogue(
        "blank", blank.x, blank.y, blank.e, blank.weight, blank.footprint, origin=(0.0, 0.0)
    )
    peaks = [maps.snr_map(blank.with_shapes(complex_normal(rng, 1200))).max() for _ in range(1000)]
    assert np.quantile(peaks, 0.95) > 3
    # Noise passes this peak 5% of the time, or 1.645 sigma. The estimate errs on the safe side.
    assert 1.0 < LookElsewhere.of(blank).significance(np.quantile(peaks, 0.95)) < 1.7


@pytest.mark.parametrize(
    ("name", "ra", "dec"),
    [
        ("shear_a1703.dat", 198.771833, 51.817389),
        ("shear_gho1320.dat", 200.703208, 31.654944),
        ("shear_sdss1050.dat", 162.666250, 0.285306),
        ("shear_sdss1226.dat", 186.712958, 21.831194),
        ("abell2744_galaxies.fits", 3.586259, -30.400174),
        ("abell370_galaxies.fits", 39.971340, -1.582260),
    ],
)
def test_real_clusters_are_found(real_data, tmp_path, name, ra, dec):
    flags, limit = (
        (("--columns", "ra,dec,e1,e2,weight"), 30)
        if ".dat" in name
        else (("--shape", "distortion"), 45)
    )
    command = (
        "infer",
        real_data / "clusters" / name,
        "-c",
        "cluster",
        *flags,
        "-o",
        tmp_path / "run",
    )
    assert "Use no flip option" in refused(*command, "--flip-e1")
    darkworlds(*command)
    assert offset(table(tmp_path / "run", "halos").iloc[0], SkyCoord(ra, dec, unit="deg")) < limit


def test_the_bullets_two_halos_are_found_once_its_unit_is_given(real_data, tmp_path):
    columns = "e1=g_final[0],e2=g_final[1],weight=w_final,z=z_final"
    path, run = real_data / "clusters/1e0657.release1.shear.dat", tmp_path / "run"
    command = "infer", path, "-c", "cluster", "--columns", columns, "-o", run
    assert "--units hours" in refused(*command)
    darkworlds(*command, "--units", "hours")
    for galaxy in SkyCoord([104.64708, 104.56667], [-55.94897, -55.94308], unit="deg"):
        assert offset(table(run, "halos")[:2], galaxy).min() < 30


def test_macs_0647_is_found_despite_its_offset(real_data):
    sky = api.read_sky(real_data / "clusters/macs0647_galaxies.fits", shape="distortion")
    halos = api.halo_table(api.Finder("cluster").locate(sky))
    assert offset(halos.iloc[0], SkyCoord(101.960288, 70.248597, unit="deg")) < 30


@pytest.mark.parametrize(
    ("name", "centre", "z", "published", "error"),
    [
        ("a1703", (198.771833, 51.817389), 0.277, 16.0e14, 0.18),
        ("gho1320", (200.703208, 31.654944), 0.308, 4.4e14, 0.18),
        ("sdss1050", (162.666250, 0.285306), 0.60, 9.3e14, 0.26),
        ("sdss1226", (186.712958, 21.831194), 0.435, 12.1e14, 0.33),
    ],
)
def test_the_subaru_masses_are_the_published_ones(real_data, name, centre, z, published, error):
    sky = api.read_sky(real_data / f"clusters/shear_{name}.dat", columns="ra,dec,e1,e2,weight")
    finder = api.Finder("cluster", cosmology={"z_lens": z, "z_source": 1})
    halo = finder.locate(sky, centre=centre).halos[0].row
    ours = (halo["m200_high"] - halo["m200_low"]) / 2
    assert abs(halo["m200"] - published) < 2 * np.hypot(ours, error * published)


def test_a_strip_narrower_than_a_pixel_still_has_a_map():
    rng = np.random.default_rng(0)
    e1, e2 = rng.normal(0, 0.25, (2, 3000))
    ra, dec = rng.uniform(150, 150.015, 3000), rng.uniform(0, 5, 3000)
    grid = ShearGrid.of(api.read_sky({"ra": ra, "dec": dec, "e1": e1, "e2": e2}), 200)
    assert np.isfinite(grid.convergence(200)[:, 0]).all()
