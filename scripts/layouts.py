"""One cluster's galaxies, laid out as each survey or pipeline writes them.

    python scripts/layouts.py OUT [M200 [SEED]]      needs galsim, astropy, pandas, pyarrow and h5py

By default the halo has M200 = 1e15, c = 4 and z = 0.45, and lies at HALO. Every file holds the
galaxies of plain.fits, so its right answer is that file's. Those in BINNED have no redshifts, only
a bin for each galaxy, and nz.fits has the bins' distributions. dsigma's files hold their own.
"""

import sys
import warnings
from pathlib import Path

import galsim
import h5py
import numpy as np
import pandas as pd
from astropy.cosmology import FlatLambdaCDM
from astropy.table import Table

HALO, Z_LENS, RESPONSE = (149.97, 2.02), 0.45, 0.7
BINNED = ("hsc-y3", "kids-legacy")
STEPS = {"noshear": 0, "1p": 0.01, "1m": -0.01, "2p": 0.01j, "2m": -0.01j}


def efficiency(z_lens, z_source):
    """D_ls / D_s, which is 0 for a source in front of the lens."""
    grid = np.linspace(0, 4, 801)
    distances = FlatLambdaCDM(70, 0.3).comoving_distance(grid).value
    lens, source = (np.interp(z, grid, distances) for z in (z_lens, z_source))
    return np.maximum(1 - lens / source, 0)


def galaxies(mass=1e15, seed=1, size=16000):
    rng = np.random.default_rng(seed)
    ra, dec = 150 + rng.uniform(-0.17, 0.17, size), 2 + rng.uniform(-0.17, 0.17, size)
    z = np.clip(0.64 * rng.gamma(2, size=size) ** (2 / 3), 0.02, 3.9)
    place = 3600 * (HALO[0] - ra) * np.cos(np.radians(dec)), 3600 * (dec - HALO[1])
    lens, scale = (
        galsim.NFWHalo(0.7 * mass, 4, Z_LENS),
        efficiency(Z_LENS, z) / efficiency(Z_LENS, 3.0),
    )
    with warnings.catch_warnings(action="ignore"):
        g = (
            scale
            * np.dot([1, 1j], lens.getShear(place, 3.0, reduced=False))
            / (1 - scale * lens.getConvergence(place, 3.0))
        )
    g[abs(g) > 1] = 1 / g[abs(g) > 1].conj()
    source = 0.18 * (rng.standard_normal(size) + 1j * rng.standard_normal(size))
    source *= np.minimum(1, 0.95 / abs(source))
    return ra, dec, z, (source + g) / (1 + g.conj() * source)


def pair(name, e):
    return {name.format(1): e.real, name.format(2): e.imag}


def write(out, mass=1e15, seed=1):
    (ra, dec, z, e), rng = galaxies(mass, seed), np.random.default_rng(12)
    one, chi = np.ones(len(e)), 2 * e / (1 + abs(e) ** 2)
    rms, raw = chi.imag.std() * one, {step: RESPONSE * (e + shear) for step, shear in STEPS.items()}
    r11, r22 = RESPONSE + rng.normal(0, 0.3, (2, len(e)))
    bins = np.digitize(z + 0.06 * (1 + z) * rng.standard_normal(len(z)), [0.5, 0.8, 1.2])
    edges = np.linspace(0, 4, 201)
    middles, counts = (
        (edges[1:] + edges[:-1]) / 2,
        np.transpose([np.histogram(z[bins == b], edges, density=True)[0] for b in range(4)]),
    )
    rounder = {
        "A_WORLD": 2e-4 * (1 + abs(e) / 2),
        "B_WORLD": 2e-4 * (1 - abs(e) / 2),
        "THETA_J2000": np.degrees(np.angle(e)) / 2 % 180 - 90,
    }
    failed = rng.random(len(e)) < 0.25  # further rows, with no weight and no signal

    def hsc(prefix, weight):
        derived = {weight: 5 * one, "rms_e": rms, "shear_bias_m": -0.1 * one} | pair(
            "shear_bias_c{}", 0.002j * one
        )
        return pair(prefix + "e{}", 0.9 * chi.conj() + 0.004j * (1 - rms**2)) | {
            f"{prefix}derived_{name}": values for name, values in derived.items()
        }

    tables = {
        "plain.fits": {"ra": ra, "dec": dec, "z": z} | pair("e{}", e),
        "hsc-y1.fits": {"ira": ra, "idec": dec, "photoz_best": z}
        | hsc("ishape_hsm_regauss_", "shape_weight"),
        "hsc-y3.fits": {
            "i_ra": ra,
            "i_dec": dec,
            "hsc_y3_zbin": bins + 1,
            "b_mode_mask": one.astype(int),
        }
        | hsc("i_hsmshaperegauss_", "weight"),
        "kids-legacy.fits": {
            "RAJ2000": ra,
            "DECJ2000": dec,
            "weight": 15 * one,
            "TOMOBIN": bins + 1,
        }
        | pair("e{}", e),
        "kv450.fits": {"ALPHA_J2000": ra, "DELTA_J2000": dec, "weight": 15 * one, "Z_B": z}
        | pair("bias_corrected_e{}", e)
        | rounder,
        "superbit.fits": {
            "ra": ra,
            "dec": dec,
            "r11": r11,
            "r22": r22,
            "weight": one,
            "redshift": z,
        }
        | pair("g{}_noshear", raw["noshear"])
        | pair("g{}_Rinv", e),
    }
    for key in ("hsc_y3_zbin", "b_mode_mask"):  # rows that HSC's own cuts remove
        junk = {name: values[: len(e) // 6] for name, values in tables["hsc-y3.fits"].items()}
        junk |= {key: 0 * junk[key], "i_dec": rng.permutation(junk["i_dec"])}
        tables["hsc-y3.fits"] = {
            name: np.append(values, junk[name]) for name, values in tables["hsc-y3.fits"].items()
        }
    for name, columns in tables.items():
        Table(columns).write(out / name, overwrite=True)
    euclid = pd.DataFrame(
        {"right_ascension": ra, "declination": dec, "she_lensmc_weight": one, "phz_mode_1": z}
        | pair("she_lensmc_e{}_corrected", -e.conj())
    )
    extra = euclid[failed].assign(she_lensmc_weight=0.0, declination=rng.permutation(dec[failed]))
    frames = {
        "euclid": pd.concat([euclid, extra]),
        "rubin-objects": pd.DataFrame(
            {"coord_ra": ra, "coord_dec": dec, "z": z} | pair("i_hsmShapeRegauss_e{}", chi)
        ),
        "rubin-metadetect": pd.concat(
            pd.DataFrame(
                {"metaStep": step.replace("noshear", "ns"), "ra": ra, "dec": dec, "z": z}
                | pair("gauss_g{}", g)
            )
            for step, g in raw.items()
        ),
    }
    for name, frame in frames.items():
        frame.to_parquet(out / f"{name}.parquet", index=False)
    groups = {"des-y6": {}, "txpipe": {}, "decade": {"/": {"RA": ra, "DEC": dec, "z": z}}}
    for step, g in raw.items():
        common = {"ra": ra, "dec": dec, "z": z}
        groups["txpipe"][f"shear/{step.replace('noshear', 'ns')}"] = (
            common | {"weight": one} | pair("g{}", g)
        )
        groups["decade"]["/"] |= pair("MCAL_G_{}_" + step.upper(), g) | {
            f"MCAL_W_{step.upper()}": one
        }
        for b in range(4):
            columns = common | {"w": one} | pair("gauss_g_{}", g)
            groups["des-y6"][f"desy6kp/mdet/{step}/tomo_bin_{b}"] = {
                name: values[bins == b] for name, values in columns.items()
            }
    for name, paths in groups.items():
        with h5py.File(out / f"{name}.h5", "w") as file:
            for path, columns in paths.items():
                for column, values in columns.items():
                    file[f"{path}/{column}"] = values
    m = np.array([-0.02, -0.05, -0.08, -0.12])[bins]
    prepared = {
        "dsigma-hsc": pair("e_{}", (1 + m) * chi)
        | {"e_rms": rms, "R_2": 0.6 * one, "m_sel": 0 * one},
        "dsigma-des": pair("e_{}", (1 + m) * raw["noshear"])
        | {"R_11": r11, "R_22": r22, "R_12": 0 * one, "R_21": 0 * one},
    }
    for name, columns in prepared.items():
        Table({"ra": ra, "dec": dec, "z_bin": bins, "w": one, "m": m} | columns).write(
            out / f"{name}.hdf5", path="catalog", overwrite=True
        )
        Table({"z": middles, "n": counts}).write(
            out / f"{name}.hdf5", path="calibration", append=True, overwrite=True
        )
    Table({"Z_MID": middles} | {f"BIN{b + 1}": counts[:, b] for b in range(4)}).write(
        out / "nz.fits", overwrite=True
    )


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    write(
        Path(sys.argv[1]),
        *(kind(text) for kind, text in zip((float, int), sys.argv[2:], strict=False)),
    )
