"""The stacked profile of many targets."""

import numpy as np

from darkworlds_cli.sky import Row


def stacked(rows: list[Row]) -> list[Row]:
    """The mean of several profiles' ΔΣ in each ring, weighted by inverse variance."""
    rings: dict[int, list[Row]] = {}
    for row in rows:
        if "delta_sigma_fit" in row:
            rings.setdefault(row["ring"], []).append(row)
    stack = []
    for ring, members in sorted(rings.items()):
        weights = np.array([row["delta_sigma_error"] for row in members]) ** -2
        means = {
            name: float(np.average([row[name] for row in members], weights=weights))
            for name in ("radius_mpc", "delta_sigma", "delta_sigma_cross", "delta_sigma_fit")
        }
        sizes = {"targets": len(members), "galaxies": sum(row["galaxies"] for row in members)}
        error = {"delta_sigma_error": float(weights.sum() ** -0.5)}
        stack.append({"ring": ring} | sizes | means | error)
    return stack
