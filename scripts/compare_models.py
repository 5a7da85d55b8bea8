"""Try changes to the physical model, by cross-validated log likelihood per sky.

Usage: python scripts/compare_models.py DATA
"""

import copy
import math
import sys
import tempfile
from pathlib import Path

from darkworlds_cli.formats.yaml_files import read_yaml, yaml_text
from darkworlds_cli.jobs.evaluate import Contender, evaluate
from darkworlds_cli.jobs.inputs import find_labelled
from darkworlds_cli.settings.config import load_config
from darkworlds_cli.settings.presets import MODELS

FLOOR = math.pi * math.exp(-9)
ONE_PLANE = {"shapes.spread": 0, "shapes.hole_edge": 1, "shapes.hole_blur": 0.001}
# For each: the starting values that it changes, and whether they are fitted too.
CANDIDATES = {
    "the default": ({}, True),
    "the rough first fit, untrained": (
        ONE_PLANE | {"shapes.outliers": FLOOR, "shapes.leak": FLOOR},
        None,
    ),
    "one source strength": (ONE_PLANE, False),
    "log-uniform faint masses": ({"faint.mass.kind": "log-uniform"}, False),
    "isothermal cores": ({"families.isothermal.radius": 10}, True),
    "elliptical faint halos": ({"faint.ellipticity": 0.06}, True),
    "no outliers in the noise": ({"shapes.outliers": 0}, False),
}


def config_for(changes, fitted, path):
    model = copy.deepcopy(read_yaml(MODELS / "bayesian-start.yaml"))
    for name, value in changes.items():
        *sections, key = name.split(".")
        section = model["values"]
        for part in sections:
            section = section[part]
        section[key] = value
    path.write_text(yaml_text(model))
    fit = [name for name in load_config().bayesian.training.fit if name not in changes]
    training = {"start": str(path), "fit": fit + list(changes) * bool(fitted)}
    if fitted is None:
        training["scheme"] = "none"
    return load_config(
        flags={"bayesian": {"model": str(path), "effort": "quick", "training": training}}
    )


def main(data):
    labelled = find_labelled([data / "Train_Skies"], data / "Training_halos.csv", load_config())
    with tempfile.TemporaryDirectory() as folder:
        contenders = [
            Contender(name, config_for(*candidate, Path(folder, f"{index}.yaml")), labelled)
            for index, (name, candidate) in enumerate(CANDIDATES.items())
        ]
        results = evaluate(contenders, folds=4, modes=["given"])["results"]
    for row in results:
        gain = row["difference"].get("log_likelihood")
        against = f"{gain['value']:+.3f} [{gain['low']:+.3f}, {gain['high']:+.3f}]" if gain else ""
        print(f"{row['config']:32} {row['log_likelihood']['value']:8.3f}  {against}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
