"""From one sky to its answer."""

import itertools

import numpy as np

from darkworlds_cli.answer import Answer, Counts, Halo, Round, Subtracted
from darkworlds_cli.lensing import maps
from darkworlds_cli.lensing.maps import LookElsewhere
from darkworlds_cli.methods.subtraction import (
    SubtractionModel,
    SubtractionSettings,
    counting,
    rounds,
)
from darkworlds_cli.methods.subtraction.rounds import Clump, polish
from darkworlds_cli.sky import Array, Sky


def locate(
    sky: Sky, count_prior: Counts, model: SubtractionModel, settings: SubtractionSettings
) -> Answer:
    if settings.scale == "spacing":
        return _at_any_scale(sky, count_prior, settings.rounds)
    clumps = rounds.find_clumps(sky, settings, model.fraction, settings.rounds)
    subtracted = tuple(Subtracted(*_place(clump), clump.core, model.fraction) for clump in clumps)
    found = tuple(Round(*_place(clump), model.fraction * clump.strength) for clump in clumps)
    by_significance = settings.counting == "significance"
    count, probabilities = min(count_prior), None
    if len(count_prior) > 1 and by_significance:
        search = LookElsewhere.of(sky)
        significances = np.array([search.significance(clump.snr) for clump in clumps])
        count = min(counting.significant_count(significances, count_prior), len(clumps))
    elif len(count_prior) > 1:
        ratios = counting.ratios_of([clump.strength for clump in clumps])
        count, probabilities = counting.count(ratios, count_prior, settings, model)

    counted = polish(sky, clumps[:count], settings, model)
    reserves: tuple[complex, ...] = ()
    if settings.reserves and count < max(count_prior):
        reserves = _unmatched(polish(sky, clumps[: max(count_prior)], settings, model), counted)
    halos = [
        Halo(
            *_place(clump),
            clump.strength,
            measurements={"snr": clump.snr} if by_significance else {},
        )
        for clump in counted
    ]
    return Answer(
        tuple(halos), probabilities, rounds=found, subtracted=subtracted, reserves=reserves
    )


def _place(clump: Clump) -> tuple[float, float]:
    return clump.position.real, clump.position.imag


def _unmatched(clumps: list[Clump], taken: list[Clump]) -> tuple[complex, ...]:
    """The peaks' positions, without the nearest one to each that is taken."""
    places = [clump.position for clump in clumps]
    for clump in taken:
        del places[int(np.abs(np.array(places) - clump.position).argmin())]
    return tuple(places)


def maps_after_rounds(sky: Sky, answer: Answer) -> list[Array]:
    """Replay an answer's subtractions, for the report."""
    found = []
    for x, y, core, fraction in answer.subtracted:
        sky = rounds.without(sky, [rounds.clump_at(sky, complex(x, y), core, fraction)])
        found.append(maps.snr_map(sky))
    return found


def _at_any_scale(sky: Sky, count_prior: Counts, most: int) -> Answer:
    """NFW halos, found by matched filters and counted by significance."""
    from darkworlds_cli.lensing.matched_filter import filter_bank, find_peaks
    from darkworlds_cli.lensing.shear_grid import ShearGrid

    grid = ShearGrid.of(sky.with_weights(sky.weight / sky.noise_level**2))
    filters = filter_bank(grid)
    peaks = list(itertools.islice(find_peaks(grid, filters), most))
    found = [Round(peak.position.real, peak.position.imag, peak.strength) for peak in peaks]
    significances = [filters[0].search.significance(peak.snr) for peak in peaks]
    halos = [
        Halo(*place, measurements={"snr": p.snr, "significance": sigmas, "radius": p.radius})
        for place, p, sigmas in zip(found, peaks, significances, strict=True)
    ]
    count = counting.significant_count(np.array(significances), count_prior)
    return Answer(tuple(halos[:count]), rounds=tuple(found))
