"""One sky's posterior as a table, with a row for each quantity that varies."""

import numpy as np

from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.distributions import LogNormal, ReciprocalNormal
from darkworlds_cli.lensing.population import Population, Role
from darkworlds_cli.lensing.prior import role_of
from darkworlds_cli.methods.bayesian import diagnostics
from darkworlds_cli.sky import Array, Row


def posterior_table(matched: Lenses, chosen: Array, model: Population) -> tuple[Row, ...]:
    """`matched` [draw, halo] are the draws that the mask `chosen` [step, walker] picked."""
    columns: dict[str, Array] = {}
    count = matched.shape[1]
    for halo in range(count):
        quantities = _quantities(matched[:, halo], model.roles[role_of(halo)], model)
        suffix = str(halo + 1) if count > 1 else ""
        for name, values in quantities.items():
            if np.ptp(values) > 1e-9 * abs(values[0]):
                columns[name + suffix] = values
    draws = np.transpose(list(columns.values()))
    if chosen.all():
        draws = draws.reshape(*chosen.shape, -1)
    else:  # the walkers have unequal shares of this count: lay them end to end, as one chain
        draws = draws[np.argsort(np.nonzero(chosen)[1], kind="stable"), None]
    return tuple(diagnostics.summarise(list(columns), draws))


def _quantities(halo: Lenses, role: Role, model: Population) -> dict[str, Array]:
    """Under the names that the model's form gives them: `lm` and `rmax` are the two-stage one's."""
    named = {"x": halo.x, "y": halo.y}
    if role.ellipticity:
        named |= {"a": halo.a, "b": halo.b}
    if isinstance(role.mass, LogNormal):
        named["lm"] = np.log(halo.mass)
    else:
        if not model.shapes.is_fitted_to_each_sky:  # where mass is only strength in other units
            named["mass"] = halo.mass
        if not np.allclose(halo.strength, halo.mass):
            named["strength"] = halo.strength
    if isinstance(role.size, ReciprocalNormal):
        return named | {"rmax": 1 / halo.radius}
    return named | {"radius": halo.radius}
