"""On 2,000 simulated skies: coverage, counts, and F against a run 20 times as long.

Usage: python scripts/check_calibration.py
"""

import json
import tempfile
from pathlib import Path

from darkworlds_cli.config import load_config
from darkworlds_cli.jobs.evaluate import Entry, evaluate
from darkworlds_cli.jobs.inputs import find_labelled
from darkworlds_cli.jobs.simulate import Simulation


def main():
    default = load_config()
    with tempfile.TemporaryDirectory() as folder:
        Simulation(Path(folder), 2000, seed=2000).run()
        labelled = find_labelled([Path(folder)], Path(folder, "Training_halos.csv"), default)
    # Default skies average about 20 steps, so this is 20 times their sweeps in every phase.
    sampler = default.bayesian.sampler
    longer = {
        "search_sweeps": 20 * sampler.search_sweeps,
        "warmup_steps": 10 * sampler.warmup_steps,
    }
    longer |= {"sweeps": 2 * sampler.sweeps, "steps": 200, "max_steps": 200}
    configs = {"default": default, "20 times": load_config(flags={"bayesian.sampler": longer})}
    entries = [Entry(name, config, labelled, "bayesian") for name, config in configs.items()]
    results = evaluate(entries, modes=["given"])
    results["results"] += evaluate(entries[:1], modes=["hidden"])["results"]
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
