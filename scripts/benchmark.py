"""Time darkworlds against the speed baseline, in one run. Use an otherwise idle machine.

Usage: python scripts/benchmark.py DATA [speed|commands|scale]...

DATA is the competition's folder. Commands are timed as whole processes with a warm compile cache.
Memory is the peak of the largest process. The baseline's time for 2,400 skies is ten times its
time on the first 240 of them, as its skies are independent.
"""

import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

HERE = Path(__file__).parent


def timed(*command, **environment):
    """Seconds, and megabytes."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, command)],
        stdout=subprocess.DEVNULL,
        env=os.environ | environment,
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, command
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def darkworlds(*arguments, **environment):
    quiet = ["-q"] * (arguments[0] not in ("score", "--help"))
    return timed("-m", "darkworlds_cli", *arguments, *quiet, **environment)


def printed(*command):
    return subprocess.check_output([sys.executable, *map(str, command)], text=True)


class Benchmark:
    def __init__(self, kaggle, work):
        self.kaggle, self.work = kaggle, work

    @functools.cache  # noqa: B019
    def simulated(self, skies):
        darkworlds("simulate", "-o", self.work / f"data{skies}", "--skies", skies, "--seed", 2027)
        return self.work / f"data{skies}"

    def solve(self, data, *options, command="infer"):
        """The seconds of solving and of submitting, the peak memory, and the submission's score."""
        run, submission = self.work / "solved", self.work / "submission.csv"
        solving = darkworlds(command, data / "Train_Skies", "-o", run, "--overwrite", *options)
        submitting = darkworlds("submit", run, "-o", submission)
        truth = "--truth", data / "Training_halos.csv"
        score = json.loads(printed("-m", "darkworlds_cli", "score", submission, *truth, "--json"))
        return {
            "seconds": solving[0] + submitting[0],
            "solving": solving[0],
            "MB": max(solving[1], submitting[1]),
            "F": score["F"],
            "score": score["score"],
        }

    def speed(self):
        """Accuracy against time: the baseline once, and the median of three of each of ours."""
        one = self.kaggle / "Train_Skies/Training_Sky1.csv", "-o", self.work / "one", "--overwrite"
        cold = darkworlds("infer", *one, NUMBA_CACHE_DIR=str(self.work / "cold"))
        darkworlds("infer", *one)
        darkworlds("subtract", *one)
        yield {"skies": 1, "method": "first run, with compiling", "seconds": cold[0], "MB": cold[1]}
        for skies, data in ((240, self.kaggle), (2400, self.simulated(2400))):
            truth, draws = data / "Training_halos.csv", self.work / "baseline.npz"
            seconds, memory = timed(HERE / "baseline.py", data / "Train_Skies", truth, draws, 240)
            baseline = seconds * skies / 240
            row = {"skies": skies, "method": "baseline", "seconds": baseline, "MB": memory}
            if skies == 240:
                row["F"] = float(printed(HERE / "benchmark_api.py", "baseline", draws, truth))
            yield row | {"ratio": 1}
            efforts = ["quick", "standard"] + ["thorough"] * (skies == 240)
            cases = {effort: (("--effort", effort), "infer") for effort in efforts}
            cases["subtraction"] = (), "subtract"
            if skies == 240:
                cases["standard, one job"] = ("-j", 1), "infer"
                yield from self._whole_runs(data, baseline)
            tries = {name: [] for name in cases}
            for name, (options, command) in [*cases.items()] * 3:  # in turn, as machines drift
                tries[name].append(self.solve(data, *options, command=command))
            for name, rows in tries.items():
                row = {"skies": skies, "method": name} | dict(pd.DataFrame(rows).median())
                yield row | {"ratio": baseline / row["seconds"]}

    def _whole_runs(self, data, baseline):
        """Training takes longer with some seeds, so each is the median of five."""
        tries = {"run, with an empty cache": [], "run": []}
        for seed in range(1, 6):
            command = "run", data, "-o", self.work / "all", "--overwrite", "--seed", seed
            for rows in tries.values():
                rows.append(darkworlds(*command, NUMBA_CACHE_DIR=str(self.work / f"cache{seed}")))
        for name, rows in tries.items():
            seconds, memory = pd.DataFrame(rows).median()
            row = {"skies": 360, "method": name, "seconds": seconds, "MB": memory}
            yield row | {"ratio": baseline / seconds}

    def commands(self):
        """Every command and API call, on each size of input."""
        work, sky = self.work, self.kaggle / "Train_Skies/Training_Sky201.csv"
        yield {
            "input": "none",
            "call": "--help",
            "seconds": min(darkworlds("--help")[0] for _ in range(5)),
        }
        inputs = {
            "1 sky": (sky, self.kaggle),
            "240 skies": (self.kaggle / "Train_Skies", self.kaggle),
        }
        inputs["2,400 skies"] = self.simulated(2400) / "Train_Skies", self.simulated(2400)
        for size, (name, (skies, data)) in zip((1, 240, 2400), inputs.items(), strict=True):
            truth, run = ("--truth", data / "Training_halos.csv"), work / f"run{size}"
            calls = [
                ("simulate", "--skies", size, "-o", work / "simulated"),
                ("train", skies, *truth, "-o", work / "model.yaml"),
                ("infer", skies, "-o", run),
                ("subtract", skies, "-o", work / f"peeled{size}"),
                ("submit", run, "-o", work / "submission.csv"),
                ("report", run, *truth, "-o", work / "report.html"),
            ]
            if size > 1:
                calls += [
                    ("score", work / "submission.csv", *truth),
                    ("evaluate", skies, *truth, "--only", "given", "--model", "bayesian"),
                    ("run", data, "-o", work / f"all{size}"),
                ]
            yield from self._time_calls(name, calls, ("skies", skies, truth[1], run))
        yield from self._catalogues()
        yield from self._samples()

    def _catalogues(self):
        """Two pointed fields of 30′, with little enough noise to show a halo, and a survey."""
        work = self.work
        for size, degrees in ((18_000, 0.5), (180_000, 0.5), (1_800_000, 5)):
            folder, run = work / f"field{size}", work / f"cluster{size}"
            path, z_lens = folder / "survey.fits", (0.3,) * (degrees < 1)
            options = "--survey", degrees, "--galaxies", size, "--noise", 0.1 if z_lens else 0.26
            infer = "infer", path, "-c", "cluster"
            calls = [
                ("simulate", *options, "-o", folder),
                (*infer, *(("--z-lens", *z_lens) if z_lens else ()), "-o", run),
                (*infer, "--targets", folder / "target.csv", "-o", work / f"target{size}"),
                ("subtract", path, "-o", work / f"peeled{size}"),
                ("report", run, "-o", work / "report.html"),
                ("report", run, "--figure", "map", "-o", work / "map.pdf"),
            ]
            folder.mkdir()
            (folder / "target.csv").write_text("ra,dec,z\n150,2,0.3\n")
            arguments = "catalogue", path, run, *z_lens
            yield from self._time_calls(f"{size:,} galaxies", calls, arguments)

    def _samples(self):
        """The heaviest halos of the survey above, as targets."""
        survey = self.work / "field1800000/survey.fits"
        halos = pd.read_csv(survey.with_name("survey_halos.csv"))
        for size in (10, 400):
            targets, run, stack = (self.work / f"{name}{size}" for name in ("list", "sample", "s"))
            halos[["ra", "dec", "z", "richness"]][:size].to_csv(targets, index=False)
            calls = [
                ("infer", survey, "--targets", targets, "-o", run),
                ("stack", run, "--by", "richness", "-o", stack),
                ("report", run, "-o", self.work / "report.html"),
                ("report", run, "--figure", "map", "-o", self.work / "map.pdf"),
            ]
            yield from self._time_calls(f"{size} targets", calls, ("sample", survey, targets, run))

    def _time_calls(self, name, calls, api_arguments):
        for call in calls:
            seconds, memory = darkworlds(*call)
            label = " ".join([call[0], *(o for o in ("--targets", "--figure") if o in call)])
            yield {"input": name, "call": label, "seconds": seconds, "MB": memory}
        for call, seconds, memory in json.loads(printed(HERE / "benchmark_api.py", *api_arguments)):
            yield {"input": name, "call": f"api: {call}", "seconds": seconds, "MB": memory}

    def scale(self):
        """That time and memory stay flat for each sky."""
        for skies in (1000, 5000):
            data, run, page = (
                self.simulated(skies),
                self.work / f"scale{skies}",
                self.work / "r.html",
            )
            first, again = (darkworlds("infer", data, "-o", run) for _ in range(2))
            yield {
                "skies": skies,
                "ms a sky": 1000 * first[0] / skies,
                "infer MB": first[1],
                "again s": again[0],
                "submit MB": darkworlds("submit", run, "-o", self.work / "submission.csv")[1],
                "kB a sky": sum(path.stat().st_size for path in run.rglob("*")) / 1000 / skies,
                "report s": darkworlds("report", run, "-o", page)[0],
                "report MB": page.stat().st_size / 1e6,
            }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(Path(sys.argv[1]), Path(folder))
        for part in sys.argv[2:] or ("speed", "commands", "scale"):
            rows = pd.DataFrame(getattr(benchmark, part)())
            print(f"\n{part}\n{rows.round(3).to_string(index=False, na_rep='')}", flush=True)
