"""The parts of benchmark.py that import darkworlds, each run as a process of its own."""

import io
import json
import resource
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from astropy.table import Table

from darkworlds_cli import api
from darkworlds_cli.competition.score import measure
from darkworlds_cli.geometry.medians import matched_medians

TIMES = []


def timed(name, function):
    started = time.perf_counter()
    result = function()
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    TIMES.append((name, time.perf_counter() - started, memory))
    return result


def skies(path, truth_file, run):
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
        timed("log_posterior", lambda: finder.log_posterior(found[0], 1))
        timed("draw_table", lambda: api.draw_table(answers[0]))
    else:
        counts = [len(truth.positions) for truth in truths]
        timed("locate_all", lambda: finder.locate_all(found, counts))
        timed("train", lambda: finder.train(found, truths))
    timed("open_run", lambda: api.open_run(run).answer(found[0].id))
    return TIMES


def catalogue(path, run, z_lens=None):
    """With `z_lens` it is searched as a pointed field, and without as a survey."""
    finder, table = api.Finder("cluster", z_lens=z_lens and float(z_lens)), Table.read(path)
    small = api.read_sky(table[:3000])
    api.plot(small, finder.locate(small, 1)).savefig(io.BytesIO())  # load the code
    timed("read_sky", lambda: api.read_sky(path))
    sky = timed("read_sky, a Table", lambda: api.read_sky(table))
    answer = timed("locate", lambda: finder.locate(sky))
    timed("plot", lambda: api.plot(sky, answer).savefig(io.BytesIO()))
    if z_lens:
        place = answer.halos[0].row["ra"], answer.halos[0].row["dec"]
        timed("log_posterior", lambda: finder.log_posterior(sky, centre=place))
        timed("draw_table", lambda: api.draw_table(answer))
    timed("open_run", lambda: api.open_run(run).answer(Path(path).stem))
    return TIMES


def sample(path, targets, run):
    finder, sky = api.Finder("cluster"), api.read_sky(path)
    answer = timed("locate", lambda: finder.locate(sky, targets=targets))
    timed("stack", lambda: finder.stack(answer, by="richness"))
    timed("plot", lambda: api.plot(sky, answer, figure="map").savefig(io.BytesIO()))
    timed("open_run and stack", lambda: api.open_run(run).stack())
    return TIMES


def baseline(draws_file, truth_file):
    """The baseline's F, given our own plain decision free of charge."""
    draws, truths = np.load(draws_file), api.read_truth(truth_file)
    answers = [matched_medians(draws[sky])[0] for sky in draws]
    return measure(answers, [truths[sky] for sky in draws]).distance.mean()


if __name__ == "__main__":
    warnings.simplefilter("ignore", api.DarkWorldsWarning)
    parts = {part.__name__: part for part in (skies, catalogue, sample, baseline)}
    print(json.dumps(parts[sys.argv[1]](*sys.argv[2:])))
