"""Measure the cluster preset on the catalogues of mocks.py and messy.py, whose truth is known.

    python scripts/check_masses.py FOLDER [CHECK]... [--seed N]
    python scripts/check_masses.py MOCK targets|blind [OPTION OF INFER]...

The checks are typical, messy, mergers, coverage, deep, pairs, blanks and speed. The first form
makes its mocks in FOLDER, and uses them again on a later run. It needs the packages that mocks.py
and profile_fit.py name, here or in the interpreter given as --python. The second solves one folder
of mocks. A blind search is given the clusters' redshift, and its mass is that of each field's first
halo.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

SCRIPTS = Path(__file__).parent
DEEP = "--degrees 0.15 --density 150"
# Each mock's number of fields, and its arguments. Its place here is added to the seed.
MOCKS = {
    "messy": (500, "messy"),
    "typical": (200, "cluster"),
    "mergers": (100, "messy --only --mass 1.2e15 --partner 2.5e14 --degrees 0.15 --density 90"),
    "light": (150, "cluster --mass 2e14"),
    "nearby": (150, "cluster --mass 8e14 --z 0.03 --degrees 2"),
    "distant": (150, "cluster --mass 1e15 --z 0.7"),
    "group": (150, "cluster --mass 1e14"),
    "round": (20, f"cluster {DEEP} --mass 1.2e15"),
    "elliptical": (20, f"cluster {DEEP} --mass 1.2e15 --axis-ratio 0.6"),
    "pairs": (20, f"cluster {DEEP} --mass 6e14 --pair 60"),
    "blank": (100, "blank"),
    "dense": (10, "cluster --density 200"),
}


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def solve(mock, mode, *options):
    """The run's halos and skies, the truth, and the whole command's CPU seconds."""
    truth, run = pd.read_csv(mock / "truth.csv"), mock / mode
    listed = mock / "targets.csv"  # messy.py's centres, some of them wrong
    known = ["--targets", listed if listed.exists() else mock / "truth.csv"]
    if mode == "blind":
        known = ["--z-lens", truth.z.iloc[0] if len(truth) else 0.3]
    command = "infer", mock / "catalogues", "-c", "cluster", *known, *options, "-o", run
    began = children_seconds()
    done = subprocess.run(
        [sys.executable, "-m", "darkworlds_cli", *map(str, command), "--overwrite", "-q"],
        capture_output=True,
        text=True,
    )
    if done.returncode not in (0, 1):  # after 1, skies.csv says which fields failed
        sys.exit(done.stderr)
    tables = (pd.read_csv(run / f"{name}.csv") for name in ("halos", "skies"))
    return *tables, truth, children_seconds() - began


def with_truth(halos, truth):
    """A row for each pair of a found halo and a true one, with their offset in arcseconds."""
    pairs = halos.merge(truth.reset_index(names="true_halo"), on="sky", suffixes=("", "_true"))
    east = (pairs.ra - pairs.ra_true + 180) % 360 - 180
    offset = 3600 * np.hypot(east * np.cos(np.radians(pairs.dec)), pairs.dec - pairs.dec_true)
    return pairs.assign(offset=offset)


def of_the_masses(halos, truth):
    first = with_truth(halos, truth)
    ratio = first.m200 / first.m200_true
    return {
        "median M200 / truth": ratio.median(),
        "scatter of ln M200": np.log(ratio).std(ddof=0),
        "68% interval holds": first.m200_true.between(first.m200_low, first.m200_high).mean(),
        "95% upper limit holds": (first.m200_true < first.m200_upper95).mean(),
        "c200's interval holds": first.c200_true.between(first.c200_low, first.c200_high).mean(),
        "r68 holds": (first.offset < first.r68).mean(),
    }


def of_the_centres(halos, truth):
    """Of the listed centres that are right, and of those that are wrong, how many are doubted."""
    listed = halos.assign(ra=halos.given_ra, dec=halos.given_dec)
    offset, stated = with_truth(listed, truth).offset, halos.p_wrong_centre
    groups = {"right": offset < 1, "wrong": offset >= 1, "wrong by over 60″": offset > 60}
    figures = {
        "mean p_wrong_centre": stated.mean(),
        "wrong if doubted": (offset >= 1)[stated > 0.5].mean(),
    }
    for name, rows in groups.items():
        figures |= {name: rows.sum(), f"{name} and doubted": (stated[rows] > 0.5).sum()}
    return figures


def of_the_pairs(halos, truth):
    """A pair is told apart if each cluster has a halo within 20″, a third of their separation."""
    near = with_truth(halos, truth).query("offset < 20")
    told_apart = (near.groupby("sky").true_halo.nunique() == 2).sum() / truth.sky.nunique()
    return {"told apart": told_apart, "median M200 / truth": (near.m200 / near.m200_true).median()}


def report(mock, mode, *options):
    halos, skies, truth, _ = solve(mock, mode, *options)
    reasons = skies.reason.map(str) if "reason" in skies else pd.Series([""])
    figures = {
        "fields": len(skies),
        "failed": (skies.status == "failed").sum(),
        "stopped by the convention check": reasons.str.contains("--no-sign-check").sum(),
        "converged": (skies.status == "ok").mean(),
        "warned": skies.warnings.notna().mean() if "warnings" in skies else 0,
    }
    if mode == "blind":
        counts = {"no halo": 0, "one halo": 1, "two halos": 2}
        figures |= {name: (skies.halos == count).mean() for name, count in counts.items()}
    lines = [figures]
    if mode == "targets":  # halos.csv has a field's targets in the list's order
        for number, true in truth.groupby(truth.groupby("sky").cumcount() + 1):
            lines.append(of_the_masses(halos[halos.halo == number], true))
        if (mock / "targets.csv").exists() and truth.sky.is_unique:
            lines.append(of_the_centres(halos, truth))
    elif len(truth) and len(halos):
        is_lone = truth.sky.is_unique
        lines.append(
            of_the_masses(halos[halos.halo == 1], truth) if is_lone else of_the_pairs(halos, truth)
        )
    print(mock.name, mode, *options)
    for line in lines:
        print("  ", ", ".join(f"{name} {value:.3g}" for name, value in line.items()), flush=True)


def seconds_to_locate(mock, is_target, fields):
    """The mean CPU time for a field that has been read, once the code is loaded."""
    from darkworlds_cli import api

    finder, seconds = api.Finder("cluster", cosmology={"z_lens": 0.3}), []
    for row in pd.read_csv(mock / "truth.csv")[:fields].itertuples():
        sky = finder.read_sky(mock / f"catalogues/{row.sky}.fits")
        centre = (row.ra, row.dec) if is_target else None
        if not seconds:
            finder.locate(sky, centre=centre)
        began = time.process_time()
        finder.locate(sky, centre=centre)
        seconds.append(time.process_time() - began)
    return np.mean(seconds)


class Checks:
    def __init__(self, options):
        self.options, self.jobs = options, ("-j", options.jobs) if options.jobs else ()

    def script(self, name, *arguments):
        command = [self.options.python, SCRIPTS / name, *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def mock(self, name):
        (fields, arguments), seed = MOCKS[name], self.options.seed + list(MOCKS).index(name)
        fields, (kind, *arguments) = min(fields, self.options.most or fields), arguments.split()
        folder = self.options.folder / f"{name}-{fields}-seed{seed}"
        if not (folder / "truth.csv").exists():  # it is written last
            maker = ("messy.py",) if kind == "messy" else ("mocks.py", kind)
            self.script(*maker, folder, *arguments, "--fields", fields, "--seed", seed)
        return folder

    def typical(self):
        for mode in ("targets", "blind"):
            report(self.mock("typical"), mode, *self.jobs)

    def messy(self):
        for redshifts in ((), ("--z-source", 0.755)):
            report(self.mock("messy"), "targets", *redshifts, *self.jobs)

    def mergers(self):
        report(self.mock("mergers"), "targets", *self.jobs)

    def coverage(self):
        for name in ("light", "nearby", "distant", "group"):
            report(self.mock(name), "targets", *self.jobs)

    def deep(self):
        for name in ("round", "elliptical"):
            for redshifts in ((), ("--z-source", 0.755)):
                report(self.mock(name), "blind", *redshifts, *self.jobs)

    def pairs(self):
        report(self.mock("pairs"), "blind", *self.jobs)

    def blanks(self):
        report(self.mock("blank"), "blind", *self.jobs)

    def speed(self):
        """Our time includes starting, reading and writing. profile_fit.py's leaves out imports."""
        mock, dense = self.mock("typical"), self.mock("dense")
        theirs = self.script("profile_fit.py", mock).strip()
        print("profile_fit.py\n  ", theirs, flush=True)
        fields = len(pd.read_csv(dense / "truth.csv"))
        for mode in ("targets", "blind"):
            few, many = (seconds_to_locate(m, mode == "targets", fields) for m in (mock, dense))
            _, skies, _, seconds = solve(mock, mode, "-j", 1)
            each = seconds / len(skies)
            ratio = float(theirs.split()[-4]) / each
            print(
                f"{mode}\n   {each:.3f} CPU s a cluster, {ratio:.1f} times as fast; "
                f"ten times the galaxies take {many / few:.2f} times as long",
                flush=True,
            )


if __name__ == "__main__":
    if sys.argv[2:3] in (["targets"], ["blind"]):
        report(Path(sys.argv[1]), *sys.argv[2:])
        sys.exit()
    names = ["typical", "messy", "mergers", "coverage", "deep", "pairs", "blanks", "speed"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("checks", nargs="*", help="by default, all")
    parser.add_argument("--seed", type=int, default=2301, help="the first of twelve in a row")
    parser.add_argument("--most", type=int, help="fields of each kind, for a quick trial")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--python", default=sys.executable, help="for the mocks and profile_fit.py")
    options = parser.parse_intermixed_args()
    if unknown := set(options.checks) - set(names):
        parser.error(f"there is no check {unknown.pop()}")
    for name in options.checks or names:
        getattr(Checks(options), name)()
