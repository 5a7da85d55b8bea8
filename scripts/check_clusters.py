"""Measure the cluster preset on real catalogues, and on the files of troubles.py.

Usage: DARKWORLDS_DATA=FOLDER python scripts/check_clusters.py [CHECK]...

The checks are centres, others, masses, halves, core, blanks, signs and troubles. LOKY_MAX_CPU_COUNT
limits the cores that they use. `halves` runs mocks.py, and so needs its packages.
"""

import dataclasses
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from darkworlds_cli import api
from darkworlds_cli.errors import InputError
from darkworlds_cli.geometry import projection
from darkworlds_cli.lensing.conventions import catalogue_polls, judge
from darkworlds_cli.lensing.lens_field import mean_shapes
from darkworlds_cli.settings.config import load_config
from darkworlds_cli.sky import Footprint
from darkworlds_cli.solving.solver import Solver

SUBARU, HUBBLE = {"columns": "ra,dec,e1,e2,weight"}, {"shape": "distortion"}
CATALOGUES = {
    "shear_a1703.dat": (198.771833, 51.817389, SUBARU),
    "shear_gho1320.dat": (200.703208, 31.654944, SUBARU),
    "shear_sdss1050.dat": (162.666250, 0.285306, SUBARU),
    "shear_sdss1226.dat": (186.712958, 21.831194, SUBARU),
    "abell2744_galaxies.fits": (3.586259, -30.400174, HUBBLE),
    "abell370_galaxies.fits": (39.971340, -1.582260, HUBBLE),
}
# The redshift, and the M200 of Oguri et al. (2012) with its relative error.
PUBLISHED = {
    "shear_a1703.dat": (0.277, 16.0e14, 0.18),
    "shear_gho1320.dat": (0.308, 4.4e14, 0.18),
    "shear_sdss1050.dat": (0.60, 9.3e14, 0.26),
    "shear_sdss1226.dat": (0.435, 12.1e14, 0.33),
}
BULLET = {"columns": "e1=g_final[0],e2=g_final[1],weight=w_final,z=z_final"}
LENSTOOL = {"columns": "id,ra,dec,a,b,theta,z,mag", "flip_e2": True}
BRIGHTEST = [(104.64708, -55.94897), (104.56667, -55.94308)]
# With no known centre, a file is only read and checked.
OTHERS = [
    ("clusters/1e0657.release1.shear.dat", BULLET, []),
    ("clusters/1e0657.release1.shear.dat", BULLET | {"units": "hours"}, BRIGHTEST),
    ("clusters/macs0647_galaxies.fits", HUBBLE, [(101.960288, 70.248597)]),
    ("clusters/lenstool_nfw_arclet.cat", LENSTOOL, [(0.0, 0.0)]),
    ("surveys/cosmos.fits", {}, []),
]
CORE = 15  # arcseconds about the Bullet's main halo
MERGERS = "--fields 40 --mass 1.2e15 --pair 160 --degrees 0.15 --density 90"
TROUBLES_OPTIONS = {
    "noisy-distortions": {"shape": "distortion"},
    "true-false": {"where": "is_primary == true"},
}


def position(sky, ra, dec):
    x, y, _ = projection.project(np.array([ra]), np.array([dec]), np.zeros(1), sky.origin)
    return complex(x[0], y[0])


def read(name, **flips):
    path = Path(os.environ["DARKWORLDS_DATA"], "clusters", name)
    ra, dec, options = CATALOGUES[name]
    sky = api.read_sky(path, **options, **flips)
    return sky, position(sky, ra, dec)


def arcseconds(halo, place):
    """By RA and Dec, since a Finder's x and y are from the middle of the galaxies it was given."""
    return 3600 * float(projection.separation(halo.row["ra"], halo.row["dec"], place))


def cropped(sky, centre, corner):
    """Cut two sides off, to leave the cluster a quarter of the way in from both."""
    keep = np.ones(len(sky), bool)
    for offsets, sign in ((sky.x - centre.real, corner.real), (sky.y - centre.imag, corner.imag)):
        keep &= sign * offsets < (-sign * offsets).max() / 3
    sky = sky.select(keep)
    return dataclasses.replace(sky, footprint=Footprint.around(sky.x, sky.y))


def centre_trial(name, corner):
    sky, centre = read(name)
    answer = api.Finder("cluster").locate(cropped(sky, centre, corner) if corner else sky)
    row = {"catalogue": name, "crop": corner, "halos": len(answer.halos)}
    if answer.halos:
        row["offset"] = arcseconds(answer.halos[0], CATALOGUES[name][:2])
        row |= {key: answer.halos[0].row[key] for key in ("r68", "snr", "significance")}
    return row | {"converged": answer.converged, "warnings": len(answer.warnings)}


def centres():
    corners = 0, 1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j
    return each(centre_trial, [(name, c) for name in CATALOGUES for c in corners]).round(1)


def other_trial(name, options, known):
    row = {"catalogue": Path(name).name, "units": options.get("units", "")}
    try:
        sky, config = (
            api.read_sky(Path(os.environ["DARKWORLDS_DATA"], name), **options),
            load_config(),
        )
        judge(name, catalogue_polls(Solver(config, None).prepare(sky), np.zeros(0)), config.input)
    except InputError as error:
        return row | {"stopped": re.findall(r"--[\w-]+ ?\w*", str(error))}
    if known:
        answer = api.Finder("cluster").locate(sky)
        first = answer.halos[: len(known)]
        offsets = [min((arcseconds(h, place) for h in first), default=np.inf) for place in known]
        row |= {"halos": len(answer.halos), "offsets": np.round(offsets, 1)}
        row |= {"converged": answer.converged, "warnings": len(answer.warnings)}
    return row | {"stopped": "no"}


def others():
    return each(other_trial, OTHERS)


def mass_trial(name, is_target):
    z, published, error = PUBLISHED[name]
    finder = api.Finder("cluster", cosmology={"z_lens": z, "z_source": 1})
    answer = finder.locate(read(name)[0], centre=CATALOGUES[name][:2] if is_target else None)
    halo = answer.halos[0].row
    combined = np.hypot((halo["m200_high"] - halo["m200_low"]) / 2, error * published)
    row = {"catalogue": name, "centre": "given" if is_target else "searched"}
    row |= {key: halo[key] / 1e14 for key in ("m200", "m200_low", "m200_high")}
    row |= {"published": published / 1e14}
    return row | {"standard errors": (halo["m200"] - published) / combined}


def masses():
    return each(mass_trial, [(name, t) for t in (True, False) for name in PUBLISHED]).round(1)


def search(sky, halos=None):
    solver = Solver.of(load_config("cluster"))
    return solver.solve(solver.prepare(sky), halos)


def nearest(answer, place):
    """That halo's offset from the place, and its r68."""
    index = abs(answer.positions - place).argmin()
    return answer.positions[index] - place, answer.halos[index].r68


def bullet():
    """Its catalogue, its answer, and which galaxies lie in the main halo's core."""
    path = Path(os.environ["DARKWORLDS_DATA"], "clusters/1e0657.release1.shear.dat")
    sky = api.read_sky(path, units="hours", **BULLET)
    answer = search(sky)
    return sky, answer, abs(sky.x + 1j * sky.y - answer.positions[0]) < CORE


def halves_trial(name, sky, splits, halos=None):
    """The halves are independent, so their errors add in quadrature. If those hold, 68% of the
    splits have a `ratio` below 1. Each half's r68 is about √2 times the whole's.
    """
    answer, rng, rows = search(sky, halos), np.random.default_rng(0), []
    for _ in range(splits):
        is_first = rng.permutation(len(sky)) % 2 == 0
        found = [search(sky.select(half), halos) for half in (is_first, ~is_first)]
        offsets, radii = zip(*(nearest(half, answer.positions[0]) for half in found), strict=True)
        apart = abs(offsets[0] - offsets[1])
        row = {"catalogue": name, "r68": answer.halos[0].r68, "apart": apart}
        rows.append(row | {"ratio": apart / np.hypot(*radii)})
    return rows


def halves():
    """The 68th percentiles, over random splits, for the first halo."""
    sky, _, in_core = bullet()
    trials = [
        ("Bullet", sky, 100),
        ("Bullet, two halos", sky, 100, 2),
        ("Bullet, two halos, no core", sky.select(~in_core), 100, 2),
    ]
    with tempfile.TemporaryDirectory() as folder:
        mocks = Path(__file__).with_name("mocks.py")
        subprocess.run([sys.executable, mocks, "cluster", folder, *MERGERS.split()], check=True)
        paths = sorted(Path(folder, "catalogues").iterdir())
        trials += [("simulated mergers", api.read_sky(path), 5) for path in paths]
    found = joblib.Parallel(-1)(joblib.delayed(halves_trial)(*trial) for trial in trials)
    rows = pd.DataFrame([row for splits in found for row in splits])
    return rows.groupby("catalogue").quantile(0.68).round(2)


def core_trial(name, sky, truth):
    offset, r68 = nearest(search(sky, 2), truth)
    return {"noise": name, "r68 holds": abs(offset) < r68}


def core():
    """Copies of the Bullet with a known truth: its galaxies and fitted halos, with new noise."""
    sky, answer, in_core = bullet()
    prepared = Solver.of(load_config("cluster")).prepare(sky)
    signal, deviations = mean_shapes(prepared, answer.typical_lenses()), prepared.weight**-0.5
    residuals, trials = (prepared.e - signal) / deviations, []
    variances = abs(residuals) ** 2 / 2
    excess = variances[in_core].mean() / variances.mean()
    print(f"The core's {in_core.sum()} galaxies have {excess:.1f} times the usual variance")
    for rng in map(np.random.default_rng, range(100)):
        turned = residuals * np.exp(2j * np.pi * rng.random(len(sky)))
        gaussian = rng.normal(0, variances.mean() ** 0.5, (len(sky), 2)) @ [1, 1j]
        noises = {
            "Gaussian": gaussian,
            "own residuals, turned": turned,
            "the same, shuffled": rng.permutation(turned),
            "the same, Gaussian in the core": np.where(in_core, gaussian, turned),
        }
        for name, noise in noises.items():
            trials.append((name, sky.with_shapes(signal + deviations * noise), answer.positions[0]))
    return each(core_trial, trials).groupby("noise", sort=False).mean()


def blank_trial(name, seed):
    sky, _ = read(name)
    turns = np.exp(2j * np.pi * np.random.default_rng(seed).random(len(sky)))
    try:
        answer = api.Finder("cluster", seed=seed).locate(sky.with_shapes(sky.e * turns))
    except InputError:
        return {"catalogue": name, "stopped": 1}
    return {"catalogue": name, "stopped": 0, "no halo": not answer.halos}


def blanks():
    trials = each(blank_trial, [([*CATALOGUES][seed % 6], seed) for seed in range(100)])
    return trials.groupby("catalogue").agg(["sum", "size"])


def sign_trial(name, flip_e1, flip_e2):
    sky, _ = read(name, flip_e1=flip_e1, flip_e2=flip_e2)
    row = {"catalogue": name, "e1 negated": flip_e1, "e2 negated": flip_e2}
    try:
        api.Finder("cluster").locate(sky)
    except InputError as error:
        return row | {"advice": str(error).partition("Use ")[2].partition(", or")[0]}
    return row | {"advice": "not stopped"}


def signs():
    """The files' own signs are right, so the right advice is "no flip option"."""
    flips = (True, False), (False, True), (True, True)
    return each(sign_trial, [(name, *flip) for name in CATALOGUES for flip in flips])


def trouble_trial(path):
    """If the command stops, its advice is followed."""
    command = [sys.executable, "-m", "darkworlds_cli", "infer", path, "-c", "cluster", "-j", "1"]
    command += ["--z-lens", "0.3", "--z-source", "1", "-o", path.parent / "runs" / path.stem]
    for key, value in TROUBLES_OPTIONS.get(path.stem, {}).items():
        command += [f"--{key}", value]
    row, done = {"file": path.stem}, subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        advice = re.search(r"--units \w+|(--flip-e\d ?|--turn -?\d+)+", done.stderr)
        row["advice"] = advice[0] if advice else done.stderr
        if (
            not advice
            or subprocess.run(command + advice[0].split(), capture_output=True).returncode
        ):
            return row
    halos = pd.read_csv(path.parent / "runs" / path.stem / "halos.csv")
    first = halos.iloc[0][["ra", "dec", "m200"]].to_dict() if len(halos) else {}
    return row | {"halos": len(halos)} | first


def troubles():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, Path(__file__).with_name("troubles.py"), folder], check=True
        )
        rows = each(trouble_trial, [(path,) for path in sorted(Path(folder).iterdir())])
    rows = rows.set_index("file")
    clean = rows.loc["clean"]
    offsets = projection.separation(rows.ra.to_numpy(), rows.dec.to_numpy(), (clean.ra, clean.dec))
    rows["arcsec from clean's"], rows["M200 / clean's"] = 3600 * offsets, rows.m200 / clean.m200
    return rows.drop(columns=["ra", "dec", "m200"]).round(2).astype(object).fillna("")


def each(function, arguments):
    return pd.DataFrame(joblib.Parallel(-1)(joblib.delayed(function)(*row) for row in arguments))


if __name__ == "__main__":
    functions = centres, others, masses, halves, core, blanks, signs, troubles
    checks = {check.__name__: check for check in functions}
    for name in sys.argv[1:] or checks:
        print(f"\n{name}\n{checks[name]().to_string()}", flush=True)
