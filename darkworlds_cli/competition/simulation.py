"""Skies like the competition's, and their files."""

import io

import numpy as np

from darkworlds_cli.lensing import simulator
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.sky import Sky, Truth

GALAXIES = (300, 740)


def simulate_sky(
    name: str,
    model: Population,
    count: int,
    galaxies: int | None,
    side: float,
    rng: np.random.Generator,
) -> tuple[Sky, Truth]:
    galaxies = galaxies or int(rng.integers(*GALAXIES, endpoint=True))
    return simulator.simulate(name, model, count, galaxies, side, rng)


def sky_text(sky: Sky) -> str:
    """In the competition's layout."""
    rows = np.column_stack([np.arange(len(sky)) + 1, sky.x, sky.y, sky.e.real, sky.e.imag])
    text = io.StringIO()
    np.savetxt(text, rows, "Galaxy%d,%.2f,%.2f,%.6f,%.6f", header="GalaxyID,x,y,e1,e2", comments="")
    return text.getvalue()
