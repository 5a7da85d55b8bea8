"""Subtraction at any scale: NFW halos, found by matched filters and counted by significance."""

import itertools

import numpy as np

from darkworlds_cli.answer import Answer, Counts, Halo, Round
from darkworlds_cli.lensing.peaks import filter_bank, find_peaks
from darkworlds_cli.lensing.shear_grid import ShearGrid
from darkworlds_cli.methods.subtraction.counting import significant_count
from darkworlds_cli.sky import Sky


def locate(sky: Sky, count_prior: Counts, rounds: int) -> Answer:
    grid = ShearGrid.of(sky.with_weights(sky.weight / sky.noise_level**2))
    filters = filter_bank(grid)
    peaks = list(itertools.islice(find_peaks(grid, filters), rounds))
    found = [Round(peak.position.real, peak.position.imag, peak.strength) for peak in peaks]
    significances = [filters[0].search.significance(peak.snr) for peak in peaks]
    halos = [
        Halo(*place, measurements={"snr": p.snr, "significance": sigmas, "radius": p.radius})
        for place, p, sigmas in zip(found, peaks, significances, strict=True)
    ]
    count = significant_count(np.array(significances), count_prior)
    return Answer(tuple(halos[:count]), rounds=tuple(found))
