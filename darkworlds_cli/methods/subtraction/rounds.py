"""The rounds: fit a clump to the highest peak, subtract it, and look again. Then polish them."""

from dataclasses import dataclass, replace

import numpy as np

from darkworlds_cli.geometry.medians import weighted_medians
from darkworlds_cli.lensing import maps
from darkworlds_cli.methods.subtraction import SubtractionModel, SubtractionSettings
from darkworlds_cli.sky import Array, Sky

_FLAT = 1e8  # a core so wide that the filter is the plain mean


@dataclass(frozen=True)
class Clump:
    """The halo that explains one peak."""

    position: complex
    strength: float
    snr: float
    core: float
    shapes: Array  # what subtracting it takes from each galaxy


def find_clumps(
    sky: Sky, settings: SubtractionSettings, fraction: float, rounds: int
) -> list[Clump]:
    xs, ys, allowed = search_grid(sky, settings)
    clumps: list[Clump] = []
    for index in range(rounds):
        cores = [settings.faint_core] if index else list(settings.main_cores)
        cores = [_FLAT] if settings.filter == "plain" else cores
        residual = without(sky, clumps)
        signal = maps.signal_map(residual, xs, ys, cores[0]).snr
        # Transposed, so that a tie goes to the lowest x.
        column, row = divmod(int(np.where(allowed, signal, -np.inf).T.argmax()), len(ys))
        allowed[row, column] = False
        clumps.append(_fit(residual, complex(xs[column], ys[row]), cores, settings, fraction))
    return clumps


def polish(
    sky: Sky, clumps: list[Clump], settings: SubtractionSettings, model: SubtractionModel
) -> list[Clump]:
    """The steps that need the count: fit each again with the others removed, and hedge."""
    clumps = list(clumps)
    if settings.refit and len(clumps) > 1:
        for index, clump in enumerate(clumps):
            residual = without(sky, clumps[:index] + clumps[index + 1 :])
            clumps[index] = _fit(residual, clump.position, [clump.core], settings, model.fraction)
    if settings.hedge and len(clumps) > 1:
        clumps = _hedge(sky, clumps, settings, model.faint_strength)
    return clumps


def without(sky: Sky, clumps: list[Clump]) -> Sky:
    return sky.with_shapes(sky.e - sum(clump.shapes for clump in clumps))


def search_grid(sky: Sky, settings: SubtractionSettings) -> tuple[Array, Array, Array]:
    """The x and y of cell centres, or for the plain filter of its authors' lower left corners, and
    which points [y, x] are in the footprint and not rejected for being at its edge.
    """
    left, bottom, width, height = sky.footprint.box
    xs, ys = sky.footprint.grid(0, settings.cells)
    if settings.filter == "plain":
        xs, ys = xs - (xs[0] - left), ys - (ys[0] - bottom)
    across, up = np.abs((xs - left) / width - 0.5), np.abs((ys - bottom) / height - 0.5)
    is_inside = np.maximum(across, up[:, None]) <= 0.5 - settings.edge + 1e-9
    return xs, ys, sky.footprint.covers(xs, ys) & is_inside


def _fit(
    sky: Sky, position: complex, cores: list[float], settings: SubtractionSettings, fraction: float
) -> Clump:
    if settings.refine:
        position = _refine(sky, position, cores[0], settings)
    return max((clump_at(sky, position, core, fraction) for core in cores), key=lambda p: p.snr)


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


def clump_at(sky: Sky, position: complex, core: float, fraction: float) -> Clump:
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
    return Clump(
        position, float(strength), float(snr), core, fraction * strength * falloff * pattern
    )


def _hedge(
    sky: Sky, clumps: list[Clump], settings: SubtractionSettings, strength: float
) -> list[Clump]:
    """A faint halo's highest peak is usually noise. So answer between the peaks, as their odds
    advise: move all but the first to the k-medians of where halos of a typical `strength` could be.
    """
    main, faint = clumps[0], clumps[1:]
    xs, ys, allowed = search_grid(sky, settings)
    probabilities = np.zeros(allowed.sum())
    for index in range(len(faint)):
        residual = without(sky, [main, *faint[:index]])
        overlap, power = maps.signal_map(residual, xs, ys, settings.faint_core)
        log_odds = (strength * overlap - strength**2 * power / 2) / residual.noise_level**2
        odds = np.exp(log_odds[allowed] - log_odds[allowed].max())
        probabilities += odds / odds.sum()
    centres = np.array([clump.position for clump in faint])
    places, cell = (xs + 1j * ys[:, None])[allowed], xs[1] - xs[0]
    centres = weighted_medians(places, probabilities, centres, softening=cell / 2)
    return [main, *(replace(p, position=complex(c)) for p, c in zip(faint, centres, strict=True))]
