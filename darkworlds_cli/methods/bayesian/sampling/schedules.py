"""Which proposals a walker tries in one sweep, and how often."""

import math
from typing import Any, NamedTuple

import numpy as np

from darkworlds_cli.compiled.arrays import Integers, Vector
from darkworlds_cli.lensing.prior import MAIN, Z_MASS, role_of
from darkworlds_cli.methods.bayesian.posterior import Posterior
from darkworlds_cli.methods.bayesian.sampling.proposals import (
    birth_or_death,
    change_family,
    change_make_up,
    differential_evolution,
    independence,
    random_walk,
    recentre,
    relocate_halo,
    relocate_main,
    swap_labels,
)
from darkworlds_cli.methods.bayesian.sampling.splitting import can_split, split_or_merge

WHOLE_SKY = -1  # in place of a slot

# How many times a sweep tries each of these on one halo, on average.
_PROPOSALS = independence, differential_evolution, random_walk, relocate_halo, recentre
_SEARCHED = 0, 1, 2, 0.3, 0
_MAIN, _FAINT = (1.2, 0.3, 0.1, 0.05, 0), (0, 0.15, 0.3, 2.4, 0)
_WARMING_MAIN, _WARMING_FAINT = (1, 0.5, 0.5, 0.1, 0), (0, 0, 0.1, 0.7, 0)
_CROWDED_MAIN, _CROWDED_FAINT = (1, 1, 0.5, 0.3, 0), (0.7, 1, 0.7, 1.7, 0)
_ALIKE = 1, 2, 1, 1, 0
_TARGET, _NEIGHBOUR = (2, 1, 0.3, 0.2, 0.7), (0, 2, 0.5, 0, 0.3)

Row = tuple[Any, int, float]  # a proposal, its slot, and the probability that it is tried


class Schedule(NamedTuple):
    """One sweep's rows, for compiled code in this process."""

    proposals: Integers  # their addresses
    slots: Integers
    probabilities: Vector

    @classmethod
    def of(cls, rows: list[Row]) -> "Schedule":
        proposals, slots, probabilities = zip(*rows, strict=True)
        addresses = [proposal.compile() for proposal in proposals]
        return cls(np.array(addresses), np.array(slots), np.array(probabilities, float))


def _rows(slot: int, rates: tuple[float, ...]) -> list[Row]:
    return [
        (proposal, slot, min(rate - turn, 1))
        for turn in range(math.ceil(max(rates)))
        for proposal, rate in zip(_PROPOSALS, rates, strict=True)
        if rate > turn
    ]


def search_schedule(halos: int) -> Schedule:
    """A sweep that climbs towards the modes of the first few halos."""
    return Schedule.of([row for slot in range(halos) for row in _rows(slot, _SEARCHED)])


def sampling_schedule(
    posterior: Posterior, is_crowded: bool, is_weak: bool, is_warming: bool
) -> Schedule:
    """A faint halo mostly jumps between modes. In a crowded sky, any halo may have a sharp mode.
    A model whose halos are all alike, such as the cluster one, treats every sky as crowded.
    A weak main halo jumps between modes too.
    """
    rates: Any = (_WARMING_MAIN, _WARMING_FAINT) if is_warming else (_MAIN, _FAINT)
    prior = posterior.prior
    if len(posterior.centres):
        rates = _TARGET, _NEIGHBOUR
    elif is_crowded:
        rates = (_ALIKE, _ALIKE) if prior.are_alike else (_CROWDED_MAIN, _CROWDED_FAINT)
    rows = [row for slot in range(posterior.slots) for row in _rows(slot, rates[role_of(slot)])]
    if not prior.are_alike and not len(posterior.centres) and prior.varies[MAIN, Z_MASS]:
        rows.append((relocate_main, 0, 1 if is_weak else 0.1))
    if prior.usual_families > 1:
        rows.append((change_family, WHOLE_SKY, 0.05))
    if prior.families > prior.usual_families and posterior.slots > 1:
        rows.append((change_make_up, WHOLE_SKY, 1 if is_crowded else 0.1))
    if posterior.slots > 1:
        rows.append((swap_labels, WHOLE_SKY, 0.3 if is_crowded else 0.05))
    if np.isfinite(posterior.log_counts).sum() > 1:
        rows += [(birth_or_death, WHOLE_SKY, 1)] * 4
        if can_split(prior):
            rows.append((split_or_merge, WHOLE_SKY, 1))
    return Schedule.of(rows)
