"""A faint halo's highest peak is usually noise. Answer between the peaks, as their odds advise."""

from dataclasses import replace

import numpy as np

from darkworlds_cli.geometry.medians import weighted_medians
from darkworlds_cli.lensing import maps
from darkworlds_cli.methods.subtraction import rounds
from darkworlds_cli.methods.subtraction.rounds import Peak
from darkworlds_cli.methods.subtraction.settings import SubtractionSettings
from darkworlds_cli.sky import Sky


def hedge(
    sky: Sky, peaks: list[Peak], settings: SubtractionSettings, strength: float
) -> list[Peak]:
    """Move all but the first to the k-medians of where halos of a typical `strength` could be."""
    main, faint = peaks[0], peaks[1:]
    xs, ys = rounds.grid(sky, settings)
    allowed = rounds.searchable(sky, settings)
    probabilities = np.zeros(allowed.sum())
    for index in range(len(faint)):
        residual = rounds.without(sky, [main, *faint[:index]])
        overlap, power = maps.signal_map(residual, xs, ys, settings.faint_core)
        log_odds = (strength * overlap - strength**2 * power / 2) / residual.noise_level**2
        odds = np.exp(log_odds[allowed] - log_odds[allowed].max())
        probabilities += odds / odds.sum()
    centres = np.array([peak.position for peak in faint])
    places, cell = (xs + 1j * ys[:, None])[allowed], xs[1] - xs[0]
    centres = weighted_medians(places, probabilities, centres, softening=cell / 2)
    return [main, *(replace(p, position=complex(c)) for p, c in zip(faint, centres, strict=True))]
