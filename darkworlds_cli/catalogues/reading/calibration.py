"""From measured shapes to estimates of the shear: g = (e / response − c) / (1 + ⟨m⟩).

Shapes are divided only by weighted means, since one galaxy's own response is mostly noise. Where
there are redshift bins, each has its own means.
Metadetection lists each galaxy five times: as observed, and sheared by ±0.01 in e1 and in e2.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from darkworlds_cli.catalogues.catalogue import MIN_GALAXIES
from darkworlds_cli.catalogues.reading.shapes import STEP
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.columns import loosely
from darkworlds_cli.formats.galaxy_tables import UNSHEARED, GalaxyTable, Reading
from darkworlds_cli.sky import Array

Columns = dict[str, Array]  # e, weight, dec, and whichever of bin and the calibrations there are

_INTRINSIC_SCATTER = 0.37  # of each component of real galaxies' distortions
_STEPS = {"1p": STEP, "1m": -STEP, "2p": 1j * STEP, "2m": -1j * STEP}
_PATCHES, _LARGEST_ERROR = 30, 0.1


class Mean(NamedTuple):
    value: float
    error: float

    @property
    def is_precise(self) -> bool:
        return self.error < _LARGEST_ERROR * self.value


class Response(NamedTuple):
    """How far each galaxy's e1 and e2 move, on average, for a unit of shear."""

    r11: Array | float
    r22: Array | float
    source: str


def find_response(
    table: GalaxyTable, reading: Reading, columns: Columns, copies: Columns
) -> Response | None:
    """The first that there is of --response, R11 and R22, metadetection's, and a distortion's.

    `copies` has the sheared rows as well as those of `columns`.
    """
    if fixed := reading.fixed_response:
        return Response(fixed, fixed, "--response")
    if keys := [key for key in ("r11", "r22") if key in columns]:
        names = " and ".join(
            dict.fromkeys(table.headings.get(k, "the sheared columns") for k in keys)
        )
        means = [
            _response(
                table, names, _mean_of(columns[key] + columns.get("r_sel", 0), columns), columns
            )
            for key in keys
        ]
        return Response(means[0], means[-1], f"from {names}")
    if "shear" in copies:
        response = _response(table, "the sheared copies", _metadetected(copies), columns)
        return Response(response, response, "from the sheared copies")
    if not holds_distortions(table, reading):
        return None
    if "rms_e" in columns:
        variance = _by_bin(_mean_of(columns["rms_e"] ** 2, columns), columns)
    else:  # measurement noise adds to the observed scatter, but leaves the response alone
        observed = np.average(np.abs(columns["e"]) ** 2, weights=columns["weight"]) / 2
        variance = min(observed, _INTRINSIC_SCATTER**2)
    twice, scatter = 2 * (1 - variance), np.sqrt(np.mean(variance))
    return Response(twice, twice, f"2R, for distortions of intrinsic scatter {scatter:.2f}")


Measure = Callable[[int | None], Mean]  # of one bin, or with None of all the galaxies


def _response(table: GalaxyTable, source: str, measure: Measure, columns: Columns) -> Array | float:
    whole = measure(None)
    is_scrap = len(columns["e"]) < MIN_GALAXIES  # a mosaic's edge, which counts for little
    if whole.value > 0.05 and (whole.is_precise or is_scrap):
        return _by_bin(measure, columns)
    if np.isnan(whole.value):
        raise InputError(
            f"{table.name} lacks the sheared copies that give the shear response; "
            "add them, or give --response NUMBER, which is 1 for calibrated shapes"
        )
    raise InputError(
        f"{table.name}: the shear response from {source} is {whole.value:.2f} ± {whole.error:.2f}, "
        "which is too low or too noisy to divide by. Cut any failed rows with --where, or give the "
        "whole survey's as --response NUMBER"
    )


def _by_bin(measure: Measure, columns: Columns) -> Array | float:
    """Each galaxy's bin's mean. A bin that is too small for its own takes that of all the bins."""
    whole = measure(None)
    if "bin" not in columns:
        return whole.value
    means = map(measure, range(columns["bin"].max() + 1))
    return np.array([(mean if mean.is_precise else whole).value for mean in means])[columns["bin"]]


def _rows_in(columns: Columns, bin: int | None) -> Array | slice:
    return slice(None) if bin is None else columns["bin"] == bin


def _mean_of(column: Array, columns: Columns) -> Measure:
    def measure(bin: int | None) -> Mean:
        values, weight = (each[_rows_in(columns, bin)] for each in (column, columns["weight"]))
        mean = np.sum(weight * values) / weight.sum()
        error = np.linalg.norm(weight * (values - mean)) / weight.sum()
        return Mean(float(mean), float(error) if len(values) > 10 else np.inf)

    return measure


def _metadetected(copies: Columns) -> Measure:
    """The mean of R11 and R22, where R11 = (⟨e1⟩₁ₚ − ⟨e1⟩₁ₘ) / 0.02. One of the two will do.

    A galaxy's copies share most of their noise, so the error comes from a jackknife over bands of
    Dec, which leaves them out together.
    """
    edges = np.quantile(copies["dec"], np.linspace(0, 1, _PATCHES + 1)[1:-1])
    steps = [
        step for step in _STEPS.values() if step in copies["shear"] and -step in copies["shear"]
    ]

    def measure(bin: int | None) -> Mean:
        in_bin = _rows_in(copies, bin)
        shears, e, weight, dec = (copies[key][in_bin] for key in ("shear", "e", "weight", "dec"))
        patch, response, without_each = np.searchsorted(edges, dec), 0.0, np.zeros(_PATCHES)
        for step in steps:
            rows = shears == step
            weights = np.bincount(patch[rows], weight[rows], _PATCHES)
            sums = np.bincount(patch[rows], weight[rows] * (e[rows] / step).real, _PATCHES)
            response += sums.sum() / weights.sum() / len(steps)
            without_each += (sums.sum() - sums) / (weights.sum() - weights) / len(steps)
        return Mean(float(response or np.nan), float(without_each.std() * np.sqrt(_PATCHES - 1)))

    return measure


def shears_of(labels: Array) -> Array:
    """The complex shear that each label, such as noshear or 1p, stands for; or else NaN."""
    names, which = np.unique(labels.astype(str), return_inverse=True)
    known = dict.fromkeys(UNSHEARED, 0j) | _STEPS | {k[::-1]: step for k, step in _STEPS.items()}
    spelled = (
        re.sub(r"^(sheared|shear|g|e)(?=\d)|(?<=p)lus|(?<=m)inus", "", loosely(name))
        for name in names
    )
    return np.array([known.get(name, np.nan) for name in spelled], complex)[which]


def applied_shears(table: GalaxyTable) -> Array:
    """The shear that each row of a metadetection catalogue was given."""
    shears = shears_of(labels := table.stored("shear_type"))
    if not (shears == 0).any():
        raise InputError(
            f"{table.name}: the column {table.headings['shear_type']} holds "
            f"{some(np.unique(labels).astype(str), 5)}, but never noshear; "
            + table.wanted.how_to_ignore("shear_type")
        )
    return shears


def holds_distortions(table: GalaxyTable, reading: Reading) -> bool:
    """Only distortions come with an rms_e. Axes give a shear."""
    heading = loosely(table.headings.get("e1", ""))
    has_scatter = heading == "e1" and "rms_e" in table.columns
    return bool(heading) and (has_scatter or reading.shape == "distortion")


def calibrate(columns: Columns, response: Response | None) -> tuple[Array, list[str]]:
    """The shears, and each step that was taken in words."""
    e, steps = columns["e"], []
    if response:
        e = e.real / response.r11 + 1j * (e.imag / response.r22)
        values = " and ".join(dict.fromkeys(map(_in_words, response[:2])))
        steps.append(f"divided by a response of {values} ({response.source})")
    for key, direction in (("c1", 1), ("c2", 1j)):
        if key in columns:
            e = e - direction * columns[key]
            mean = np.average(columns[key], weights=columns["weight"])
            steps.append(f"subtracted {key} (mean {mean:.2g})")
    for key in ("m", "m_sel"):
        if key in columns:
            factor = _by_bin(_mean_of(1 + columns[key], columns), columns)
            e = e / factor
            steps.append(f"divided by 1 + {key} = {_in_words(factor)}")
    return e, steps


def _in_words(factor: Array | float) -> str:
    low, high = f"{np.min(factor):.3f}", f"{np.max(factor):.3f}"
    return low if low == high else f"{low} to {high} by bin"
