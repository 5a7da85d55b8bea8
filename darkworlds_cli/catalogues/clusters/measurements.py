"""What a catalogue's halos gain: RA and Dec, a significance, a profile and perhaps a mass."""

import dataclasses
import math

import numpy as np

from darkworlds_cli.answer import Answer
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.clusters.shear_profiles import shear_profiles
from darkworlds_cli.catalogues.settings import TargetSettings
from darkworlds_cli.geometry import projection
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.maps import LookElsewhere
from darkworlds_cli.lensing.masses import axis_ratio, known_masses
from darkworlds_cli.lensing.matched_filter import MatchedFilter
from darkworlds_cli.lensing.prior import centre_densities
from darkworlds_cli.lensing.shear_grid import ShearGrid
from darkworlds_cli.sky import Array, Centre, LensPlane, Row

DETECTION = 2.0  # the significance below which a mass may be 0
_STRONG_B_MODE = 3.7  # its significance
_VARIANCE_SCATTER = 10.0  # over the root of a map's patches: noise seldom adds more variance


def with_measurements(sky: Catalogue, answer: Answer, settings: TargetSettings) -> Answer:
    """The halos come surest first."""
    grid, lenses = ShearGrid.of(sky), answer.typical_lenses()
    if answer.neighbours is not None:
        lenses = Lenses(np.concatenate([lenses.values, answer.neighbours.values]))
    if answer.draws is not None:
        offset = _offset(sky, answer) if sky.centres else {}
        answer = answer.with_measurements(
            _detection(sky, grid, lenses, index, offset) | offset | halo.measurements
            for index, halo in enumerate(answer.halos)
        )
        order = np.argsort([-halo.row["snr"] for halo in answer.halos]).astype(int)
        is_assumed = settings.prior == "mass-function"
        answer = _with_masses(answer.in_order(order), sky.depth.plane, is_assumed)
    centres = np.array([sky.centres[0].position]) if sky.centres else answer.positions
    return dataclasses.replace(
        answer.with_measurements(place(sky, h.position) | h.measurements for h in answer.halos),
        profiles=tuple(shear_profiles(sky, centres, lenses, settings)),
        warnings=(*answer.warnings, *b_mode_warnings(grid.without(lenses), MatchedFilter(grid))),
    )


def place(sky: Catalogue, position: complex) -> Row:
    ra, dec = projection.deproject(position.real, position.imag, sky.origin)
    return {"ra": float(ra), "dec": float(dec)}


def _offset(sky: Catalogue, answer: Answer) -> Row:
    """How far a target's halo lies from its given centre, and how likely that centre is wrong."""
    (halo,), centre, drawn = answer.halos, sky.centres[0], answer.matched_lenses().positions[:, 0]
    places = np.append(halo.position, drawn)
    given = sky.ra_dec(centre.position.real, centre.position.imag)
    west, north = projection.gnomonic(*sky.ra_dec(places.real, places.imag), given)
    row: Row = {}
    for name, offsets in (("offset_east", -west), ("offset_north", north)):
        low, high = np.quantile(offsets[1:], [0.16, 0.84])
        row |= {name: float(offsets[0]), f"{name}_error": float(high - low) / 2}
    return row | {"p_wrong_centre": float(chance_wrong(centre, drawn).mean())}


def chance_wrong(centre: Centre, positions: Array) -> Array:
    """That the centre is wrong, if its halo lies at each of these complex positions."""
    squares = np.abs(positions.astype(complex) - centre.position) ** 2
    right, wrong = centre_densities(squares, *centre[1:4])
    return wrong / (right + wrong + 1e-300)


def _detection(sky: Catalogue, grid: ShearGrid, lenses: Lenses, index: int, offset: Row) -> Row:
    """How clearly one lens shows in its own matched filter, with the others removed."""
    matched = MatchedFilter(grid, float(lenses.radius[index]))
    others = grid.without(lenses[np.arange(len(lenses)) != index])
    snr = float(matched.snr(others).real[grid.index_of(lenses.positions[index])])
    significance = matched.search.significance(snr)
    if sky.centres:  # only a halo that left its centre was searched for, and only near there
        area = math.pi * (2 * sky.centres[0].wrong_error) ** 2
        near = LookElsewhere(matched.search.patches * area / sky.footprint.area)
        significance = near.significance(snr) if offset["p_wrong_centre"] > 0.5 else max(snr, 0.0)
    return {"snr": snr, "significance": significance}


def _with_masses(answer: Answer, plane: LensPlane | None, is_assumed: bool) -> Answer:
    """`is_assumed`: the prior takes it that the halo is there, so no mass is only a limit."""
    draws, (chosen, _) = answer.matched()
    found = {name: v.astype(np.float32) for name, v in known_masses(draws, plane).items()}
    draws = dataclasses.replace(draws, values=draws.values.copy(), masses=found)
    draws.mass[:] = found.get("m200", np.nan)
    rows = []
    for index, halo in enumerate(answer.halos):
        own = {name: values[chosen, index] for name, values in found.items()}
        row = intervals(own, is_assumed or halo.row["significance"] >= DETECTION)
        row["axis_ratio"] = float(np.median(axis_ratio(draws[chosen, index])))
        rows.append(halo.measurements | row)
    return dataclasses.replace(answer.with_measurements(rows), draws=draws)


def intervals(draws: dict[str, Array], is_detected: bool = True) -> Row:
    """Medians and 68% intervals. A halo that is not detected may not be there at all."""
    if not draws:
        return {}
    row: Row = {}
    quantiles = np.quantile([*draws.values()], [0.16, 0.5, 0.84, 0.95], axis=1)
    for name, (low, median, high, upper) in zip(draws, quantiles.T.tolist(), strict=True):
        if not is_detected and name != "c200":
            low = 0.0
        row |= {name: median, f"{name}_low": low, f"{name}_high": high}
        if name == "m200":
            row["m200_upper95"] = upper
    return row


def b_mode_warnings(residual: ShearGrid, matched: MatchedFilter) -> list[str]:
    """If it peaks higher than noise would, or is too strong on the whole."""
    b_mode = matched.snr(residual).imag[residual.covered]
    peak, variance = float(np.abs(b_mode).max()), float(np.mean(b_mode**2))
    is_strong = variance > 1.2 + _VARIANCE_SCATTER / np.sqrt(matched.search.patches)
    if not is_strong and matched.search.significance(peak) < _STRONG_B_MODE:
        return []
    return [
        f"the shapes have a strong B mode, which lensing does not make: its peak has S/N {peak:.1f}"
        f", and it is {variance**0.5:.1f} times the noise. Some halos may be false; check the PSF "
        "correction and the cuts"
    ]
