"""The competition's metric, for answers or for plain arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from darkworlds_cli.answer import Answer
from darkworlds_cli.api.arguments import listed
from darkworlds_cli.competition.score import scores
from darkworlds_cli.errors import InputError
from darkworlds_cli.sky import Array, Row, Truth


def score(answers: Iterable[Any], truths: Iterable[Any], references: Any = None) -> Row:
    """As `score --json` prints it. Each sky's answer is an Answer or its positions, and its truth
    a Truth or its positions, heaviest first. Positions are rows of x and y, or complex numbers.

    With plain truths, `references` are the skies' centres of mass, which G needs. Without them,
    each sky's halos are taken to have equal masses.
    """
    answers, truths = listed(answers, "answers"), listed(truths, "truths")
    if len(answers) != len(truths):
        raise InputError(f"there are {len(answers)} answers but {len(truths)} truths")
    centres = None if references is None else _positions(references, "references")
    if centres is not None and len(centres) != len(truths):
        raise InputError(f"there are {len(centres)} references but {len(truths)} truths")
    predictions = [
        answer.positions if isinstance(answer, Answer) else _positions(answer, f"answer {index}")
        for index, answer in enumerate(answers)
    ]
    known = [as_truth(t, i, None if centres is None else centres[i]) for i, t in enumerate(truths)]
    return scores([predictions], known)[0]


def as_truth(truth: Any, index: int, reference: complex | None = None) -> Truth:
    """A position of 0, 0 stands for no halo, as in a truth file."""
    if isinstance(truth, Truth):
        return truth
    positions = _positions(truth, f"truth {index}")
    positions = positions[positions != 0]
    middle = positions.sum() / max(len(positions), 1)
    return Truth(positions, complex(middle if reference is None else reference))


def _positions(values: Any, name: str) -> Array:
    advice = f"{name} must hold finite positions: rows of x and y, or complex numbers"
    try:
        array = np.asarray(values)
        if array.ndim > 1 and array.dtype.kind != "c" and array.shape[-1] != 2:
            raise InputError(advice)
        pairs = array.dtype.kind != "c"
        positions = array.astype(float).reshape(-1, 2) @ [1, 1j] if pairs else array.ravel()
    except (ValueError, TypeError) as error:
        raise InputError(advice) from error
    if not np.isfinite(positions).all():
        raise InputError(advice)
    return positions
