"""Join the fits of a catalogue's targets into one answer, with a halo for every target."""

import dataclasses
import math

import numpy as np

from darkworlds_cli.answer import Answer, Diagnostics, Draws, Halo
from darkworlds_cli.catalogues.clusters.targets import Target, Targets
from darkworlds_cli.lenses import LENS_COLUMNS
from darkworlds_cli.sky import Array

# What is known of a target that was not weighed.
_UNMEASURED = dict.fromkeys(("m200", "m200_low", "m200_high", "m200_upper95"))

Fit = Answer | str  # of one target, or else why there is none


def joined(targets: Targets, fits: list[Fit], z_lens: float | None) -> Answer:
    answers = [fit for fit in fits if isinstance(fit, Answer)]
    pairs = list(zip(targets, fits, strict=True))
    warnings = [
        f"{target.label}: {warning}" if len(targets) > 1 or isinstance(fit, str) else warning
        for target, fit in pairs
        for warning in _warnings(target, fit, z_lens)
    ]
    whole = answers[0] if len(fits) == len(answers) == 1 else Answer(())
    if len(fits) > 1 and answers:
        whole = Answer((), draws=_side_by_side(fits), diagnostics=_worst(answers))
    return dataclasses.replace(
        whole,
        halos=tuple(_halo(target, fit, z_lens) for target, fit in pairs),
        profiles=tuple([] if isinstance(fit, str) else fit.profiles[0] for fit in fits),
        warnings=tuple(warnings),
        is_targeted=True,
    )


def _warnings(target: Target, fit: Fit, z_lens: float | None) -> tuple[str, ...]:
    if isinstance(fit, str):
        return (fit,)
    if target.z or z_lens:
        return fit.warnings
    return "it has no mass, as it has no redshift; give --z-lens", *fit.warnings


def _halo(target: Target, fit: Fit, z_lens: float | None) -> Halo:
    known = {"name": target.name, "z": target.z or z_lens}
    if isinstance(fit, str):
        place = {"ra": target.ra, "dec": target.dec}
        return Halo(math.nan, math.nan, math.nan, measurements=known | place | _UNMEASURED)
    return fit.halos[0].with_measurements(known | fit.halos[0].measurements)


def _side_by_side(fits: list[Fit]) -> Draws:
    """A slot for each target. Longer chains are thinned to the shortest one's length."""
    chains = [fit.draws if isinstance(fit, Answer) else None for fit in fits]
    present = [chain for chain in chains if chain is not None]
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


def _worst(answers: list[Answer]) -> Diagnostics:
    each = [answer.diagnostics for answer in answers if answer.diagnostics]
    converged, rhat, ess, steps, acceptance = zip(*each, strict=True)
    return Diagnostics(all(converged), max(rhat), min(ess), max(steps), float(np.mean(acceptance)))
