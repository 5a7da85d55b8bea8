"""What several test files share."""

import subprocess
import sys
import time

import numpy as np
import pandas as pd
from click.testing import CliRunner

from darkworlds_cli import cli
from darkworlds_cli.lensing.simulator import simulate
from darkworlds_cli.models import load_model
from darkworlds_cli.sky import Footprint, Sky

PHYSICAL = load_model("bayesian", "bayesian")


def darkworlds(*arguments, status=0):
    """Run a command in this process, with one job unless it says otherwise."""
    arguments = [str(argument) for argument in arguments]
    if arguments[0] in ("infer", "subtract", "run", "evaluate") and "-j" not in arguments:
        arguments += ["-j", "1"]
    result = CliRunner().invoke(cli.darkworlds, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def refused(*arguments):
    """The message of a command that must end with bad usage."""
    return darkworlds(*arguments, status=2).stderr


def launch(*arguments, **options):
    """Start a command as a process of its own."""
    command = [sys.executable, "-m", "darkworlds_cli", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, start_new_session=True, **pipes, **options)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def table(run, name):
    return pd.read_csv(run / f"{name}.csv", dtype={"sky": str})


def snapshot(folder):
    """Every file's bytes."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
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
