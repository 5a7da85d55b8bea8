"""Real catalogues: reading, the projection, conventions and the blind search."""

import numpy as np
import pytest
from astropy import units
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS
from hypothesis import given
from hypothesis import strategies as st
from support import complex_normal, complex_uniform, darkworlds, refused, sky_at, snapshot, table

from darkworlds_cli import api
from darkworlds_cli.catalogues import projection
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.yaml_files import read_yaml
from darkworlds_cli.lensing import maps
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.lensing.profiles import PROFILES, load_profile
from darkworlds_cli.lensing.profiles.nfw import PROFILE as NFW
from darkworlds_cli.lensing.significance import LookElsewhere
from darkworlds_cli.presets import MODELS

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
    mass = Cosmology(0.3, 1, 70, 0.3).mass_and_concentration(NFW, 22.5, 90.0)[0]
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


def test_subtract_takes_catalogues_and_infer_asks_for_the_preset(catalogue, tmp_path):
    path = saved(catalogue, tmp_path / "north.csv")
    darkworlds("subtract", path, "-o", tmp_path / "run")
    assert offset(table(tmp_path / "run", "halos").iloc[0]) < 25
    assert "use -c cluster" in refused("infer", path, "-o", tmp_path / "other")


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


def test_formats_names_and_shapes_give_the_same_sky(catalogue, tmp_path):
    catalogue = catalogue[np.hypot(catalogue["g1"], catalogue["g2"]) < 0.95]
    expected = api.read_sky(saved(catalogue, tmp_path / "a.fits"))
    np.savetxt(tmp_path / "b.dat", catalogue.as_array(), header="a survey")
    other = catalogue.copy()
    other["ra"], other["RA"] = other["RA"], 7.0  # the exact name wins
    stretch = 2 / (1 + other["g1"] ** 2 + other["g2"] ** 2)
    other["chi_a"], other["chi_b"] = stretch * other["g1"], stretch * other["g2"]
    for sky in (
        api.read_sky(tmp_path / "b.dat", columns="ra,dec,e1,e2,mag"),
        api.read_sky(
            saved(other, tmp_path / "c.fits"), columns="e1=chi_a,e2=CHI_B", shape="distortion"
        ),
    ):
        np.testing.assert_allclose(
            [sky.x, sky.y, sky.e], [expected.x, expected.y, expected.e], atol=1e-6
        )
    with pytest.raises(InputError, match="5 columns"):
        api.read_sky(tmp_path / "b.dat", columns="ra,dec,e1,e2")


def test_failed_and_cut_rows_are_dropped_and_counted(catalogue, tmp_path):
    dirty = catalogue.copy()
    dirty["mag"][:200] = 23
    dirty["g1"][:100], dirty["g2"][:100] = 0, 1
    dirty["g1"][100:110], dirty["g1"][110:115], dirty["g1"][115] = np.nan, -99, 1.7
    cut = np.count_nonzero(~((dirty["mag"] > 21) & (dirty["mag"] <= 25.5)))
    sky = api.read_sky(saved(dirty, tmp_path / "dirty.csv"), where="MAG > 21 and mag<=25.5")
    assert sky.notes == (
        f"used {3000 - cut - 115:,} of 3,000 rows; dropped {cut} cut by --where, 10 not finite, "
        "105 with a placeholder for a shape",
        "columns: RA, Dec, g1, g2, no weight; shapes read as shear",
    )
    assert abs(sky.e).max() > 1.5


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("print('hello')", "cannot read"),
        ("mag > 1 or mag < 0", "cannot read"),
        ("flux > 1", "no column flux"),
        ("mag > 99", "used 0 of"),
    ],
)
def test_a_bad_cut_is_refused(catalogue, tmp_path, where, message):
    assert message in refused(
        "subtract", saved(catalogue, tmp_path / "a.csv"), "--where", where, "-o", tmp_path / "run"
    )


def test_significance_allows_for_the_search():
    rng = np.random.default_rng(2)
    blank = sky_at(600 * complex_uniform(rng, 1200), complex_normal(rng, 1200), 600.0)
    blank = Catalogue(
        "blank", blank.x, blank.y, blank.e, blank.weight, blank.footprint, origin=(0.0, 0.0)
    )
    peaks = [maps.snr_map(blank.with_shapes(complex_normal(rng, 1200))).max() for _ in range(1000)]
    assert np.quantile(peaks, 0.95) > 3
    # Noise passes this peak 5% of the time, or 1.645 sigma. The estimate errs on the safe side.
    assert 1.0 < LookElsewhere(blank).significance(np.quantile(peaks, 0.95)) < 1.7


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
