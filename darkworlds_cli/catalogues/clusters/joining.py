"""Each target's row of halos.csv, and one answer from a list's."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from darkworlds_cli.answer import Answer, Diagnostics, Draws, Halo
from darkworlds_cli.catalogues.clusters.targets import Target, Unfitted
from darkworlds_cli.lenses import LENS_COLUMNS
from darkworlds_cli.sky import Array

_UNMEASURED = dict.fromkeys(("m200", "m200_low", "m200_high", "m200_upper95"))
_NO_REDSHIFT = "it has no mass, as it has no redshift; give --z-lens"


def target_answer(target: Target, z_lens: float | None, fit: Answer | Unfitted) -> Answer:
    """Its one halo says which target it is, and how far to trust it. With no fit it is at NaN."""
    z, rhat, ess = target.z or z_lens, None, None
    if isinstance(fit, Unfitted):
        place = {"ra": target.ra, "dec": target.dec}
        halo = Halo(math.nan, math.nan, math.nan, measurements=place | _UNMEASURED)
        status, fit = fit.status, Answer((halo,), warnings=(fit.reason,), profiles=([],))
    else:
        status = "ok" if fit.converged else "unconverged"
        fit = fit if z else dataclasses.replace(fit, warnings=(_NO_REDSHIFT, *fit.warnings))
    if fit.diagnostics:
        rhat, ess = fit.diagnostics.rhat, fit.diagnostics.ess
    trust = {"status": status, "rhat": rhat, "ess": ess, "warnings": fit.facts.get("warnings")}
    given = {"given_ra": target.ra, "given_dec": target.dec}
    row = {"name": target.name, "z": z} | fit.halos[0].measurements | given | trust
    return dataclasses.replace(fit, halos=(fit.halos[0].with_measurements(row),), is_targeted=True)


def joined(answers: Sequence[Answer]) -> Answer:
    """With a halo for each target, and the diagnostics of the worst."""
    if len(answers) == 1:
        return answers[0]
    return Answer(
        tuple(answer.halos[0] for answer in answers),
        draws=_side_by_side([answer.draws for answer in answers]),
        diagnostics=_worst([answer.diagnostics for answer in answers if answer.diagnostics]),
        profiles=tuple(answer.profiles[0] for answer in answers),
        is_targeted=True,
        likelihoods=tuple(next(iter(answer.likelihoods), None) for answer in answers),
    )


def _side_by_side(chains: list[Draws | None]) -> Draws | None:
    """A slot for each target. Longer chains are thinned to the shortest one's length."""
    if not (present := [chain for chain in chains if chain is not None]):
        return None
    steps, walkers = min(chain.log_posterior.shape for chain in present)

    def thinned(values: Array) -> Array:
        return values[np.arange(steps) * len(values) // steps]

    def joined_slots(parts: list[Array | None], *columns: int) -> Array:
        empty = np.full((steps, walkers, 1, *columns), np.nan, np.float32)
        return np.concatenate([empty if part is None else thinned(part) for part in parts], axis=2)

    names = dict.fromkeys(name for chain in present for name in chain.masses)
    return Draws(
        joined_slots([c.values if c else None for c in chains], len(LENS_COLUMNS)),
        np.sum([thinned(chain.log_posterior) for chain in present], axis=0),
        {name: joined_slots([c.masses.get(name) if c else None for c in chains]) for name in names},
    )


def _worst(each: list[Diagnostics]) -> Diagnostics | None:
    if not each:
        return None
    converged, rhat, ess, steps, acceptance = zip(*each, strict=True)
    return Diagnostics(all(converged), max(rhat), min(ess), max(steps), float(np.mean(acceptance)))
