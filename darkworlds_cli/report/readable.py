"""A catalogue's halo in the words and digits that a person reads."""

import math

from darkworlds_cli.catalogues.samples.tables import Sample
from darkworlds_cli.sky import Row

MASS_UNIT = 1e14  # solar masses


def plus_minus(value: float, error: float) -> str:
    """With as many decimals as give the error two digits, and at most two."""
    decimals = min(max(1 - math.floor(math.log10(max(error, 1e-3))), 0), 2)
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"


def with_error(row: Row, name: str, unit: float = 1.0) -> str:
    """The median, and half the width of the 68% interval."""
    return plus_minus(row[name] / unit, (row[f"{name}_high"] - row[f"{name}_low"]) / (2 * unit))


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
        cell = plus_minus(value, (high - low) / 2) if low else f"< {high:.2g} (84%)"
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
    if row.get("probability") is not None:
        found["probability"] = f"{row['probability']:.2f}"
    if row.get("significance") is not None:
        found["significance"] = f"{row['significance']:.1f}σ"
    if row.get("status", "ok") != "ok":
        found["status"] = row["status"]
    return found
