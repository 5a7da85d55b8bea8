"""Solve a folder that mocks.py made, and set the answers against its truth.

Usage: python scripts/check_masses.py MOCK targets|blind [OPTION OF INFER]...

A blind search is given the clusters' redshift. It is judged by the first halo of each field.
"""

import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd


def solve(mock, mode, truth, options):
    """The run's halos and skies, and its CPU seconds."""
    known = ["--targets", mock / "truth.csv"]
    if mode == "blind":
        known = ["--z-lens", truth.z.iloc[0] if len(truth) else 0.3]
    run = mock / mode
    command = "infer", mock / "catalogues", "-c", "cluster", *known, *options, "-o", run
    subprocess.run(
        [sys.executable, "-m", "darkworlds_cli", *map(str, command), "--overwrite", "-q"]
    )
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    tables = (pd.read_csv(run / f"{name}.csv") for name in ("halos", "skies"))
    return *tables, usage.ru_utime + usage.ru_stime


def against_truth(halos, truth):
    first = halos[halos.halo == 1].merge(truth, on="sky", suffixes=("", "_true"))
    ratio = first.m200 / first.m200_true
    east = (first.ra - first.ra_true + 180) % 360 - 180
    offset = 3600 * np.hypot(east * np.cos(np.radians(first.dec)), first.dec - first.dec_true)
    return {
        "median M200 / truth": ratio.median(),
        "scatter of ln M200": np.log(ratio).std(),
        "68% interval holds": first.m200_true.between(first.m200_low, first.m200_high).mean(),
        "95% upper limit holds": (first.m200_true < first.m200_upper95).mean(),
        "c200's interval holds": first.c200_true.between(first.c200_low, first.c200_high).mean(),
        "r68 holds": (offset < first.r68).mean(),
    }


if __name__ == "__main__":
    mock, mode, *options = sys.argv[1:]
    truth = pd.read_csv(Path(mock, "truth.csv"))
    halos, skies, seconds = solve(Path(mock), mode, truth, options)
    figures = {"fields": len(skies), "failed": (skies.status == "failed").sum()}
    figures |= {"converged": (skies.status == "ok").mean(), "median steps": skies.steps.median()}
    figures["warned"] = skies.warnings.notna().mean() if "warnings" in skies else 0
    figures |= {"no halo": (skies.halos == 0).mean(), "one halo": (skies.halos == 1).mean()}
    if len(truth):
        figures |= against_truth(halos, truth)
    figures["CPU s a field"] = seconds / len(skies)
    print(mock, mode, *options, "\n  ", ", ".join(f"{k} {v:.3g}" for k, v in figures.items()))
