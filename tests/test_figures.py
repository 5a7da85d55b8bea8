"""The figures for a paper, read as their reader would."""

import io

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from clusters import field, mpc_per_arcsec, nfw_field, on_sky, saved, sigma_crit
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
        return seen[-1].axes[0]

    return draw


def degrees(label):
    return float(label.replace("−", "-").removesuffix("°"))


def labelled(artists, label):
    return next(artist for artist in artists if artist.get_label() == label)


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
    kappa, (left, right, bottom, top) = ax.images[0].get_array(), ax.images[0].get_extent()
    kept = fits.getdata(targets / "maps/a.fits", "KAPPA")
    np.testing.assert_allclose(kappa.filled(np.nan), kept, atol=1e-4)
    row, column = np.add(np.unravel_index(kappa.argmax(), kappa.shape), 0.5)
    peak = (
        left + (right - left) * column / kappa.shape[1],
        bottom + (top - bottom) * row / len(kappa),
    )
    x, y = labelled(ax.lines, "answer").get_xydata()[0]
    assert np.hypot(x - peak[0], y - peak[1]) < 30
    ra = np.interp(x, ax.get_xticks(), [degrees(t.get_text()) for t in ax.get_xticklabels()])
    assert ra == pytest.approx(table(targets, "halos").ra[0], abs=1e-5)
    assert list(ax.collections[0].levels[:2]) == [3, 5]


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
    assert "from 1 to 2" in why(targets, "profile", "--sky", "a", "--halo", 3)
    assert "was not fitted" in why(targets, "concentration", "--sky", "a", "--halo", 2)
    assert "no draws; solve it with `infer" in why(tmp_path / "peeled", "concentration")
    assert "--z-lens" in why(tmp_path / "no-z", "concentration")
    assert "competition sky" in why(tmp_path / "kaggle", "map")
    assert not (tmp_path / "f.pdf").exists()
    run = api.open_run(tmp_path / "no-z")
    ax = api.plot(run.sky("a"), run.answer("a"), figure="profile").axes[0]
    assert "arcsec" in ax.get_xlabel()
