"""Search surveys that mocks.py made, and judge the lists as peaks.py does.

Usage: python scripts/check_survey.py lists|seams|rotated|speed|mosaic MOCK...

lists    true halos among the first 50 and 100, beside aperture mass; and the stated uncertainties
seams    how far the surest halos move when the tiles do
rotated  the surest halos when every shape is turned at random
speed    seconds and peak memory, beside those of peaks.py
mosaic   the same for ten copies of the first field, side by side
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import peaks
from astropy.table import Table
from benchmark import darkworlds, timed

INFER = "infer", "-c", "cluster"


def search(catalogues, *options):
    with tempfile.TemporaryDirectory() as run:
        darkworlds(*INFER, catalogues, *options, "-o", run)
        return pd.read_csv(Path(run, "halos.csv"))


def arcseconds(one, other):
    gaps = peaks.vectors(one.ra, one.dec) - peaks.vectors(other.ra, other.dec)
    return 3600 * np.degrees(np.linalg.norm(gaps, axis=1))


def judged(halos, truth):
    """The first 100, each with whether it is true, and then how it compares with its halo."""
    halos = halos[:100].copy()
    rows = peaks.matches(halos.ra, halos.dec, truth)
    matched = truth.to_pandas().iloc[rows].reset_index(drop=True)
    halos["true"], halos["ratio"] = rows >= 0, halos.m200 / matched.m200
    halos["r68 holds"] = arcseconds(halos, matched) < halos.r68
    halos["mass holds"] = matched.m200.between(halos.m200_low, halos.m200_high)
    return halos


def summarise(halos):
    print(
        "true among the first", {n: int(halos.true[halos.index < n].sum()) for n in (25, 50, 100)}
    )
    thirds = halos.groupby(halos.index * 3 // 100)[["probability", "true"]].mean()
    print("thirds, stated and true:", thirds.round(3).to_numpy().tolist())
    true = halos[halos.true]
    print(true[["r68 holds", "mass holds"]].mean().round(3).to_dict(), end=", ")
    print(f"median M200 / truth {true.ratio.median():.3f}, of {len(true)}")


def lists(mocks):
    truths = [Table.read(mock / "truth.csv") for mock in mocks]
    found = [search(mock / "catalogues") for mock in mocks]
    summarise(pd.concat(map(judged, found, truths)))
    counts = 0
    for mock in mocks:
        lines = subprocess.check_output([sys.executable, peaks.__file__, mock], text=True)
        counts += np.array([line.split()[-3:] for line in lines.splitlines()], int)
    print("aperture mass, the best of nine settings for each:", counts.max(0))


def seams(mocks):
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as config:
        config.write("preset: cluster\nsurvey: {tile: 1.7}\n")
        config.flush()
        for mock in mocks:
            usual, moved = (search(mock / "catalogues", *o) for o in ((), ("-c", config.name)))
            sure = usual[usual.probability > 0.9]
            shifts = [arcseconds(moved, sure[i : i + 1]).min() for i in range(len(sure))]
            print(mock, f"{len(sure)} halos; the largest shift is {max(shifts / sure.r95):.2f} r95")


def rotated(mocks):
    for mock in mocks:
        galaxies = Table.read(mock / "catalogues/field0.fits")
        turns = np.exp(2j * np.pi * np.random.default_rng(0).random(len(galaxies)))
        e = (galaxies["e1"] + 1j * galaxies["e2"]) * turns
        galaxies["e1"], galaxies["e2"] = e.real, e.imag
        with tempfile.TemporaryDirectory() as folder:
            galaxies.write(Path(folder, "rotated.fits"))
            print(mock, "the highest probabilities:", search(folder).probability[:3].tolist())


def speed(mocks):
    rows = []
    with tempfile.TemporaryDirectory() as run:
        for mock in mocks:
            command = mock / "catalogues", "-o", run, "--overwrite"
            rows.append(("peaks.py", *timed(peaks.__file__, mock)))
            rows.append(("subtract", *darkworlds("subtract", *command)))
            rows.append(("infer", *darkworlds(*INFER, *command)))
    print(pd.DataFrame(rows, columns=["", "seconds", "MB"]).groupby("").median().round(1))


def mosaic(mocks):
    galaxies = Table.read(mocks[0] / "catalogues/field0.fits")
    with tempfile.TemporaryDirectory() as folder:
        for copies in (1, 10):
            parts = Path(folder, f"parts{copies}")
            parts.mkdir()
            for copy in range(copies):
                moved = galaxies.copy()
                moved["ra"] = (moved["ra"] + 6.3 * copy) % 360
                moved.write(parts / f"part{copy}.fits")
            seconds, memory = darkworlds(*INFER, parts, "--mosaic", "-o", f"{parts}-run")
            print(f"{copies} files: {seconds / copies:.1f} s for each, {memory:.0f} MB")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (lists, seams, rotated, speed, mosaic)}
    checks[sys.argv[1]](list(map(Path, sys.argv[2:])))
