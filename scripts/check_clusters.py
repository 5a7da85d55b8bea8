"""Measure the cluster preset on six real catalogues, and on fields made by GalSim.

Usage: DARKWORLDS_DATA=FOLDER python scripts/check_clusters.py [centres|blanks|signs|galsim]...
"""

import os
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from darkworlds_cli import api
from darkworlds_cli.catalogues import projection
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.errors import InputError
from darkworlds_cli.sky import Footprint

SUBARU, HUBBLE = {"columns": "ra,dec,e1,e2,weight"}, {"shape": "distortion"}
CATALOGUES = {
    "shear_a1703.dat": (198.771833, 51.817389, SUBARU),
    "shear_gho1320.dat": (200.703208, 31.654944, SUBARU),
    "shear_sdss1050.dat": (162.666250, 0.285306, SUBARU),
    "shear_sdss1226.dat": (186.712958, 21.831194, SUBARU),
    "abell2744_galaxies.fits": (3.586259, -30.400174, HUBBLE),
    "abell370_galaxies.fits": (39.971340, -1.582260, HUBBLE),
}


def read(name, **flips):
    path = Path(os.environ["DARKWORLDS_DATA"], "clusters", name)
    ra, dec, options = CATALOGUES[name]
    sky = api.read_sky(path, **options, **flips)
    x, y, _ = projection.project(np.array([ra]), np.array([dec]), np.zeros(1), sky.origin)
    return sky, complex(x[0], y[0])


def cropped(sky, centre, corner):
    """Cut two sides off, to leave the cluster a quarter of the way in from both."""
    keep = np.ones(len(sky), bool)
    for offsets, sign in ((sky.x - centre.real, corner.real), (sky.y - centre.imag, corner.imag)):
        keep &= sign * offsets < (-sign * offsets).max() / 3
    x, y = sky.x[keep], sky.y[keep]
    return Catalogue(
        sky.id, x, y, sky.e[keep], sky.weight[keep], Footprint.around(x, y), origin=sky.origin
    )


def centre_trial(name, corner):
    sky, centre = read(name)
    answer = api.Finder("cluster").locate(cropped(sky, centre, corner) if corner else sky)
    row = {"catalogue": name, "crop": corner, "halos": len(answer.halos)}
    if answer.halos:
        row["offset"] = abs(answer.positions[0] - centre)
        row |= {key: answer.halos[0].row[key] for key in ("r68", "snr", "significance")}
    return row | {"converged": answer.facts["converged"]}


def centres():
    corners = 0, 1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j
    return each(centre_trial, [(name, c) for name in CATALOGUES for c in corners]).round(1)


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
        return row | {"advice": str(error).partition("convention ")[2]}
    return row | {"advice": "not stopped"}


def signs():
    flips = (True, False), (False, True), (True, True)
    return each(sign_trial, [(name, *flip) for name in CATALOGUES for flip in flips])


def galsim_trial(seed, side=1200.0):
    import galsim

    rng = np.random.default_rng(seed)
    mass, centre = 5e14 * 4 ** rng.random(), complex(*rng.uniform(-0.35, 0.35, 2) * side)
    x, y = rng.uniform(-side / 2, side / 2, (2, round(15 * (side / 60) ** 2)))
    position = galsim.PositionD(centre.real, centre.imag)
    halo = galsim.NFWHalo(0.7 * mass, 4, 0.3, position, omega_m=0.3, omega_lam=0.7)  # in M/h
    g1, g2 = halo.getShear((x, y), 1.0)
    g = g1 + 1j * g2
    e = np.where(abs(g) > 1, 1 / g.conj(), g) + 0.3 * rng.standard_normal((len(x), 2)) @ [1, 1j]
    sky = Catalogue(
        f"field{seed}", x, y, e, np.ones(len(x)), Footprint.around(x, y), origin=(150.0, 2.0)
    )
    answer = api.Finder("cluster", cosmology={"z_lens": 0.3, "z_source": 1}).locate(sky)
    if not answer.halos:
        return {"detected": False}
    found, offset = answer.halos[0].row, abs(answer.positions[0] - centre)
    return {
        "detected": True,
        "one halo": len(answer.halos) == 1,
        "r68 holds": offset < found["r68"],
        "r95 holds": offset < found["r95"],
        "mass interval holds": found["m200_low"] < mass < found["m200_high"],
        "mass over true": found["m200"] / mass,
        "converged": answer.facts["converged"],
    }


def galsim():
    return each(galsim_trial, [(seed,) for seed in range(200)]).astype(float).mean().round(3)


def each(function, arguments):
    return pd.DataFrame(joblib.Parallel(-1)(joblib.delayed(function)(*row) for row in arguments))


if __name__ == "__main__":
    checks = {check.__name__: check for check in (centres, blanks, signs, galsim)}
    for name in sys.argv[1:] or checks:
        print(f"\n{name}\n{checks[name]().to_string()}", flush=True)
