"""Tables of n(z): how the galaxies of each redshift bin are spread in redshift."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.astropy_formats import parts_of
from darkworlds_cli.formats.columns import find_columns, loosely
from darkworlds_cli.formats.delimited import Header
from darkworlds_cli.formats.parts import Part
from darkworlds_cli.lensing.cosmology import Redshifts
from darkworlds_cli.sky import Array

_REDSHIFTS = {
    "z": ("z_mid", "z", "redshift", "z_centre", "z_center"),
    "z_low": ("z_low", "z_lo", "z_min"),
    "z_high": ("z_high", "z_hi", "z_max"),
}
_COUNTS = re.compile(r"(n|p|nz|pz|nofz|dndz|pdf|counts?|weight)?(?:(?:tomo|z)?bin|tomo)?(\d*)")
_QUANTILES = 100
_ADVICE = "give it a header such as Z_MID,BIN1,BIN2, or z,n for a single distribution"


class Distributions(NamedTuple):
    z: Array  # [step], rising
    n: Array  # [bin, step]: the share of the bin's galaxies at each step, which sums to 1

    def equally_likely(self) -> Redshifts:
        """Each bin's quantiles, with a step's galaxies spread evenly to halfway to the next."""
        edges = np.concatenate([self.z[:1], (self.z[1:] + self.z[:-1]) / 2, self.z[-1:]])
        shares = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        rows = (np.interp(shares, np.append(0, counts.cumsum()), edges) for counts in self.n)
        return tuple(tuple(row.round(4).tolist()) for row in rows)


def read_distributions(name: str, data: bytes | Part) -> Distributions:
    """From a table of any format. A file of several gives the one that is named for the sources."""
    known = {"z": [alias for names in _REDSHIFTS.values() for alias in names]}
    parts = parts_of(name, data, Header(known, ["z"], _ADVICE, ["z", "n"]))
    tables = [part for part in parts if _columns(part)]
    if not tables:
        raise InputError(f"{parts[0].place}: no n(z) among {some(parts[0].header)}; {_ADVICE}")
    tables = [part for part in tables if re.search("source|calib", part.label.lower())] or tables
    if len(tables) > 1:
        labels = some(part.label for part in tables)
        raise InputError(f"{name} has an n(z) in each of {labels}; save the one to use by itself")
    table = tables[0].read(_columns(tables[0]))
    z = np.mean([table.numbers(key) for key in table.columns if key in _REDSHIFTS], axis=0)
    bins = [key for key in table.columns if key not in _REDSHIFTS]
    n = np.array([table.numbers(key) for key in bins]).clip(0)  # noise may leave one below 0
    if not len(z) or (np.diff(z) <= 0).any() or not 0 <= z[0] <= z[-1] <= 20:
        raise InputError(f"{name}: the redshifts must rise, from 0 to at most 20; is it an n(z)?")
    if empty := [key for key, counts in zip(bins, n, strict=True) if not counts.any()]:
        raise InputError(f"{name}: {some(empty)} holds no galaxies; fill in its n(z)")
    n = n * np.gradient(z) if len(z) > 1 else n  # a density, on steps that may be uneven
    return Distributions(z, n / n.sum(axis=1, keepdims=True))


def _columns(part: Part) -> dict[str, int]:
    """The middle or both edges of the steps, and then the bins in order. Empty if it is no n(z)."""
    found = find_columns(part.place, part.header, _REDSHIFTS)
    redshifts = {"z": found["z"]} if "z" in found else found if len(found) == 2 else {}
    rest = {cell: i for i, cell in enumerate(part.header) if i not in found.values()}
    bins = list(rest) if len(rest) == 1 else _bins(part.place, list(rest)) if redshifts else []
    return redshifts | {heading: rest[heading] for heading in bins} if redshifts and bins else {}


def _bins(place: str, headings: Sequence[str]) -> list[str]:
    numbers = {h: match[2] for h in headings if (match := _COUNTS.fullmatch(loosely(h)))}
    bins = sorted((int(number), heading) for heading, number in numbers.items() if number)
    if not bins:
        return list(numbers) if len(numbers) == 1 else []
    if [number for number, _ in bins] not in (list(range(n, n + len(bins))) for n in (0, 1)):
        names = some(heading for _, heading in bins)
        raise InputError(f"{place}: {names} skip or repeat a bin; give one column for each bin")
    return [heading for _, heading in bins]
