"""Convergence diagnostics for draws shaped [step, walker, quantity] (Vehtari et al. 2021)."""

import numpy as np

from darkworlds_cli.sky import Array, Row


def rhat(draws: Array, ensembles: int) -> Array:
    """Split R-hat, in which each half of each independent ensemble is one pooled chain."""
    half, quantities = len(draws) // 2, draws.shape[2]
    chains = draws[-2 * half :].reshape(2, half, ensembles, -1, quantities)
    chains = chains.transpose(4, 0, 2, 1, 3).reshape(quantities, 2 * ensembles, -1)
    between = chains.mean(2).var(1, ddof=1)
    return np.sqrt(1 + between / (chains.var(2).mean(1) + _noise_floor(chains[:, 0, 0])))


def effective_size(draws: Array) -> Array:
    """Walkers that sit apart count as correlated, since deviations are from the overall mean."""
    steps, walkers, _ = draws.shape
    series = np.ascontiguousarray(draws.transpose(2, 1, 0))
    series = series - series.mean((1, 2), keepdims=True)
    spectrum = np.fft.rfft(series, 2 * steps)
    power = (spectrum.real**2 + spectrum.imag**2).sum(1)
    covariance = np.fft.irfft(power)[:, : steps // 2 * 2]
    correlation = covariance / (covariance[:, :1] + steps * walkers * _noise_floor(draws[0, :1].T))
    # Geyer's rule: sum pairs of lags for as long as they stay positive, never letting them grow.
    pairs = np.minimum.accumulate(correlation[:, ::2] + correlation[:, 1::2], axis=1)
    return steps * walkers / np.maximum(2 * np.maximum(pairs, 0).sum(1) - 1, 1)


def _noise_floor(typical: Array) -> Array:
    """A variance below which a quantity counts as constant."""
    return 1e-20 * (1 + typical**2)


def summarise(names: list[str], draws: Array) -> list[Row]:
    """The usual posterior table, a row for each quantity."""
    flat = draws.reshape(-1, len(names))
    sizes, spreads = effective_size(draws), flat.std(0, ddof=1)
    low, median, high = np.quantile(flat, [0.025, 0.5, 0.975], axis=0)
    columns = {
        "mean": flat.mean(0),
        "sd": spreads,
        "mcse": spreads / np.sqrt(sizes),
        "median": median,
        "2.5%": low,
        "97.5%": high,
        "efficiency": sizes / len(flat),
    }
    return [
        {"parameter": name} | {key: float(values[index]) for key, values in columns.items()}
        for index, name in enumerate(names)
    ]
