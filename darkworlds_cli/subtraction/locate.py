"""From one sky to its answer."""

import itertools

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.lensing import maps
from darkworlds_cli.lensing.significance import Search
from darkworlds_cli.sky import Answer, Array, Row, Sky
from darkworlds_cli.subtraction import counting, peeling
from darkworlds_cli.subtraction.hedging import hedge
from darkworlds_cli.subtraction.peeling import Peak
from darkworlds_cli.subtraction.settings import Subtraction, Tuning

_DETECTION = 2.5  # standard deviations, after allowing for the search


def locate(sky: Sky, counts: dict[int, float], model: Tuning, settings: Subtraction) -> Answer:
    """`counts` is the prior of each allowed count."""
    if min(counts) > settings.rounds:
        raise InputError(
            f"{min(counts)} halos need more than subtraction.rounds: {settings.rounds}"
        )
    peaks = peeling.peel(sky, settings, model.fraction, settings.rounds)
    count, facts = min(counts), {}
    if len(counts) > 1 and sky.origin is not None:
        # Ratios learnt from the competition say nothing about a real field, which may be blank.
        search = Search(sky)
        count = len(
            list(itertools.takewhile(lambda p: search.significance(p.snr) > _DETECTION, peaks))
        )
    elif len(counts) > 1:
        ratios = counting.ratios_of([peak.strength for peak in peaks])
        count, chances = counting.count(ratios, counts, settings, model)
        facts = (
            {f"p{n}": chances.get(n, 0.0) for n in range(max(*chances, 3) + 1)} if chances else {}
        )

    arrays = {
        "subtracted": np.array(
            [(p.position.real, p.position.imag, p.core, model.fraction) for p in peaks]
        )
    }
    peaks[:count] = polish(sky, peaks[:count], settings, model)
    rounds: list[Row] = [
        {"x": peak.position.real, "y": peak.position.imag, "strength": peak.strength}
        for peak in peaks
    ]
    halos = [row | {"r68": None, "r95": None} for row in rounds[:count]]
    if sky.origin is not None:
        halos = [row | {"snr": peak.snr} for row, peak in zip(halos, peaks, strict=False)]
    return Answer(halos, facts, {"rounds": rounds}, arrays)


def polish(sky: Sky, peaks: list[Peak], settings: Subtraction, model: Tuning) -> list[Peak]:
    """The steps that need the count."""
    if settings.refit and len(peaks) > 1:
        peaks = peeling.refit(sky, peaks, settings, model.fraction)
    if settings.hedge and len(peaks) > 1 and sky.origin is None:
        peaks = hedge(sky, peaks, settings, model.faint_strength)
    return peaks


def maps_after_rounds(sky: Sky, answer: Answer) -> list[Array]:
    """Replay a saved answer's subtractions, for the report."""
    found = []
    for x, y, core, fraction in answer.arrays["subtracted"]:
        sky = peeling.without(sky, [peeling.measure(sky, complex(x, y), core, fraction)])
        found.append(maps.significance_map(sky))
    return found
