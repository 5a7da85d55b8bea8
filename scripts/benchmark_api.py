"""The parts of benchmark.py that import darkworlds, each run as a process of its own."""

import io
import json
import resource
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from darkworlds_cli import api
from darkworlds_cli.competition.score import measure
from darkworlds_cli.geometry.medians import matched_medians
from darkworlds_cli.lensing.profiles import load_profile

TIMES = []


def timed(name, function):
    started = time.perf_counter()
    result = function()
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    TIMES.append((name, time.perf_counter() - started, memory))
    return result


def skies(path, truth_file):
    paths = sorted(Path(path).glob("*.csv")) or [path]
    found = timed("read_sky", lambda: [api.read_sky(path) for path in paths])
    truths, finder = api.read_truth(truth_file), api.Finder()
    truths = [truths[sky.id] for sky in found]
    finder.locate(found[0], 1)  # load the compiled code
    pairs = list(zip(found, truths, strict=True))
    answers = timed("locate", lambda: [finder.locate(sky, len(t.positions)) for sky, t in pairs])
    timed("score", lambda: api.score(answers, truths))
    if len(paths) == 1:
        timed("plot", lambda: api.plot(found[0], answers[0]).savefig(io.BytesIO()))
    return TIMES


def catalogue(path):
    sky = timed("read_sky", lambda: api.read_sky(path))
    answer = timed("locate", lambda: api.Finder("cluster").locate(sky))
    timed("plot", lambda: api.plot(sky, answer).savefig(io.BytesIO()))
    return TIMES


def make(path, size):
    """One cluster in a catalogue of 15 galaxies a square arcminute."""
    rng, side = np.random.default_rng(0), 60 * (int(size) / 15) ** 0.5
    x, y, e1, e2 = (
        *rng.uniform(-side / 2, side / 2, (2, int(size))),
        *rng.normal(0, 0.3, (2, int(size))),
    )
    offsets = x + 1j * y - (200 + 300j)
    mean, shear = (0.2 * part for part in load_profile("nfw").exact(abs(offsets) / 100))
    g = -np.clip(shear / (1 - mean + shear), -1, 1) * offsets / offsets.conj()
    columns = {"ra": 150 - x / 3600, "dec": y / 3600, "e1": e1 + g.real, "e2": e2 + g.imag}
    pd.DataFrame(columns).to_csv(path, index=False)


def baseline(draws_file, truth_file):
    """The baseline's F, given our own plain decision free of charge."""
    draws, truths = np.load(draws_file), api.read_truth(truth_file)
    answers = [matched_medians(draws[sky])[0] for sky in draws]
    return measure(answers, [truths[sky] for sky in draws]).distance.mean()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (skies, catalogue, make, baseline)}
    print(json.dumps(parts[sys.argv[1]](*sys.argv[2:])))
