"""What several test files share."""

import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
from click.testing import CliRunner

from darkworlds_cli import cli
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.lens_field import LensField
from darkworlds_cli.lensing.profiles import PROFILES, load_profile
from darkworlds_cli.lensing.simulator import simulate
from darkworlds_cli.settings.models import load_model
from darkworlds_cli.sky import Footprint, Sky

PHYSICAL = load_model("bayesian", "bayesian")


def darkworlds(*arguments, status=0):
    """Run a command in this process, with one job by default. A `status` of None allows any."""
    arguments = [str(argument) for argument in arguments]
    if arguments[0] in ("infer", "subtract", "run", "evaluate", "train") and "-j" not in arguments:
        arguments += ["-j", "1"]
    result = CliRunner().invoke(cli.darkworlds, arguments, catch_exceptions=False)
    assert status in (None, result.exit_code), result.output
    return result


def refused(*arguments):
    """The message of a command that must end with bad usage."""
    return darkworlds(*arguments, status=2).stderr


def refused_unchanged(folder, *arguments):
    """The same, for a command that must also leave every file in the folder as it is."""
    before = snapshot(folder)
    message = refused(*arguments)
    assert snapshot(folder) == before
    return message


def launch(*arguments, **options):
    """Start a command as a process of its own."""
    command = [sys.executable, "-m", "darkworlds_cli", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A suite that was started in the background has SIGINT ignored, which children would inherit.
    options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    return subprocess.Popen(command, start_new_session=True, **pipes | options)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def table(run, name):
    return pd.read_csv(run / f"{name}.csv", dtype={"sky": str})


def snapshot(folder):
    """Every file's bytes."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def labelled_skies(size, seed, model=PHYSICAL, galaxies=500):
    rng = np.random.default_rng(seed)
    return [simulate(f"Sky{i}", model, 1 + i % 3, galaxies, 4200.0, rng) for i in range(size)]


def sky_at(places, e=None, side=4200.0):
    e = np.zeros(len(places), complex) if e is None else e
    return Sky("Sky", places.real, places.imag, e, np.ones(len(places)), Footprint.square(side))


def complex_normal(rng, size):
    return rng.standard_normal(size) + 1j * rng.standard_normal(size)


def complex_uniform(rng, size):
    return rng.random(size) + 1j * rng.random(size)


def lens(profile, position, strength, radius, a=0.0, b=0.0):
    return [position.real, position.imag, strength, radius, a, b, 1.0, PROFILES.index(profile)]


def compiled_field(sky, lenses):
    return LensField.of(sky, Lenses(np.array(lenses)))


def plain_field(sky, lenses):
    """docs/model.md's formulas for κ and γ, in float64."""
    kappa, gamma = np.zeros(len(sky)), 0
    for x, y, strength, radius, a, b, _, index in lenses:
        d = np.array([sky.x - x, sky.y - y])
        v = np.array([[1 - a, -b], [-b, 1 + a]]) @ d
        r = np.sqrt((d * v).sum(0))
        u, v = r / radius, (v[0] + 1j * v[1]) / r
        profile = load_profile(PROFILES[index])
        mean, shear = profile.exact(u)
        if mean.any():
            kappa += strength / radius * (mean - shear * abs(v) ** 2)
        gamma += strength / radius * (-(a + 1j * b) * mean - shear * v**2)
    return kappa, gamma
