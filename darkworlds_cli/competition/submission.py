"""From all skies' answers to the positions to submit."""

import numpy as np

from darkworlds_cli.answer import Answer
from darkworlds_cli.competition import joint
from darkworlds_cli.competition.labels import SUBMISSION_HALOS
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.sky import Array, Box

# What one sky brings to the joint decision: shifts to choose from, or just its positions.
Offer = joint.Options | Array


def offer(answer: Answer, box: Box) -> Offer:
    """Only draws can say what a shift would cost.

    A place past the true count costs nothing, so if the count is unsure, every place is filled.
    """
    if answer.draws is None:
        return np.concatenate([answer.positions, answer.reserves])[:SUBMISSION_HALOS]
    if answer.count_probabilities:
        return _every_place(answer.draws, box)
    if not answer.halos:
        return answer.positions
    draws = answer.matched_lenses()
    return joint.options(answer.positions, draws.positions, draws.mass, box)


def _every_place(draws: Lenses, box: Box) -> Offer:
    """In the order that makes the first n good for n halos, whichever n is true."""
    from darkworlds_cli.geometry.medians import matched_medians

    draws = draws.reshape(-1, draws.shape[-1])
    places = min(draws.shape[1], SUBMISSION_HALOS)
    drawn = min(int(np.isfinite(draws.x).sum(1).max()), places)
    left, bottom, width, height = box
    answer = np.full(places, complex(left + width / 2, bottom + height / 2))  # where no draw helps
    rows = np.arange(len(draws))[:, None]
    draws = draws[rows, np.argsort(-draws.strength, axis=1)[:, :places]]  # NaN sorts last
    if drawn:
        answer[:drawn], order = matched_medians(draws[:, :drawn].positions)
        draws.values[:, :drawn] = draws.values[rows, order]
    return joint.options(answer, draws.positions, draws.mass, box)


def decide(offers: list[Offer]) -> list[Array]:
    """Each sky's complex positions."""
    movable = [offer for offer in offers if isinstance(offer, joint.Options)]
    decided = iter(joint.decide(movable) if movable else [])
    return [next(decided) if isinstance(offer, joint.Options) else offer for offer in offers]
