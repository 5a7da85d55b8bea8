"""The default model on skies unlike the competition's: coverage, and counting.

The skies come from the code below, which shares nothing with darkworlds' simulator. Each source
feels the lens with a strength of its own, and is hidden if that puts it inside a critical curve.

Usage: python scripts/check_other_skies.py [SEED [CASE]...]
"""

import sys
import warnings

import joblib
import numpy as np
import pandas as pd

from darkworlds_cli import api
from darkworlds_cli.competition.score import coverage
from darkworlds_cli.errors import InputError
from darkworlds_cli.sky import Footprint, Sky, Truth

SIDE = 4200.0
# Each case: how many skies, their counts in turn, and how they differ from the competition's.
CASES = {
    "noise 0.15": (402, (1, 2, 3), {"noise": 0.15}),
    "noise 0.25": (402, (1, 2, 3), {"noise": 0.25}),
    "noise 0.35": (402, (1, 2, 3), {"noise": 0.35}),
    "equal masses": (300, (1, 2, 3), {"equal": (0.13, 1.1)}),
    "15,000 galaxies": (201, (1, 2, 3), {"galaxies": 15_000}),
    "two strong halos": (100, (2,), {"equal": (0.5, 1.1)}),
    "blank": (200, (0,), {}),
    "blank, noise 0.35": (200, (0,), {"noise": 0.35}),
}


def isothermal(r, mass):
    """The mean convergence inside r, and the tangential shear."""
    mean = 262 * mass**0.686 / r
    return mean, mean / 2


def nfw(r, mass):
    scale = 1480 * mass**0.395
    x, kappa_s = r / scale, 201 * mass**0.657 / scale
    f = np.abs(np.arccos(1 / x + 0j) / np.sqrt(x**2 - 1 + 0j))
    mean = 4 * kappa_s * (np.log(x / 2) + f) / x**2
    return mean, mean - 2 * kappa_s * (1 - f) / (x**2 - 1)


def make_sky(count, rng, noise=0.212, equal=None, galaxies=None):
    masses = np.append(rng.uniform(0.13, 1.1), rng.uniform(0.01, 0.109, 2))[:count]
    if equal:
        masses[:] = rng.uniform(*equal)
    size, profile = galaxies or rng.integers(300, 741), (isothermal, nfw)[rng.integers(2)]
    halos, places = (SIDE * rng.random((n, 2)) @ [1, 1j] for n in (count, 2 * size))
    kappa, gamma = np.zeros(len(places)), np.zeros(len(places), complex)
    for centre, mass in zip(halos, masses, strict=True):
        offsets = places - centre
        ellipticity = 0.065 * complex(*rng.standard_normal(2)) if mass >= 0.13 else 0
        gradient = offsets - ellipticity * offsets.conj()
        r = np.sqrt((gradient * offsets.conj()).real)
        (mean, shear), v = profile(r, mass), gradient / r
        kappa, gamma = kappa + mean - shear * abs(v) ** 2, gamma - ellipticity * mean - shear * v**2
    strength = 1 + 0.22 * rng.standard_normal(len(places))
    kappa, gamma = strength * kappa, strength * gamma
    source, g = noise * rng.standard_normal((len(places), 2)) @ [1, 1j], gamma / (1 - kappa)
    kept = np.flatnonzero((abs(source) < 1) & (kappa + abs(gamma) < 1))[:size]
    e, places = ((source + g) / (1 + g.conj() * source))[kept], places[kept]
    sky = Sky("Sky", places.real, places.imag, e, np.ones(len(e)), Footprint.square(SIDE))
    return sky, Truth(halos, np.average(halos, weights=masses) if count else 0j)


def solve(seed, count, changes):
    sky, truth = make_sky(count, np.random.default_rng(seed), **changes)
    finder = api.Finder(seed=seed[-1])
    warnings.simplefilter("ignore", api.DarkWorldsWarning)  # the table counts them
    try:
        return finder.locate(sky, count), finder.locate(sky), truth
    except InputError:
        return None


def measure(seed, skies, counts, changes):
    jobs = (
        joblib.delayed(solve)([seed, i], counts[i % len(counts)], changes) for i in range(skies)
    )
    solved = [result for result in joblib.Parallel(-1)(jobs) if result]
    given, hidden, truths = zip(*solved, strict=True)
    true_counts = [len(truth.positions) for truth in truths]
    row = {"halos": sum(true_counts), "stopped": skies - len(solved)}
    if row["halos"]:
        held = coverage(given, truths)
        for radius in ("r68", "r95"):
            row[radius] = np.concatenate([v[0] for k, v in held.items() if radius in k]).mean()
    stated = [a.count_probabilities[n] for a, n in zip(hidden, true_counts, strict=True)]
    return row | {
        "log loss": -np.mean(np.log(stated)),
        "count accuracy": np.mean(np.equal([len(a.halos) for a in hidden], true_counts)),
        "ok, given": np.mean([answer.converged for answer in given]),
        "ok, hidden": np.mean([answer.converged for answer in hidden]),
    }


if __name__ == "__main__":
    seed, names = int(sys.argv[1]) if sys.argv[1:] else 2027, sys.argv[2:] or CASES
    rows = {name: measure(seed + list(CASES).index(name), *CASES[name]) for name in names}
    print(pd.DataFrame(rows).T.round(3).to_string())
