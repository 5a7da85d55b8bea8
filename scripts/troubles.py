"""One cluster's catalogue, saved in the ways that have misled users of lensing software.

    python scripts/troubles.py OUT      needs galsim, astropy, pandas, pyarrow and h5py

The halo has M200 = 1e15, c = 4 and z = 0.3, with sources at z = 1, and lies at HALO. Every file
holds the galaxies of clean.csv, so its right answer is that file's. Those named blank-* hold no
halo.
"""

import sys
import warnings
from pathlib import Path

import galsim
import numpy as np
import pandas as pd
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table

HALO = SkyCoord(149.97, 2.02, unit="deg")


def catalogue(mass=1e15, seed=1, size=12000):
    rng = np.random.default_rng(seed)
    ra, dec = 150 + rng.uniform(-0.17, 0.17, size), 2 + rng.uniform(-0.17, 0.17, size)
    x, y = 3600 * (HALO.ra.deg - ra) * np.cos(np.radians(dec)), 3600 * (dec - HALO.dec.deg)
    with warnings.catch_warnings(action="ignore"):
        g1, g2 = (
            galsim.NFWHalo(0.7 * mass, 4, 0.3).getShear((x, y), 1.0) if mass else (0 * x, 0 * x)
        )
    g = g1 + 1j * g2
    g[abs(g) > 1] = 1 / g[abs(g) > 1].conj()
    source = 0.22 * (rng.standard_normal(size) + 1j * rng.standard_normal(size))
    source *= np.minimum(1, 0.95 / abs(source))
    return with_shapes(pd.DataFrame({"ra": ra, "dec": dec}), (source + g) / (1 + g.conj() * source))


def shapes(frame):
    return (frame.e1 + 1j * frame.e2).to_numpy()


def with_shapes(frame, e):
    return frame.assign(e1=e.real, e2=e.imag)


def write(out):
    clean, blank, rng = catalogue(), catalogue(0), np.random.default_rng(12)
    e, table = shapes(clean), Table.from_pandas(clean)
    chi = 2 * e / (1 + abs(e) ** 2)
    noisy = chi + 0.25 * (rng.standard_normal(len(e)) + 1j * rng.standard_normal(len(e)))
    place = SkyCoord(clean.ra.to_numpy(), clean.dec.to_numpy(), unit="deg")
    copies = {"noshear": 0, "1p": 0.01, "1m": -0.01, "2p": 0.01j, "2m": -0.01j}
    hsc = "ishape_hsm_regauss_"
    frames = {
        "clean": clean,
        "radians": clean.assign(ra=np.radians(clean.ra), dec=np.radians(clean.dec)),
        "radians-in-heading": pd.DataFrame(
            {"ra [rad]": place.ra.rad, "dec [rad]": place.dec.rad, "e1": e.real, "e2": e.imag}
        ),
        "hours": clean.assign(ra=clean.ra / 15),
        "sexagesimal": clean.assign(
            ra=place.ra.to_string("hour", sep=":", precision=4),
            dec=place.dec.to_string(sep=":", precision=3),
        ),
        "swapped": clean.assign(e1=clean.e2, e2=clean.e1),
        "offset": with_shapes(clean, e - 0.06j),
        "blank-offset": with_shapes(blank, shapes(blank) - 0.06j),
        "twice": pd.concat([clean, clean]),
        "blank-twice": pd.concat([blank, blank]),
        "blank-metadetect": pd.concat(
            with_shapes(blank, shapes(blank) + s).assign(shear_type=k) for k, s in copies.items()
        ),
        "metacal": with_shapes(clean, 0.7 * e)
        .assign(R11=0.7, R22=0.7)
        .rename(columns={"e1": "e_1", "e2": "e_2"}),
        "hsc": pd.DataFrame(
            {
                "ira": clean.ra,
                "idec": clean.dec,
                hsc + "e1": 0.87 * noisy.real,
                hsc + "e2": -0.87 * noisy.imag,
            }
            | {
                hsc + "derived_" + name: value
                for name, value in (
                    ("shape_weight", 5.0),
                    ("rms_e", chi.imag.std()),
                    ("shear_bias_m", -0.13),
                    ("shear_bias_c1", 0.0),
                    ("shear_bias_c2", 0.0),
                )
            }
        ),
        "noisy-distortions": with_shapes(clean, noisy),  # with --shape distortion
        "true-false": pd.concat(
            [clean.assign(is_primary=True), blank.assign(is_primary=False)]
        ),  # with --where
    }
    for name, frame in frames.items():
        frame.to_csv(out / f"{name}.csv", index=False, float_format="%.10g")
    clean.to_parquet(out / "parquet.parquet")
    table.write(out / "hdf5.hdf5", path="shear", overwrite=True)
    table.write(out / "votable.vot", format="votable", overwrite=True)
    header = "".join(
        f"#   {i} {name}\n" for i, name in enumerate(("ALPHA_J2000", "DELTA_J2000", "e1", "e2"), 1)
    )
    (out / "sextractor.cat").write_text(header + clean.to_csv(sep=" ", header=False, index=False))
    chips = [
        fits.BinTableHDU(table[side], name="LDAC_OBJECTS")
        for side in (table["ra"] > 149.99, table["ra"] <= 149.99)
    ]
    fits.HDUList([fits.PrimaryHDU(), *chips]).writeto(out / "two-chips.fits", overwrite=True)
    turned = fits.BinTableHDU(
        Table({"coord_ra": place.ra.rad, "coord_dec": place.dec.rad, "e1": e.real, "e2": e.imag})
    )
    turned.header.update(TUNIT1="radians", TUNIT2="radians")
    turned.writeto(out / "radians-in-tunit.fits", overwrite=True)


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    write(Path(sys.argv[1]))
