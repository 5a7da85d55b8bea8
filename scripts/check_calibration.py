"""On 1,200 simulated skies: coverage, counts, and F against the thorough effort's.

Usage: python scripts/check_calibration.py
"""

import json
import tempfile
from pathlib import Path

from darkworlds_cli.jobs.evaluate import Contender, evaluate
from darkworlds_cli.jobs.inputs import find_labelled
from darkworlds_cli.jobs.simulate import Simulation
from darkworlds_cli.settings.config import load_config


def main():
    default = load_config()
    with tempfile.TemporaryDirectory() as folder:
        Simulation(Path(folder), 1200, seed=2000).run()
        labelled = find_labelled([Path(folder)], Path(folder, "Training_halos.csv"), default)
    configs = {"default": default, "thorough": load_config(flags={"bayesian.effort": "thorough"})}
    contenders = [Contender(name, config, labelled, "bayesian") for name, config in configs.items()]
    results = evaluate(contenders, modes=["given"])
    results["results"] += evaluate(contenders[:1], modes=["hidden"])["results"]
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
