"""From all skies' answers to the positions to submit."""

from darkworlds_cli.answer import Answer
from darkworlds_cli.competition import joint
from darkworlds_cli.sky import Array

# What one sky brings to the joint decision: shifts to choose from, or just its positions.
Offer = joint.Options | Array


def offer(answer: Answer, side: float) -> Offer:
    """Only draws can say what a shift would cost. It stays within a square of this side."""
    if answer.draws is None or not answer.halos:
        return answer.positions
    draws = answer.matched_lenses()
    return joint.options(answer.positions, draws.positions, draws.mass, side)


def decide(offers: list[Offer]) -> list[Array]:
    """Each sky's complex positions."""
    movable = [offer for offer in offers if isinstance(offer, joint.Options)]
    decided = iter(joint.decide(movable) if movable else [])
    return [next(decided) if isinstance(offer, joint.Options) else offer for offer in offers]
