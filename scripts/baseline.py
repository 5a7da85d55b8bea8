"""The speed baseline: the winner's model as a competent user would write it on stock emcee.

The stretch move, 32 walkers, 2,000 steps, a vectorised float64 likelihood, the main halo started
at the matched filter's peak, and joblib over skies. It shares no code with darkworlds.

Usage: python scripts/baseline.py SKY_FOLDER COUNTS.csv DRAWS.npz [MOST_SKIES]
"""

import sys
from pathlib import Path

import emcee
import joblib
import numpy as np
import pandas as pd

SIDE, VARIANCE = 4200.0, 0.05
WALKERS, STEPS = 32, 2000
MAIN_MASSES, MAIN_CORE = (40.0, 180.0), 240.0
FAINT_MASS, FAINT_CORE = 20.0, 70.0


def log_posterior(theta, x, y, e1, e2):
    """theta is [walker, (ln main mass, x1, y1, x2, y2, ...)]."""
    low, high = np.log(MAIN_MASSES)
    inside = (theta[:, 0] > low) & (theta[:, 0] < high)
    inside &= ((theta[:, 1:] > 0) & (theta[:, 1:] < SIDE)).all(axis=1)
    theta, values = theta[inside], np.full(len(inside), -np.inf)
    r1, r2 = e1, e2
    for at in range(1, theta.shape[1], 2):
        mass, core = (np.exp(theta[:, :1]), MAIN_CORE) if at == 1 else (FAINT_MASS, FAINT_CORE)
        dx, dy = x - theta[:, at, None], y - theta[:, at + 1, None]
        dx2, dy2 = dx * dx, dy * dy
        squared = dx2 + dy2
        pull = mass / (np.maximum(np.sqrt(squared), core) * squared)
        r1, r2 = r1 + pull * (dx2 - dy2), r2 + pull * 2 * dx * dy
    values[inside] = -(r1 * r1 + r2 * r2).sum(axis=1) / (2 * VARIANCE)
    return values


def filter_peak(x, y, e1, e2):
    centres = np.arange(50, SIDE, 100)
    grid = (centres + 1j * centres[:, None]).ravel()
    dx, dy = x - grid.real[:, None], y - grid.imag[:, None]
    squared = dx * dx + dy * dy + 1e-9
    tangential = -(e1 * (dx * dx - dy * dy) + e2 * 2 * dx * dy) / squared
    weights = 1 / np.sqrt(squared + 200**2)
    return grid[((weights * tangential).sum(1) / np.sqrt((weights**2).sum(1))).argmax()]


def solve(path, halos, seed):
    galaxies = tuple(np.ascontiguousarray(pd.read_csv(path)[["x", "y", "e1", "e2"]].to_numpy().T))
    random, peak = np.random.RandomState(seed), filter_peak(*galaxies)
    start = random.uniform(0, SIDE, (WALKERS, 1 + 2 * halos))
    start[:, 0] = random.uniform(*np.log(MAIN_MASSES), WALKERS)
    start[:, 1:3] = np.clip(random.normal([peak.real, peak.imag], 20, (WALKERS, 2)), 1, SIDE - 1)
    sampler = emcee.EnsembleSampler(*start.shape, log_posterior, args=galaxies, vectorize=True)
    sampler.run_mcmc(emcee.State(start, random_state=random.get_state()), STEPS)
    draws = sampler.get_chain(discard=STEPS // 2, thin=20, flat=True)
    return draws[:, 1::2] + 1j * draws[:, 2::2]


def main(folder, counts_file, output, most=None):
    counts = pd.read_csv(counts_file).iloc[: most and int(most), :2].to_numpy()
    paths = {path.stem.split("_")[-1]: path for path in Path(folder).glob("*.csv")}
    draws = joblib.Parallel(-1)(
        joblib.delayed(solve)(paths[sky], halos, seed) for seed, (sky, halos) in enumerate(counts)
    )
    np.savez(output, **dict(zip(counts[:, 0], draws, strict=True)))


if __name__ == "__main__":
    main(*sys.argv[1:])
