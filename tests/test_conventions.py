"""Shapes on the wrong axes stop a command, with advice that works as it is given."""

import re

import numpy as np
import pytest
from astropy.table import Table, vstack
from clusters import field, nfw_field, on_sky, position_of, saved, shapes, with_shapes
from support import complex_uniform, darkworlds, refused, table

from darkworlds_cli import api
from darkworlds_cli.errors import SettingError
from darkworlds_cli.lensing.conventions import catalogue_polls, judge, pixel_polls
from darkworlds_cli.lensing.simulator import simulate
from darkworlds_cli.settings.config import load_config
from darkworlds_cli.settings.models import load_model
from darkworlds_cli.solving.solver import Solver

PLACE = 120 - 60j
MISTAKES = {
    "e1 negated": lambda e: -e.conj(),
    "e2 negated": lambda e: e.conj(),
    "both negated": lambda e: -e,
    "swapped": lambda e: 1j * e.conj(),
    "swapped and negated": lambda e: -1j * e.conj(),
    "turned by 45°": lambda e: 1j * e,
    "turned by -45°": lambda e: -1j * e,
}


@pytest.fixture(scope="module")
def cluster():
    return field({PLACE: 1.5e15})


@pytest.fixture(scope="module")
def wide():
    """Sixty clusters, none of which stands far above the noise."""
    places = 7000 * (complex_uniform(np.random.default_rng(1), 60) - 0.5 - 0.5j)
    return field(dict.fromkeys(places, 3e14), 2, 60_000, 7200.0, noise=0.2)


def advised(path, *given):
    """The options that the command asks for."""
    message = refused("subtract", path, *given, "-o", path.parent / "run")
    advice = re.search("Use (.*), or --no-sign-check", message)[1]
    assert ("only" in advice or "no flip" in advice) == bool(given)
    return [] if "no flip" in advice else advice.removesuffix(" as the only flip or turn").split()


def turn_left(catalogue, path, options):
    """The degrees by which the shapes, read with these options, are turned from the right ones."""
    turn = float(options[-1]) if "--turn" in options else 0
    flips = {f"flip_e{n}": f"--flip-e{n}" in options for n in (1, 2)}
    ratio = api.read_sky(path, turn=turn, **flips).e / shapes(catalogue)
    assert ratio.std() < 0.01
    return np.angle(ratio.mean(), deg=True) / 2


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("given", [(), ("--flip-e1", "--turn", 45), ("--flip-e2",)])
def test_the_advice_gives_the_right_shapes(cluster, tmp_path, mistake, given):
    path = saved(with_shapes(cluster, MISTAKES[mistake](shapes(cluster))), tmp_path / "a.fits")
    is_right = (mistake, len(given)) in {("e2 negated", 1), ("swapped and negated", 3)}
    options = list(given) if is_right else advised(path, *given)
    assert abs(turn_left(cluster, path, options)) < 0.1
    darkworlds("subtract", path, *options, "-o", tmp_path / "run")
    assert abs(position_of(table(tmp_path / "run", "halos").iloc[0]) - PLACE) < 15


@pytest.mark.parametrize("degrees", [22, -65])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_any_turn_is_measured(cluster, tmp_path, degrees, is_mirrored):
    e = shapes(cluster) * np.exp(2j * np.radians(degrees))
    path = saved(with_shapes(cluster, e.conj() if is_mirrored else e), tmp_path / "a.fits")
    options = advised(path)
    assert abs(turn_left(cluster, path, options)) < 5
    darkworlds("subtract", path, *options, "-o", tmp_path / "run")


@pytest.mark.parametrize("mistake", MISTAKES)
def test_many_weak_peaks_give_the_right_advice(wide, tmp_path, mistake):
    path = saved(with_shapes(wide, MISTAKES[mistake](shapes(wide))), tmp_path / "a.fits")
    assert abs(turn_left(wide, path, advised(path))) < 0.1


def test_a_strong_b_mode_is_reported(cluster, tmp_path):
    swirl = 1j * nfw_field(position_of(cluster) + 250 - 200j, 4e14)[1]
    saved(with_shapes(cluster, shapes(cluster) + swirl), tmp_path / "in/swirl.fits")
    saved(cluster, tmp_path / "in/clean.fits")
    result = darkworlds("infer", tmp_path / "in", "-c", "cluster", "-o", tmp_path / "run")
    assert "Warning: swirl: the shapes have a strong B mode" in result.stderr
    assert list(table(tmp_path / "run", "skies").warnings.notna()) == [False, True]


def verdict(sky):
    """True if it confirms the axes, False if it cannot say, and None if it refutes them."""
    try:
        polls = pixel_polls(sky) if sky.unit == "px" else catalogue_polls(sky, np.zeros(0))
        return judge("sky", polls, load_config().input)
    except SettingError as error:
        assert error.setting == "convention"
        return None


def test_a_catalogue_confirms_its_axes_only_if_it_shows_a_halo(cluster):
    strong, blank = (
        Solver(load_config(), None).prepare(sky) for sky in map(api.read_sky, (cluster, field({})))
    )
    assert verdict(strong) is True
    assert verdict(strong.with_shapes(-strong.e)) is None
    assert verdict(blank) is False


def test_most_competition_skies_tell_their_signs_and_none_misleads():
    model, rng = load_model("bayesian", "bayesian"), np.random.default_rng(0)
    skies = [simulate("sky", model, index % 4, 520, 4200, rng)[0] for index in range(400)]
    verdicts = [verdict(sky) for sky in skies]
    assert None not in verdicts
    assert not any(verdicts[::4])  # the blank ones
    assert sum(verdicts) > 150
    for mistake in ("e1 negated", "e2 negated", "both negated"):
        verdicts = [verdict(sky.with_shapes(MISTAKES[mistake](sky.e))) for sky in skies]
        assert True not in verdicts
        assert verdicts.count(None) > 150


INFER = "infer", "--z-source", 1


def mirrored(catalogue):
    return with_shapes(catalogue, shapes(catalogue).conj())


def listing(path, *rows):
    """From rows of sky and position."""
    lines = ["{},{},{},0.3".format(sky, *on_sky(place)) for sky, place in rows]
    path.write_text("\n".join(["sky,ra,dec,z", *lines]))
    return "--targets", path


def test_at_a_given_centre_a_fainter_cluster_shows_a_wrong_sign(tmp_path):
    faint = field({PLACE: 2.5e14}, 3)
    path, run = saved(mirrored(faint), tmp_path / "a.fits"), ("-o", tmp_path / "run")
    assert "too faint to confirm the axes" in darkworlds(*INFER, path, *run).stderr
    target = *listing(tmp_path / "t.csv", ("a", PLACE)), "--overwrite"
    assert "Use --flip-e2" in refused(*INFER, path, *target, *run)
    darkworlds(*INFER, path, *target, *run, "--flip-e2")
    assert 3.5 < table(tmp_path / "run", "halos").significance[0] < 5
    assert "warnings" not in table(tmp_path / "run", "skies")


@pytest.mark.parametrize("is_one_file", [False, True])
def test_targets_that_are_each_too_faint_show_a_wrong_sign_in_their_stack(tmp_path, is_one_file):
    fields = [mirrored(field({0j: 8e13}, seed, 2500, 700.0)) for seed in range(12)]
    rows = [(f"f{n}", 0j) for n in range(len(fields))]
    if is_one_file:
        for number, each in enumerate(fields):
            each["ra"] += 5 * number
        fields, rows = [vstack(fields)], [("f0", -18_000.0 * n + 0j) for n in range(len(fields))]
    for number, each in enumerate(fields):
        saved(each, tmp_path / f"in/f{number}.fits")
    command = *INFER, tmp_path / "in", *listing(tmp_path / "t.csv", *rows), "-o", tmp_path / "run"
    assert "Use --flip-e2" in refused(*command)
    assert not (tmp_path / "run").exists()


def test_an_unconfirmed_layout_needs_the_data_or_the_user(cluster, tmp_path):
    def as_euclid(catalogue, name):
        columns = {"right_ascension": catalogue["ra"], "declination": catalogue["dec"]}
        for key, values in (("e1", -catalogue["e1"]), ("e2", catalogue["e2"])):
            columns[f"she_lensmc_{key}_corrected"] = values
        return "subtract", saved(Table(columns), tmp_path / name), "-o", tmp_path / name[0]

    darkworlds(*as_euclid(cluster, "strong.fits"))
    command = as_euclid(field({PLACE: 1e14}), "faint.fits")
    assert "--flip-e1 is what the layout expects" in refused(*command)
    assert "too faint to confirm" in darkworlds(*command, "--flip-e1").stderr


def test_a_confirmed_layout_vouches_only_for_its_own_signs(tmp_path):
    faint = field({PLACE: 1e14})
    faint.rename_columns(["e1", "e2"], ["bias_corrected_e1", "bias_corrected_e2"])
    command = "subtract", saved(faint, tmp_path / "kv.fits"), "-o", tmp_path / "run", "--overwrite"
    assert "too faint" not in darkworlds(*command, "--no-flip-e2").stderr
    assert "too faint" in darkworlds(*command, "--flip-e2").stderr


def test_a_sparse_field_in_hours_is_told_by_its_halo_or_by_its_targets(tmp_path):
    sparse = field({PLACE: 2e15}, 4, 1500, 1500.0, noise=0.1)
    sparse = sparse[abs(sparse["dec"]) < 0.1]
    targets = listing(tmp_path / "t.csv", ("a", PLACE))
    in_degrees, run = saved(sparse, tmp_path / "right/a.fits"), ("-o", tmp_path / "run")
    sparse["ra"] /= 15
    path = saved(sparse, tmp_path / "a.fits")
    assert "halos show far better with RA in hours. Use --units hours" in refused(
        *INFER, path, *run
    )
    assert "would if its RA is in hours. Use --units hours" in refused(*INFER, path, *targets, *run)
    darkworlds(*INFER, path, *targets, *run, "--units", "hours")
    halo = table(tmp_path / "run", "halos").iloc[0]
    assert abs(halo.m200 - 2e15) < halo.m200_high - halo.m200_low < 2e15
    (tmp_path / "t.csv").write_text("ra,dec,z\n10,0,0.3")
    assert "theirs is in hours" in refused(*INFER, in_degrees, *targets, "-o", tmp_path / "other")
