"""The competition's metric: score = F / 1000 + G."""

from dataclasses import dataclass

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.geometry.matching import match
from darkworlds_cli.sky import Array, Row, Truth

PIXELS_PER_POINT = 1000.0


def axes(halos: Array, reference: Array | complex, count: Array | int) -> Array:
    """The unit vectors that error angles are measured from, for halos [..., halo]."""
    return np.where(np.equal(count, 1), 1, unit(halos - reference))


def unit(vectors: Array) -> Array:
    """A vector of no length has the angle 0."""
    lengths = np.abs(vectors)
    return np.divide(vectors, lengths, out=np.ones_like(vectors), where=lengths > 0)


@dataclass(frozen=True)
class Errors:
    """An entry for each true halo of each sky."""

    sky: Array  # the sky's index
    count: Array  # that sky's true count
    is_main: Array
    prediction: Array  # the index of the prediction that it is matched to
    distance: Array
    direction: Array  # the complex unit vector of the error angle

    def summary(self, chosen: Array | slice = slice(None)) -> Row:
        """The metric over some of the halos, given as a mask or as indices."""
        distance = self.distance[chosen]
        f, g = float(distance.mean()), float(abs(self.direction[chosen].mean()))
        median = float(np.median(distance))
        score = f / PIXELS_PER_POINT + g
        return {"score": score, "F": f, "G": g, "median": median, "halos": len(distance)}

    def breakdown(self) -> Row:
        """The metric, then the same by true count and by the halo's role."""
        roles = {"main": self.is_main, "faint": ~self.is_main}
        return self.summary() | {
            "skies": len(np.unique(self.sky)),
            "by_count": {str(n): self.summary(self.count == n) for n in np.unique(self.count)},
            "by_role": {name: self.summary(mask) for name, mask in roles.items() if mask.any()},
        }


def measure(predictions: list[Array], truths: list[Truth]) -> Errors:
    """Only a sky's first n predictions count. Missing ones are at 0, as in a submission."""
    if not any(len(truth.positions) for truth in truths):
        raise InputError("no sky has a true halo, so there is nothing to score")
    columns = []
    for index, (predicted, truth) in enumerate(zip(predictions, truths, strict=True)):
        count = len(truth.positions)
        predicted = np.concatenate([predicted, np.zeros(count, complex)])[:count]
        order = match(predicted, truth.positions)
        gaps = predicted - truth.positions[order]
        directions = unit(gaps) * axes(truth.positions, truth.reference, count)[order].conj()
        labels = np.full(count, index), np.full(count, count), order == 0, np.arange(count)
        columns.append((*labels, np.abs(gaps), directions))
    return Errors(*map(np.concatenate, zip(*columns, strict=True)))
