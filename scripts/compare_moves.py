"""On simulated one-halo skies: emcee's own moves against ours, in Monte Carlo standard errors.

Usage: python scripts/compare_moves.py
"""

import joblib
import numpy as np
import pandas as pd

from darkworlds_cli import api
from darkworlds_cli.lensing.simulator import simulate
from darkworlds_cli.methods.bayesian.diagnostics import effective_size
from darkworlds_cli.settings.models import load_model

SKIES, QUANTITIES = 40, ("x", "y", "strength")


def moments(sky, moves):
    """Each quantity's mean and variance, their errors, and whether the draws have one mode."""
    steps = 3000 if moves == "compiled" else 200  # theirs have five times the walkers, and are slow
    sampler = {"moves": moves, "steps": steps, "max_steps": steps, "kept_draws": 100_000}
    answer = api.Finder(bayesian={"sampler": sampler}).locate(sky, 1)
    values = np.concatenate([getattr(answer.draws, name) for name in QUANTITIES], 2, dtype=float)
    values = np.concatenate([values, (values - values.mean((0, 1))) ** 2], axis=2)
    errors = values.std((0, 1)) / np.sqrt(effective_size(values))
    farthest = np.abs(answer.draws.positions - answer.positions[0]).max()
    return values.mean((0, 1)), errors, farthest < 8 * answer.halos[0].r68


def differences(seed):
    model, rng = load_model("bayesian", "bayesian"), np.random.default_rng([40, seed])
    sky, _ = simulate(f"Sky{seed}", model, 1, 500, 4200.0, rng)
    ours, our_errors, has_one_mode = moments(sky, "compiled")
    rows = []
    for moves in ("stretch", "de") if has_one_mode else ():
        theirs, their_errors, _ = moments(sky, moves)
        scaled = (theirs - ours) / np.hypot(our_errors, their_errors)
        rows += [
            {"moves": moves, "of": of, "sky": seed, "z": z}
            for of, z in zip(["means"] * 3 + ["variances"] * 3, scaled, strict=True)
        ]
    return rows


if __name__ == "__main__":
    found = joblib.Parallel(-1)(joblib.delayed(differences)(seed) for seed in range(SKIES))
    table = pd.DataFrame([row for rows in found for row in rows]).groupby(["moves", "of"])
    columns = {"skies": table.sky.nunique(), "mean": table.z.mean(), "sd": table.z.std()}
    print(pd.DataFrame(columns | {"worst": table.z.agg(lambda z: z.abs().max())}).round(2))
