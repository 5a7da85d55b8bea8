"""Weigh the cluster in every file of layouts.py, and compare each mass with plain.fits's.

python scripts/check_layouts.py [M200 [SEED]]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import layouts
import pandas as pd


def mass(path, *options):
    """M200, or the message with which the command stops."""
    run = path.parent / "runs" / path.name
    centre = "--centre", "{},{}".format(*layouts.HALO), "--z-lens", layouts.Z_LENS
    arguments = "infer", path, "-c", "cluster", *centre, *options, "-j", 1, "-q", "-o", run
    command = [sys.executable, "-m", "darkworlds_cli", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.stderr.strip() if done.returncode else pd.read_csv(run / "halos.csv").m200[0]


def main(folder):
    layouts.write(
        folder, *(kind(text) for kind, text in zip((float, int), sys.argv[1:], strict=False))
    )
    right = mass(folder / "plain.fits")
    print(f"plain.fits: {right:.3g}")
    for path in sorted(folder.glob("*.*")):
        if path.stem not in ("plain", "nz"):
            options = ("--z-source", folder / "nz.fits") if path.stem in layouts.BINNED else ()
            found = mass(path, *options)
            print(f"{path.name}: {found if isinstance(found, str) else f'{found / right:.3f}'}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
