"""Random choices for compiled code, each from one uniform number."""

import numpy as np

from darkworlds_cli.compiled.wrappers import kernel
from darkworlds_cli.sky import Array


@kernel
def below(limit: int) -> int:
    """A whole number from 0 to limit − 1."""
    return int(np.random.random() * limit)


@kernel
def weighted_choice(probabilities: Array) -> int:
    index, rest = 0, np.random.random() - probabilities[0]
    while rest > 0 and index < len(probabilities) - 1:
        index += 1
        rest -= probabilities[index]
    return index


@kernel
def unit_step() -> float:
    """Uniform about 0 with unit variance, which is cheaper than a normal."""
    return 3.4641 * (np.random.random() - 0.5)
