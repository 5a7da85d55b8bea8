"""From one sky to its answer."""

import numpy as np

from darkworlds_cli.answer import Answer, Counts, Halo, Round, Subtracted
from darkworlds_cli.lensing import maps
from darkworlds_cli.lensing.significance import LookElsewhere
from darkworlds_cli.methods.subtraction import counting, rounds
from darkworlds_cli.methods.subtraction.hedging import hedge
from darkworlds_cli.methods.subtraction.rounds import Peak
from darkworlds_cli.methods.subtraction.settings import SubtractionModel, SubtractionSettings
from darkworlds_cli.sky import Array, Sky


def locate(
    sky: Sky, count_prior: Counts, model: SubtractionModel, settings: SubtractionSettings
) -> Answer:
    peaks = rounds.find_peaks(sky, settings, model.fraction, settings.rounds)
    subtracted = [
        Subtracted(p.position.real, p.position.imag, p.core, model.fraction) for p in peaks
    ]
    by_significance = settings.counting == "significance"
    count, probabilities = min(count_prior), None
    if len(count_prior) > 1 and by_significance:
        search = LookElsewhere.of(sky)
        significances = np.array([search.significance(peak.snr) for peak in peaks])
        count = min(counting.significant_count(significances, count_prior), len(peaks))
    elif len(count_prior) > 1:
        ratios = counting.ratios_of([peak.strength for peak in peaks])
        count, probabilities = counting.count(ratios, count_prior, settings, model)

    counted = polish(sky, peaks[:count], settings, model)
    reserves: tuple[complex, ...] = ()
    if settings.reserves and count < max(count_prior):
        reserves = _unmatched(polish(sky, peaks[: max(count_prior)], settings, model), counted)
    peaks[:count] = counted
    found = [Round(peak.position.real, peak.position.imag, peak.strength) for peak in peaks]
    halos = [
        Halo(*place, measurements={"snr": peak.snr} if by_significance else {})
        for place, peak in zip(found[:count], peaks, strict=False)
    ]
    return Answer(
        tuple(halos),
        probabilities,
        rounds=tuple(found),
        subtracted=tuple(subtracted),
        reserves=reserves,
    )


def _unmatched(peaks: list[Peak], taken: list[Peak]) -> tuple[complex, ...]:
    """The peaks' positions, without the nearest one to each that is taken."""
    places = [peak.position for peak in peaks]
    for peak in taken:
        del places[int(np.abs(np.array(places) - peak.position).argmin())]
    return tuple(places)


def polish(
    sky: Sky, peaks: list[Peak], settings: SubtractionSettings, model: SubtractionModel
) -> list[Peak]:
    """The steps that need the count."""
    if settings.refit and len(peaks) > 1:
        peaks = rounds.refit(sky, peaks, settings, model.fraction)
    if settings.hedge and len(peaks) > 1:
        peaks = hedge(sky, peaks, settings, model.faint_strength)
    return peaks


def maps_after_rounds(sky: Sky, answer: Answer) -> list[Array]:
    """Replay an answer's subtractions, for the report."""
    found = []
    for x, y, core, fraction in answer.subtracted:
        sky = rounds.without(sky, [rounds.measure(sky, complex(x, y), core, fraction)])
        found.append(maps.snr_map(sky))
    return found
