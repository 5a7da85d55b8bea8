"""A catalogue's halo in the words and digits that a person reads."""

import math

import numpy as np

from darkworlds_cli.catalogues.samples.tables import Sample
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.sky import Row

MASS_UNIT = 1e14  # solar masses


def interval(low: float, value: float, high: float) -> str:
    """As 5.1 ± 0.4, or as 1.37 +0.67/−0.29 if the sides differ.

    It has as many decimals as give the shorter side two digits, and at most two.
    """
    sides = high - value, value - low
    decimals = min(max(1 - math.floor(math.log10(max(min(sides), 1e-3))), 0), 2)
    middle, above, below = (f"{number:.{decimals}f}" for number in (value, *sides))
    return f"{middle} ± {above}" if above == below else f"{middle} +{above}/−{below}"


def with_error(row: Row, name: str, unit: float = 1.0) -> str:
    """The median and its 68% interval."""
    return interval(*(row[name + end] / unit for end in ("_low", "", "_high")))


def _mass(row: Row) -> str:
    limit = f"< {row.get('m200_upper95', 0) / MASS_UNIT:.2g} (95%)"
    return with_error(row, "m200", MASS_UNIT) if row["m200_low"] else limit


def mean_masses(sample: Sample) -> list[Row]:
    rows = []
    for row in sample.sample:
        rows.append(found := {"bin": sample.label(row), "targets": row["targets"]})
        if row["targets"]:
            found["mean M200 / 1e14 M☉"] = _mass(row)
            found["significance"] = f"{row['significance']:.1f}σ"
        if row.get("m200_low") and "wrong_share" in row:
            found["wrong centres"] = with_error(row, "wrong_share")
    return rows


def relation(sample: Sample) -> list[Row]:
    """One row, or none."""
    found = {}
    for row in (row for row in sample.relation if "value" in row):
        name, unit = row["parameter"], MASS_UNIT if row["parameter"] == "amplitude" else 1
        low, value, high = (row[end] / unit for end in ("low", "value", "high"))
        cell = interval(low, value, high) if low else f"< {high:.2g} (84%)"
        heading = "amplitude / 1e14 M☉" if name == "amplitude" else name
        found[heading] = f"{value:.4g}" if name == "pivot" else cell
    return [found] if found else []


def summary(row: Row) -> dict[str, str]:
    """From a row of halos.csv. What is not known is left out."""
    found = {"name": row["name"]} if row.get("name") else {}
    found["RA, Dec"] = f"{row['ra']:.4f}, {row['dec']:+.4f}"
    if row.get("r68"):
        found["RA, Dec"] += f" ± {row['r68']:.{int(row['r68'] < 10)}f}″"
    if row.get("m200") is not None:
        found["M200 / 1e14 M☉"] = _mass(row)
        if row["m200_low"] and row.get("sampled", True):
            found["c200"] = with_error(row, "c200")
    # A survey's significance allows for so wide a search that it is 0 for most candidates.
    if row.get("probability") is not None:
        found |= {"probability": f"{row['probability']:.2f}", "S/N": f"{row['snr']:.1f}"}
    elif row.get("significance") is not None:
        found["significance"] = f"{row['significance']:.1f}σ"
    if row.get("status", "ok") != "ok":
        found["status"] = row["status"]
    return found


def redshifts(row: Row, rings: list[Row] | None, cosmology: Cosmology) -> Row:
    """Those that its mass rests on. The sources' is the one that gives its profile's Σ_crit."""
    if "z_low" in row:
        return {"z": with_error(row, "z")}
    z = row.get("z") or cosmology.z_lens
    if not (z and rings and "delta_sigma" in rings[0]):
        return {"z": z}
    sigma_crit = rings[0]["delta_sigma_error"] / rings[0]["error"] * 1e12  # a square Mpc
    beta, behind = cosmology.plane(z, 1.0).sigma_crit / sigma_crit, np.geomspace(z, 20, 400)
    return {"z": z, "source z": f"{np.interp(beta, cosmology.efficiency(z, behind), behind):.2f}"}


def details(row: Row) -> Row:
    """What `summary` leaves out."""
    sizes = {"M500 / 1e14 M☉": "m500", "M200m / 1e14 M☉": "m200m", "r200 / Mpc": "r200"}
    cells = {
        heading: with_error(row, name, 1.0 if name == "r200" else MASS_UNIT)
        for heading, name in sizes.items()
        if row.get(f"{name}_low")
    }
    others = {name: row.get(name) for name in ("axis_ratio", "rhat", "ess", "warnings")}
    return cells | {"S/N": None if "probability" in row else row.get("snr")} | others
