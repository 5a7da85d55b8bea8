"""Weigh the targets of surveys that mocks.py made, together, and judge them as stack_fit.py does.

Usage: python scripts/check_samples.py CHECK MOCK...

masses    the mean mass of all the targets and of each bin, beside stack_fit.py's; and CPU seconds
coverage  how often the intervals hold, in each quarter of each survey, and in the wholes
relation  the same figures for one folder that has its own targets.csv, as messy.py's has
blank     100 random places
residual  the stack with a constant shear and a gradient added to every shape
peaks     true candidates of a search, weighed at their true redshifts under the mass function
mosaic    all the surveys side by side, as one

Runs are kept in each MOCK, and used again.
"""

import dataclasses
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import peaks as aperture_peaks
import stack_fit
from astropy.table import Table

from darkworlds_cli import api

EDGES = 20, 28, 45
BINS = "--by", "richness", "--bins", ",".join(map(str, EDGES))


def python(*arguments):
    """What it prints, and its CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, *map(str, arguments)]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return printed, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def darkworlds(*arguments):
    return python("-m", "darkworlds_cli", *arguments)[1]


def infer(catalogues, targets, run, *options):
    return darkworlds("infer", catalogues, "--targets", targets, "-o", run, "-j", 1, *options)


def weighed(mock):
    stack_fit.targets(mock)
    infer(mock / "catalogues", mock / "targets.csv", mock / "run")
    return api.open_run(mock / "run")


def judged(whole, binned):
    """From a stack of all, and one by richness: each figure's error, and if its interval holds."""
    halos = binned.table("halos").dropna(subset="m200")
    relation, mean = binned.table("relation").set_index("parameter"), whole.table("sample").iloc[0]
    x = np.log(halos.richness / relation.value["pivot"])
    slope, level = np.polyfit(x, np.log(halos.m200_true), 1)
    truths = {"amplitude": np.exp(level), "slope": slope, "mean": halos.m200_true.mean()}
    relation.loc["mean"] = mean.m200, mean.m200_low, mean.m200_high
    found = {}
    for name, truth in truths.items():
        value, low, high = relation.loc[name]
        found[name] = value - truth if name == "slope" else value / truth
        found[f"{name} holds"] = low < truth < high
    return found


def masses(mocks):
    rows, errors = [], {"stack_fit.py": [], "sample.csv": [], "given the relation": []}
    for mock in mocks:
        printed, theirs = python(stack_fit.__file__, mock)
        ours = infer(mock / "catalogues", mock / "targets.csv", mock / "run", "--overwrite")
        ours += darkworlds("stack", mock / "run", *BINS, "-o", mock / "stack")
        halos, bins = (pd.read_csv(mock / f"stack/{name}.csv") for name in ("halos", "sample"))
        halos, whole = halos.dropna(subset="m200"), pd.read_csv(mock / "run/sample.csv").m200[0]
        means = halos.groupby(np.digitize(halos.richness, EDGES))[["m200", "m200_true"]].mean()
        errors["stack_fit.py"] += map(float, re.findall(r"true mean (\S+)", printed))
        errors["sample.csv"] += [*(bins.m200.to_numpy() / means.m200_true)]
        errors["given the relation"] += [*(means.m200 / means.m200_true)]
        rings = pd.read_csv(mock / "stack/stacked_profile.csv")
        figures = {"mean": whole, "mean of m200": halos.m200_alone.mean()}
        figures = {name: value / halos.m200_true.mean() for name, value in figures.items()}
        cross = np.mean((rings.delta_sigma_cross / rings.delta_sigma_error) ** 2)
        fit = {"chi2": rings.chi2.mean(), "cross's variance": cross}
        rows.append(figures | fit | {"targets": len(halos), "CPU": ours, "stack_fit's": theirs})
    print(pd.concat([each := pd.DataFrame(rows), each.agg(["mean", "sem"])]).round(3).to_string())
    for name, ratios in errors.items():
        error = np.sqrt(np.mean(np.log(ratios) ** 2))
        print(f"{name}: a bin's mean is {np.mean(ratios):.3f} of the truth, error {error:.3f}")


def coverage(mocks):
    finder, rows = api.Finder("cluster", jobs=1), {"wholes": [], "quarters": []}
    for mock in mocks:
        run = weighed(mock)
        rows["wholes"].append(judged(run.stack(), run.stack("richness")))
        halos = run.halos
        is_east = (halos.given_ra + 180) % 360 > np.median((halos.given_ra + 180) % 360)
        for _, part in halos.groupby([is_east, halos.given_dec > halos.given_dec.median()]):
            answers = [
                dataclasses.replace(run.answer("field0", cells["halo"]), listed=(cells,))
                for cells in part.loc[part.m200 > 0, ["halo", "richness", "m200_true"]].to_dict(
                    "records"
                )
            ]
            rows["quarters"].append(
                judged(finder.stack(answers), finder.stack(answers, "richness"))
            )
    for name, found in rows.items():
        print(len(found), name, pd.DataFrame(found).astype(float).mean().round(3).to_dict())


def relation(mocks):
    for mock in mocks:
        targets, truth = (pd.read_csv(mock / f"{name}.csv") for name in ("targets", "truth"))
        targets.assign(m200_true=truth.m200).to_csv(mock / "judged.csv", index=False)
        infer(mock / "catalogues", mock / "judged.csv", mock / "run")
        run = api.open_run(mock / "run")
        print(judged(whole := run.stack(), run.stack("richness")), whole.table("sample").iloc[0])


def blank(mocks):
    for seed, mock in enumerate(mocks):
        places = Table.read(mock / "catalogues/field0.fits")["ra", "dec"].to_pandas()
        redshifts = stack_fit.targets(mock).z.sample(100, random_state=seed).to_numpy()
        places.sample(100, random_state=seed).assign(z=redshifts).to_csv(mock / "random.csv")
        infer(mock / "catalogues", mock / "random.csv", mock / "blank")
        run = api.open_run(mock / "blank")
        mean, ring = run.table("sample").iloc[0], run.table("stacked_profile").iloc[0]
        height = ring.delta_sigma_fit / ring.delta_sigma_fit_error
        print(f"under {mean.m200_upper95:.2g}, at {mean.significance:.1f}σ; the fit {height:+.1f}σ")


def residual(mocks):
    for mock in mocks:
        before, galaxies = weighed(mock), Table.read(mock / "catalogues/field0.fits")
        north = (galaxies["dec"] - galaxies["dec"].mean()) / np.ptp(galaxies["dec"])
        galaxies["e1"] += 0.01 + 0.01 * north
        galaxies["e2"] -= 0.005
        with tempfile.TemporaryDirectory() as folder:
            galaxies.write(file := Path(folder, "field0.fits"))
            infer(file, mock / "targets.csv", Path(folder, "run"))
            runs = before, api.open_run(Path(folder, "run"))
            (old, new), means = ([r.table(t) for r in runs] for t in ("stacked_profile", "sample"))
        shift = ((new.delta_sigma - old.delta_sigma) / old.delta_sigma_error).abs().max()
        print(f"mean mass × {means[1].m200[0] / means[0].m200[0]:.3f}; rings move {shift:.2f}σ")


def peaks(mocks):
    ratios = []
    for mock in mocks:
        darkworlds("infer", mock / "catalogues", "-o", mock / "search", "-j", 1)
        halos, truth = pd.read_csv(mock / "search/halos.csv")[:100], Table.read(mock / "truth.csv")
        rows = aperture_peaks.matches(halos.ra, halos.dec, truth)
        true = truth.to_pandas().iloc[rows[rows >= 0]]
        listed = halos[rows >= 0].assign(z=true.z.to_numpy(), m200_true=true.m200.to_numpy())
        listed.to_csv(mock / "peaks.csv", index=False)
        (mock / "peaks.yaml").write_text("preset: cluster\ntargets: {prior: mass-function}\n")
        infer(mock / "catalogues", mock / "peaks.csv", mock / "peaks", "-c", mock / "peaks.yaml")
        found = pd.read_csv(mock / "peaks/halos.csv")
        holds = found.m200_true.between(found.m200_low, found.m200_high)
        ratios.append(pd.DataFrame({"ratio": found.m200 / found.m200_true, "holds": holds}))
    every = pd.concat(ratios)
    print(f"{len(every)}: median {every.ratio.median():.3f}, 68% holds {every.holds.mean():.2f}")


def mosaic(mocks):
    with tempfile.TemporaryDirectory() as name:
        (parts := Path(name, "parts")).mkdir()
        targets, run = [], Path(name, "run")
        for number, mock in enumerate(mocks):
            galaxies = Table.read(mock / "catalogues/field0.fits")
            targets.append(stack_fit.targets(mock))
            for table in (galaxies, targets[-1]):
                table["ra"] = (table["ra"] + 7 * number) % 360
            galaxies.write(parts / f"part{number}.fits")
        pd.concat(targets).to_csv(listed := Path(name, "targets.csv"), index=False)
        seconds = infer(parts, listed, run, "--mosaic")
        stacking = darkworlds("stack", run, *BINS, "-o", Path(name, "stack"))
        halos, mean = pd.read_csv(run / "halos.csv"), pd.read_csv(run / "sample.csv").iloc[0]
    truth, error = halos.m200_true[halos.m200 > 0].mean(), (mean.m200_high - mean.m200_low) / 2
    print(f"{len(halos)} targets: CPU s {seconds:.0f} to infer, {stacking:.1f} to stack")
    print(f"mean mass / truth {mean.m200 / truth:.3f} ± {error / truth:.3f}")


if __name__ == "__main__":
    checks = masses, coverage, relation, blank, residual, peaks, mosaic
    {check.__name__: check for check in checks}[sys.argv[1]](list(map(Path, sys.argv[2:])))
