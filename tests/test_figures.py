"""The figures for a paper, read as their reader would."""

import base64
import io
import os
import pickle

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import vstack
from astropy.wcs import WCS
from clusters import field, mpc_per_arcsec, nfw_field, on_sky, saved, sigma_crit
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager
from matplotlib.image import imread
from support import darkworlds, refused, table

from darkworlds_cli import api
from darkworlds_cli.catalogues.maps import Maps
from darkworlds_cli.errors import InputError
from darkworlds_cli.report import figures
from darkworlds_cli.report.graticule import graticule

PLACE, MASS = 120 - 60j, 8e14
CLUSTER = "-c", "cluster", "--z-source", 1


@pytest.fixture(scope="module")
def targets(tmp_path_factory):
    """A run of two fields, each with one target. The first has another outside it."""
    folder = tmp_path_factory.mktemp("figures")
    for seed, name in enumerate("ab"):
        saved(field({PLACE: MASS}, seed), folder / f"fields/{name}.fits")
    listed = ("a", PLACE), ("a", 5000), ("b", PLACE)
    rows = ["{},{},{},0.3".format(sky, *on_sky(place)) for sky, place in listed]
    (folder / "t.csv").write_text("\n".join(["sky,ra,dec,z", *rows]))
    options = "--targets", folder / "t.csv", "--rmin", 0.2, "--rmax", 2
    darkworlds("infer", folder / "fields", *CLUSTER, *options, "-o", folder / "run")
    return folder / "run"


@pytest.fixture
def drawn(monkeypatch, tmp_path):
    """Runs `report --figure`, and returns the axes that it saved."""
    seen, save = [], figures.figure_bytes
    monkeypatch.setattr(figures, "figure_bytes", lambda f, form: seen.append(f) or save(f, form))

    def draw(run, name, *options):
        darkworlds("report", run, "--figure", name, *options, "-o", tmp_path / "figure.png")
        assert imread(tmp_path / "figure.png").shape[1] == 3.5 * 300
        inked = seen[-1].get_tightbbox()
        assert min(inked.x0, inked.y0) >= 0
        assert (inked.p1 <= seen[-1].get_size_inches()).all()
        for legend in seen[-1].legends:
            assert not any(legend.get_window_extent().overlaps(ax.bbox) for ax in seen[-1].axes)
        assert not any(ax.get_legend() for ax in seen[-1].axes)
        return seen[-1].axes[0]

    return draw


def degrees(label):
    return float(label.replace("−", "-").removesuffix("°"))


def labelled(artists, label):
    return next(artist for artist in artists if artist.get_label() == label)


def arcsec_from_peak(ax, ra, dec):
    """How far from the map's highest pixel these land, drawn as the manual says."""
    (line,) = ax.plot(ra, dec, "o", transform=ax.get_transform("world"))
    x, y = (line.get_transform() - ax.transData).transform(line.get_xydata())[0]
    image, (left, right, bottom, top) = ax.images[0].get_array(), ax.images[0].get_extent()
    up, across = (np.unravel_index(image.argmax(), image.shape) + np.array(0.5)) / image.shape
    return np.hypot(left + (right - left) * across - x, bottom + (top - bottom) * up - y)


def keys(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def band_of(ax):
    """The radii, then the band's low end, the fit and the high end."""
    radii, fit = labelled(ax.lines, "fit").get_data()
    x, y = labelled(ax.collections, "68% band").get_paths()[0].vertices.T
    low, high = np.transpose([(y[x == radius].min(), y[x == radius].max()) for radius in radii])
    return radii, low, fit, high


@pytest.mark.parametrize(
    ("origin", "side", "is_equal_area", "is_skewed"),
    [
        ((198.77, 51.8), 1500, False, False),
        ((0.02, -0.01), 900, False, False),
        ((40, 89.9), 1800, False, True),
        ((300, -89.5), 1800, False, True),
        ((359, -35), 100_000, True, True),
    ],
)
def test_ticks_and_lines_lie_where_astropy_puts_them(origin, side, is_equal_area, is_skewed):
    images = {"SNR": np.zeros((2, 2))}
    data = Maps(images, origin, 0j, 1.0, 1.0, is_equal_area).fits()  # its pixels are x and y
    world = WCS(fits.getheader(io.BytesIO(data))).pixel_to_world_values
    found = graticule((-side / 2, -side / 2, side, side), origin, is_equal_area)
    assert min(len(found.ra), len(found.dec)) >= 2
    for x, label in found.ra:
        assert 0 <= degrees(label) < 360
        assert (world(x, -side / 2)[0] - degrees(label) + 1) % 360 == pytest.approx(1, abs=2e-3)
    for y, label in found.dec:
        assert world(-side / 2, y)[1] == pytest.approx(degrees(label), abs=1e-4)
    assert bool(found.lines) == is_skewed
    for line in found.lines:
        ra, dec = world(line.real, line.imag)
        assert min(np.ptp(np.unwrap(ra, period=360)), np.ptp(dec)) < 1e-5


def test_the_map_is_the_saved_one_and_peaks_at_the_marked_halo(targets, drawn):
    ax = drawn(targets, "map", "--sky", "a")
    kappa, kept = ax.images[0].get_array(), fits.getdata(targets / "maps/a.fits", "KAPPA")
    np.testing.assert_allclose(kappa.filled(np.nan), kept, atol=1e-4)
    assert arcsec_from_peak(ax, *on_sky(PLACE)) < 30

    halo = table(targets, "halos").iloc[0]
    for label, place in (("halo", (halo.ra, halo.dec)), ("given centre", on_sky(PLACE))):
        (line,) = ax.plot_coord(SkyCoord(*place, unit="deg").galactic, "o")
        theirs = (line.get_transform() - ax.transData).transform(line.get_xydata())
        np.testing.assert_allclose(labelled(ax.lines, label).get_xydata(), theirs, atol=0.05)
    assert [patch.radius for patch in ax.patches] == pytest.approx([halo.r68, halo.r95], rel=1e-3)
    assert np.hypot(*labelled(ax.lines, "halo").get_marker().vertices.T).min() > 0.5  # it is open
    levels = ax.collections[0].levels
    assert list(levels[:2]) == [3, 5]
    assert f"S/N {', '.join(f'{level:g}' for level in levels)}" in keys(ax.figure)
    bar = next(artist for artist in ax.artists if hasattr(artist, "size_bar"))
    assert bar.size_bar.get_children()[0].get_width() == pytest.approx(120)
    assert bar.txt_label.get_text() == f"2′ = {120 * mpc_per_arcsec(0.3):.2g} Mpc"


def test_a_target_that_is_cut_from_a_survey_has_a_map(tmp_path, drawn):
    other = -330 + 300j
    path = saved(field({PLACE: MASS, other: 3 * MASS}), tmp_path / "a.fits")
    (config := tmp_path / "cut.yaml").write_text("{preset: cluster, survey: {mode: survey}}")
    places = [on_sky(place) for place in (other, PLACE, 9000)]
    options = [f"--centre={ra},{dec}" for ra, dec in places] + ["--z-lens", 0.3, "--rmax", 1.2]
    darkworlds("infer", path, "-c", config, "--z-source", 1, *options, "-o", run := tmp_path / "r")
    ax = drawn(run, "map", "--halo", 2)
    assert arcsec_from_peak(ax, *on_sky(PLACE)) < 30
    assert [text.get_text() for text in ax.texts] == ["2"]
    np.testing.assert_allclose(
        ax.wcs.pixel_to_world_values(*labelled(ax.lines, "halo").get_xydata()[0]),
        table(run, "halos").loc[1, ["ra", "dec"]].astype(float),
        atol=1e-5,
    )
    assert "not fitted" in refused("report", run, "--figure", "map", "--halo", 3)
    finder, sky = api.Finder(config, z_lens=0.3, z_source=1, rmax=1.2, jobs=1), api.read_sky(path)
    with pytest.warns(api.DarkWorldsWarning, match="outside the field"):
        answers = finder.locate(sky, centre=places), api.open_run(run).answer("a")
    for answer in pickle.loads(pickle.dumps(answers)):
        ours = api.plot(sky, answer, figure="map", halo=2).axes[0]
        np.testing.assert_array_equal(ours.images[0].get_array(), ax.images[0].get_array())


def test_far_apart_fields_have_a_panel_each(tmp_path, drawn):
    north, south = (field({PLACE: 2 * MASS}, seed) for seed in (0, 1))
    north = north[abs(north["dec"]) < 0.05]  # a strip, which must not shrink the other panel
    south["ra"], south["dec"] = south["ra"] + 100, south["dec"] - 5
    path = saved(vstack([north, south]), tmp_path / "two.fits")
    darkworlds("subtract", path, "-o", tmp_path / "run")
    panels = [ax for ax in drawn(tmp_path / "run", "map").figure.axes if ax.images]
    for ax, shift in zip(panels, ((0, 0), (100, -5)), strict=True):
        assert np.ptp(ax.get_xlim()) < 1100
        assert arcsec_from_peak(ax, *np.add(on_sky(PLACE), shift)) < 40
        marks = ax.wcs.pixel_to_world(*labelled(ax.lines, "$P$ ≥ 0.9").get_data())
        true = SkyCoord(*np.add(on_sky(PLACE), shift), unit="deg")
        assert marks.separation(true).arcsec.min() < 40
        assert ax.get_position().width > 0.5


def test_a_ring_of_two_galaxies_does_not_set_a_profiles_scale():
    radii = np.geomspace(10, 1000, 8)
    rows = [
        {"radius": r, "galaxies": 50, "tangential": 3 / r, "cross": 0, "error": 0.5 / r}
        for r in radii
    ]
    rows[0] |= {"galaxies": 2, "tangential": -5.0, "error": 4.0}
    figures.draw_profile(ax := figures.Picture().add_subplot(), rows)
    assert ax.get_ylim()[0] > -0.01
    assert labelled(ax.lines, "off scale").get_xdata() == [10]
    zero, outermost = (ax.transScale + ax.transLimits).transform([(1000, 0), (1000, 0.003)])[:, 1]
    assert outermost - zero > 0.15  # of the panel's height


def test_a_fresh_jupyter_kernel_shows_a_picture_and_a_warning(targets, tmp_path):
    cell = (
        "from darkworlds_cli import api\n"
        f"run = api.open_run({str(targets)!r})\n"
        "api.plot(run.sky('a'), run.answer('a'), figure='map')"
    )
    specs = KernelSpecManager(kernel_dirs=[])  # so that the kernel is this interpreter's
    manager, messages = KernelManager(kernel_spec_manager=specs, ip="127.0.0.1"), []
    manager.connection_file = str(tmp_path / "kernel.json")
    manager.start_kernel(env=os.environ | {"IPYTHONDIR": str(tmp_path)})
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(120)
        reply = client.execute_interactive(cell, timeout=120, output_hook=messages.append)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok", reply["content"]
    (shown,) = [message["content"]["data"] for message in messages if "data" in message["content"]]
    picture = imread(io.BytesIO(base64.b64decode(shown["image/png"])))
    assert (picture[..., 0] - picture[..., 2] > 0.3).sum() > 100  # the halo's red
    printed = "".join(message["content"].get("text", "") for message in messages)
    assert ":3: DarkWorldsWarning: a: " in printed


def test_a_surveys_map_is_the_full_one(tmp_path, drawn):
    run = tmp_path / "run"
    darkworlds("simulate", "--survey", 1.5, "-o", tmp_path / "data")
    darkworlds("subtract", tmp_path / "data/survey.fits", "-o", run)
    ax, halos = drawn(run, "map"), table(run, "halos")
    kappa, header = fits.getdata(run / "maps/survey.fits", "KAPPA", header=True)
    np.testing.assert_array_equal(ax.images[0].get_array().filled(np.nan), kappa)
    marks = np.vstack([line.get_xydata() for line in ax.lines if line.get_marker() == "o"])
    left, right, bottom, _ = ax.images[0].get_extent()
    pixels = (marks - (left, bottom)) / (right - left) * kappa.shape[1] - 0.5
    expected = WCS(header).world_to_pixel_values(halos.ra, halos.dec)
    np.testing.assert_allclose(pixels.T, expected, atol=0.01)
    assert "--centre" in refused("report", run, "--figure", "profile", "-o", tmp_path / "p.png")


def test_the_band_holds_the_fit_and_is_as_wide_as_the_truths_distance(targets, drawn):
    radii, low, fit, high = band_of(drawn(targets, "profile", "--sky", "b"))
    rows = table(targets, "profiles").query("sky == 'b'")
    np.testing.assert_allclose(radii, rows.radius_mpc, rtol=1e-4)
    assert ((low < rows.delta_sigma_fit) & (rows.delta_sigma_fit < high)).all()
    kappa, gamma = nfw_field(radii / mpc_per_arcsec(0.3) + 0j, MASS)
    truth = -gamma.real / (1 - kappa) * sigma_crit(0.3, 1.0) / 1e12
    assert (abs(fit - truth) < 3 * (high - low) / 2).all()
    assert 0.2 < np.median((high - low) / 2 / rows.delta_sigma_error) < 0.8


def test_several_targets_are_stacked_with_the_fits_band(targets, drawn):
    ax, stack = drawn(targets, "profile"), table(targets, "stacked_profile")
    points = labelled(ax.containers, "tangential")[0].get_ydata().astype(float)
    np.testing.assert_allclose(points, stack.delta_sigma, rtol=1e-3)
    _, low, fit, high = band_of(ax)
    np.testing.assert_allclose(fit, stack.delta_sigma_fit, rtol=0.1)
    np.testing.assert_allclose((high - low) / 2, stack.delta_sigma_fit_error, rtol=0.1)


def test_the_contours_hold_their_shares_of_the_draws(targets):
    run = api.open_run(targets)
    answer = run.answer("b")
    figure = api.plot(run.sky("b"), answer, figure="concentration")
    masses = answer.matched_masses()
    draws = np.column_stack([masses["c200"][:, 0], masses["m200"][:, 0] / 1e14])
    shares = [
        path.contains_points(draws).mean() for path in figure.axes[0].collections[1].get_paths()
    ]
    assert shares == pytest.approx([0.95, 0.68], abs=0.02)
    assert b"/Subtype /Image" not in figures.figure_bytes(figure, "pdf")
    with pytest.raises(InputError, match="choose map, profile or concentration"):
        api.plot(run.sky("b"), answer, figure="mass")


def test_a_figure_that_cannot_be_made_names_the_fix(targets, simulated, tmp_path):
    def why(run, name, *options):
        return refused("report", run, "--figure", name, *options, "-o", tmp_path / "f.pdf")

    catalogue = targets.parent / "fields/a.fits"
    darkworlds("subtract", catalogue, "-o", tmp_path / "peeled")
    darkworlds("infer", catalogue, "-c", "cluster", "--halos", 1, "-o", tmp_path / "no-z")
    darkworlds("subtract", simulated / "Test_Skies/Test_Sky1.csv", "-o", tmp_path / "kaggle")
    assert "choose one with --sky: a, b" in why(targets, "map")
    assert "leave out --halo" in why(targets, "map", "--sky", "a", "--halo", 1)
    assert "from 1 to 2" in why(targets, "profile", "--sky", "a", "--halo", 3)
    assert "was not fitted" in why(targets, "concentration", "--sky", "a", "--halo", 2)
    assert "no draws; solve it with `infer" in why(tmp_path / "peeled", "concentration")
    assert "--z-lens" in why(tmp_path / "no-z", "concentration")
    assert "competition sky" in why(tmp_path / "kaggle", "map")
    assert not (tmp_path / "f.pdf").exists()
    run = api.open_run(tmp_path / "no-z")
    ax = api.plot(run.sky("a"), run.answer("a"), figure="profile").axes[0]
    assert "arcsec" in ax.get_xlabel()
    run = api.open_run(tmp_path / "kaggle")
    assert api.plot(run.sky("Sky1"), run.answer("Sky1")).axes[0].get_xlabel() == "x [px]"


def test_a_skys_picture_names_its_set(simulated, tmp_path, monkeypatch):
    titles = []
    monkeypatch.setattr(
        "darkworlds_cli.report.figures.figure_bytes",
        lambda figure, form: titles.append(figure.get_suptitle()) or b"",
    )
    for name in ("Train", "Test"):
        darkworlds("subtract", simulated / f"{name}_Skies", "-o", tmp_path / name)
        darkworlds("report", tmp_path / name, "--sky", "sky1", "-o", tmp_path / f"{name}.png")
    assert titles == ["Sky1 of the training set", "Sky1 of the test set"]
