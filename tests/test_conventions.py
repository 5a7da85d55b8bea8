"""Shapes on the wrong axes stop a command, with advice that works as it is given."""

import re

import numpy as np
import pytest
from clusters import field, nfw_field, position_of, saved, shapes, with_shapes
from msgspec.structs import replace
from support import complex_uniform, darkworlds, refused, table

from darkworlds_cli import api
from darkworlds_cli.errors import SettingError
from darkworlds_cli.lensing.conventions import check_convention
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


def verdict(sky, **changes):
    """True if it confirms the axes, False if it cannot say, and None if it refutes them."""
    try:
        return check_convention("sky", sky, replace(load_config().input, **changes))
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
    assert verdict(strong, check_signs=False) is False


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
