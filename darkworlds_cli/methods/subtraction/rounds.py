"""The rounds: find the highest peak, measure its strength m, subtract it, and look again."""

from dataclasses import dataclass

import numpy as np

from darkworlds_cli.lensing import maps
from darkworlds_cli.methods.subtraction.settings import SubtractionSettings
from darkworlds_cli.sky import Array, Sky

_FLAT = 1e8  # a core so wide that the filter is the plain mean


@dataclass(frozen=True)
class Peak:
    position: complex
    strength: float
    snr: float
    core: float
    shapes: Array  # what subtracting it takes from each galaxy


def find_peaks(sky: Sky, settings: SubtractionSettings, fraction: float, rounds: int) -> list[Peak]:
    xs, ys = grid(sky, settings)
    allowed = searchable(sky, settings)
    peaks: list[Peak] = []
    for index in range(rounds):
        cores = _cores(settings, index)
        residual = without(sky, peaks)
        signal = maps.signal_map(residual, xs, ys, cores[0]).snr
        # Transposed, so that a tie goes to the lowest x.
        column, row = divmod(int(np.where(allowed, signal, -np.inf).T.argmax()), len(ys))
        allowed[row, column] = False
        peaks.append(_fit(residual, complex(xs[column], ys[row]), cores, settings, fraction))
    return peaks


def refit(
    sky: Sky, peaks: list[Peak], settings: SubtractionSettings, fraction: float
) -> list[Peak]:
    """Fit each again, with the others removed."""
    peaks = list(peaks)
    for index, peak in enumerate(peaks):
        residual = without(sky, peaks[:index] + peaks[index + 1 :])
        peaks[index] = _fit(residual, peak.position, [peak.core], settings, fraction)
    return peaks


def without(sky: Sky, peaks: list[Peak]) -> Sky:
    return sky.with_shapes(sky.e - sum(peak.shapes for peak in peaks))


def grid(sky: Sky, settings: SubtractionSettings) -> tuple[Array, Array]:
    """Cell centres, or for the plain filter its authors' lower left corners."""
    xs, ys = sky.footprint.grid(0, settings.cells)
    if settings.filter == "plain":
        return xs - (xs[0] - sky.footprint.left), ys - (ys[0] - sky.footprint.bottom)
    return xs, ys


def searchable(sky: Sky, settings: SubtractionSettings) -> Array:
    """The grid's points that are in the footprint, and not rejected for being at its edge."""
    xs, ys = grid(sky, settings)
    left, bottom, width, height = sky.footprint.box
    across, up = np.abs((xs - left) / width - 0.5), np.abs((ys - bottom) / height - 0.5)
    return sky.footprint.covers(xs, ys) & (
        np.maximum(across, up[:, None]) <= 0.5 - settings.edge + 1e-9
    )


def _cores(settings: SubtractionSettings, index: int) -> list[float]:
    if settings.filter == "plain":
        return [_FLAT]
    return list(settings.main_cores) if index == 0 else [settings.faint_core]


def _fit(
    sky: Sky, position: complex, cores: list[float], settings: SubtractionSettings, fraction: float
) -> Peak:
    if settings.refine:
        position = _refine(sky, position, cores[0], settings)
    return max((measure(sky, position, core, fraction) for core in cores), key=lambda p: p.snr)


def _refine(sky: Sky, position: complex, core: float, settings: SubtractionSettings) -> complex:
    """The mean of the likelihood on a finer patch, which is steadier than its highest point."""
    left, bottom, width, height = sky.footprint.box
    offsets = np.linspace(-0.6, 0.6, 9) * min(core, width / 10)
    margin = settings.edge
    xs = np.clip(position.real + offsets, left + margin * width, left + (1 - margin) * width)
    ys = np.clip(position.imag + offsets, bottom + margin * height, bottom + (1 - margin) * height)
    snr = np.maximum(maps.signal_map(sky, xs, ys, core).snr / sky.noise_level, 0)
    odds = np.exp((snr**2 - snr.max() ** 2) / 2)
    return complex(odds.sum(0) @ xs, odds.sum(1) @ ys) / odds.sum()


def measure(sky: Sky, position: complex, core: float, fraction: float) -> Peak:
    """The strength m whose subtraction leaves no signal at this point.

    A halo adds m·t / √(r² + core²) to a shape, where t is the unit tangential pattern.
    """
    offsets = sky.x - position.real + 1j * (sky.y - position.imag)
    squares = offsets.real**2 + offsets.imag**2 + 1e-12
    pattern = -(offsets**2) / squares
    weights = sky.weight / np.sqrt(squares + core**2)
    falloff = 1 / np.sqrt(squares + (0 if core == _FLAT else core**2))
    overlap = weights @ (sky.e * pattern.conj()).real
    strength = overlap / (weights @ falloff)
    snr = overlap / np.sqrt(weights @ (weights / sky.weight)) / sky.noise_level
    return Peak(
        position, float(strength), float(snr), core, fraction * strength * falloff * pattern
    )
