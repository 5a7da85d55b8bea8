"""What a command would print as a warning, through Python's `warnings`."""

import warnings
from collections.abc import Iterable, Iterator

from darkworlds_cli.answer import Answer
from darkworlds_cli.errors import some

_MOST_SHOWN = 5  # for one call
_UNCONVERGED = 'the sampler did not converge; try bayesian={"effort": "thorough"}'


class DarkWorldsWarning(UserWarning):
    """Something to know before trusting a result."""


def warn(messages: Iterable[str]) -> None:
    """At the user's line, so only a public function may call this, and directly."""
    shown = list(messages)
    if len(shown) > _MOST_SHOWN:
        more = len(shown) - _MOST_SHOWN + 1
        shown[-more:] = [f"{more:,} more warnings, which are in each result's `warnings`"]
    for message in shown:
        warnings.warn(message, DarkWorldsWarning, stacklevel=3)


def warnings_of(answers: Iterable[tuple[str, Answer]]) -> Iterator[str]:
    """From each sky's id and answer. Skies that have the same warning share one line."""
    skies: dict[str, list[str]] = {}
    for sky, answer in answers:
        for message in ([] if answer.converged else [_UNCONVERGED]) + [*answer.warnings]:
            skies.setdefault(message, []).append(sky)
    return (f"{some(ids, 3)}: {message}" for message, ids in skies.items())
