"""From one sky to its answer: the halos, their posterior's table and its warnings."""

import math

import numpy as np

from darkworlds_cli.answer import Answer, Counts, Draws, Halo
from darkworlds_cli.formats.yaml_files import as_written
from darkworlds_cli.geometry.medians import matched_medians
from darkworlds_cli.lenses import NFW, Lenses
from darkworlds_cli.lensing.distributions import LogNormal, ReciprocalNormal, Tabulated, Z
from darkworlds_cli.lensing.population import Population, Role
from darkworlds_cli.lensing.prior import COUNT, MASSES, RADII, SIZES, Z_MASS, Z_SIZE, Prior, role_of
from darkworlds_cli.methods.bayesian import SamplerSettings, diagnostics
from darkworlds_cli.methods.bayesian.evidence import sky_log_evidence
from darkworlds_cli.methods.bayesian.sampling.sampler import sample
from darkworlds_cli.sky import Array, Row, Sky

_NEAR = 0.1  # in the logarithm of a value
_CROWDED = 0.15  # the share of the draws that is too many to lie that near a bound
_FAR_TAIL = 2.8  # standard deviations


def locate(
    sky: Sky,
    count_prior: Counts,
    model: Population,
    settings: SamplerSettings,
    rng: np.random.Generator,
    summarise: bool,
) -> Answer:
    """The halos are those of the likeliest count."""
    is_counting = len(count_prior) > 1
    if is_counting:  # probabilities of counts that differ little need more draws than positions do
        settings = settings.longer(settings.counting_factor)
    chain = sample(sky, count_prior, model, settings, rng)
    posterior, counts = chain.posterior, chain.states[..., COUNT].astype(int)
    draws, neighbours = chain.draws, None
    if sky.centres:  # only the target is reported, and its neighbours are marginalised
        neighbours = draws.reshape(-1, posterior.slots).typical()[1:]
        draws, counts = Draws(draws.values[:, :, :1], draws.log_posterior), np.ones_like(counts)
    tally = np.bincount(counts.ravel(), minlength=posterior.slots + 1)
    count = int(tally.argmax())
    chosen = counts == count

    halos: tuple[Halo, ...] = ()
    warnings: tuple[str, ...] = ()
    expected_error = log_evidence = None
    if count:
        ess = chain.diagnostics.ess * chosen.mean()
        halos, matched, expected_error = _decide(draws[chosen, :count], ess)
        draws.values[chosen, :count] = matched.values
        if model.shapes.is_fitted_to_each_sky:  # its priors are broad guesses, not trained
            warnings = bound_warnings(matched, posterior.prior, model, bool(sky.depth.plane))
    if settings.evidence and not is_counting:
        log_evidence = sky_log_evidence(chain.sky, posterior, chain.states, rng)
    return Answer(
        halos,
        _count_probabilities(tally, count_prior) if is_counting else None,
        _thinned(draws, chosen, settings.kept_draws),
        chain.diagnostics,
        expected_error,
        log_evidence,
        posterior_table(matched, chosen, model) if summarise and count else (),
        warnings=warnings,
        neighbours=neighbours,
    )


def _count_probabilities(tally: Array, allowed: Counts) -> Counts:
    """With half a draw added to each count: one that was never visited is rare, not impossible."""
    return {n: float((tally[n] + 0.5) / (tally.sum() + len(allowed) / 2)) for n in allowed}


def _decide(lenses: Lenses, ess: float) -> tuple[tuple[Halo, ...], Lenses, float]:
    """The plain decision, from draws [draw, halo] of which `ess` are independent.

    Returns the halos, strongest first, the draws in that order, and the mean distance expected.
    """
    positions, order = matched_medians(lenses.positions)
    draws = np.arange(len(lenses))[:, None]
    strengths = np.sort(lenses.strength[draws, order], axis=0)[len(lenses) // 2]
    ranking = np.argsort(-strengths, kind="stable")
    positions, strengths = positions[ranking], strengths[ranking]
    lenses = lenses[draws, order[:, ranking]]
    distances = np.sort(np.abs(lenses.positions - positions), 0)
    # The kth of n independent distances holds k / (n + 1) of the posterior, not k / n.
    ranks = np.array([0.68, 0.95]) * (1 + 1 / max(ess, 20)) * len(lenses)
    r68, r95 = distances[ranks.astype(int)]
    rows = np.array([positions.real, positions.imag, strengths, r68, r95]).T.tolist()
    return tuple(Halo(*row) for row in rows), lenses, float(distances.mean())


def _thinned(draws: Draws, chosen: Array, most: int) -> Draws:
    """Whole steps, evenly spaced, and never without a `chosen` draw [step, walker]."""
    steps, walkers = chosen.shape
    stride = math.ceil(steps / max(most // walkers, 1))
    kept = slice(int(chosen.argmax()) // walkers % stride, None, stride)
    return Draws(
        draws.values[kept].astype(np.float32), draws.log_posterior[kept].astype(np.float32)
    )


def bound_warnings(
    matched: Lenses, prior: Prior, model: Population, has_redshifts: bool
) -> tuple[str, ...]:
    """Tell if draws [draw, halo] are held by their prior, and would move if it were wider."""
    warnings = []
    for index in range(matched.shape[1]):
        halo, role = matched[:, index], role_of(index)
        tables = prior.tables[int(np.argmax(prior.profiles == halo.profile[0])), role]
        sizes = halo.radius / np.interp(halo.mass, tables[MASSES], tables[RADII])
        section = "faint" if role and model.faint else "main"
        size = "size", Z_SIZE, sizes, tables[SIZES]
        if has_redshifts and model.physical and halo.profile[0] == NFW:
            section, size = "physical", ("concentration", Z_SIZE, 1 / sizes, 1 / tables[SIZES])
        checked = [("mass", Z_MASS, halo.mass, tables[MASSES]), size]
        if section == "physical" and isinstance(getattr(model.physical, "mass", None), Tabulated):
            del checked[0]  # the mass function is meant to be highest at its low end
        for name, offset, values, table in checked:
            if prior.varies[role, offset] and (end := _end_reached(values, np.sort(table))):
                key = f"{section}.{name}"
                warnings.append(
                    f"a halo's {name} is at the {end} end of its prior, which limits the answer; "
                    f"widen {key} in a config, with {as_written(f'priors.{key}')}"
                )
    return tuple(dict.fromkeys(warnings))


def _end_reached(values: Array, table: Array) -> str | None:
    """A prior with no bounds ends where its tails do."""
    logs, ends = np.log(values), np.log(table[[0, -1]])
    tails = np.interp([-_FAR_TAIL, _FAR_TAIL], Z, np.log(table))
    if np.mean(logs < ends[0] + _NEAR) > _CROWDED or np.median(logs) < tails[0]:
        return "low"
    if np.mean(logs > ends[1] - _NEAR) > _CROWDED or np.median(logs) > tails[1]:
        return "high"
    return None


def posterior_table(matched: Lenses, chosen: Array, model: Population) -> tuple[Row, ...]:
    """A row for each quantity that varies.

    `matched` [draw, halo] are the draws that the mask `chosen` [step, walker] picked.
    """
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
