"""Lists of known clusters, which are read as catalogues are; and the one centre of --centre."""

import contextlib
import math
import re
from collections.abc import Sequence

import numpy as np

from darkworlds_cli.catalogues.clusters.targets import Target
from darkworlds_cli.catalogues.reading.repeats import close_pairs
from darkworlds_cli.catalogues.reading.units import read_positions
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.astropy_formats import parts_of
from darkworlds_cli.formats.columns import POSITIONS, find_columns, required_columns, words_of
from darkworlds_cli.formats.delimited import Header
from darkworlds_cli.formats.parts import Part, part_of
from darkworlds_cli.formats.tables import Table
from darkworlds_cli.sky import Array

_ADVICE = "give it a header line that names every column, with ra, dec and z among them"
# A target takes the first of these for which it has a value.
_REDSHIFTS = ("z", "z_lens", "redshift", "z_cl", "z_cluster", "z_lambda", "z_spec", "z_phot")
_COLUMNS = {"sky": ("sky",), "name": ("name",), **POSITIONS, "z_source": ("z_source",)}
_COLUMNS |= {name: (name,) for name in _REDSHIFTS} | {"z_phot": ("z_phot", "photo_z")}
_LIKE_A_REDSHIFT = re.compile(
    r"(?!.*(err|sig|mag|flux|flag|type|^e )).*(\bz|(photo?|spec|\b[cp])z\b|redshift)"
)
_HIGHEST_Z = 9.9
_TOTAL = re.compile(r"(grand )?totals?|sum|mean|average|median")
_IDENTIFIER = re.compile(r"0\d+|\d{11,}")


def read_targets(name: str, data: bytes | Part) -> tuple[dict[str, list[Target]], list[str]]:
    """Each catalogue's targets by its id, and notes for the user.

    With no `sky` column, all are under the empty id.
    """
    part, found, others = _open(name, data)
    if not len(table := part.read(found)):
        raise InputError(f"{name} lists no targets; add a row for each")
    skies, names = (_labels(table, key) for key in ("sky", "name"))
    columns = _plain_columns(part, found, others)
    ra, dec, units = _positions(table)
    _refuse_totals(table, ra, dec, [skies, names, *list(columns.values())[:1]])
    z, z_source = _redshifts(table, _REDSHIFTS), _redshifts(table, ["z_source"])
    for heading, cells in columns.items():
        is_needed = any(cell and not known for cell, known in zip(cells, z, strict=True))
        if is_needed and _LIKE_A_REDSHIFT.match(words_of(heading)):
            raise InputError(
                f"{name}: {heading} may be the redshift of targets that have no other; rename the "
                "column that is to z, or remove it to use --z-lens"
            )
    targets, by_sky = [], dict[str, list[Target]]()
    for row, place in enumerate(zip(ra.tolist(), dec.tolist(), strict=True)):
        listed = {heading: cells[row] for heading, cells in columns.items()} or None
        targets.append(Target(*place, z[row], names[row] or None, True, z_source[row], listed))
        by_sky.setdefault(skies[row], []).append(targets[-1])

    read = f"read {len(targets):,} from the columns {', '.join(table.headings.values())}"
    notes = [f"targets: {read}; {units}"]
    if unknown := [target.label for target in targets if target.z is None]:
        notes.append(f"targets with no redshift, which take any --z-lens: {some(unknown, 3)}")
    if unkept := [heading for heading in others if heading not in columns]:
        notes.append(f"columns that are not kept, as they are not numbers or text: {some(unkept)}")
    if table.commented:
        lines = some(map(str, table.commented), 5)
        notes.append(f"lines of {name} that start with #, and are passed over: {lines}")
    pairs = zip(*close_pairs(ra % 360, dec)[:2], strict=True)
    if again := sorted({max(pair) for pair in pairs if skies[pair[0]] == skies[pair[1]]}):
        labels = some((targets[row].label for row in again), 3)
        notes.append(f"repeated targets, which lie within 1″ of another and count twice: {labels}")
    return by_sky, notes


def parse_centre(text: str) -> tuple[float, float]:
    """RA and Dec in degrees, from `198.7718,51.8174` or `13:15:05.2 +51:49:03`."""
    words = text.split(",") if "," in text else text.split()
    halves = " ".join(words[: len(words) // 2]), " ".join(words[len(words) // 2 :])
    with contextlib.suppress(InputError):
        if len(words) in ((2,) if "," in text else (2, 6)):
            part = part_of("--centre", {"ra": [halves[0]], "dec": [halves[1]]})
            ra, dec, _ = _positions(part.read({"ra": 0, "dec": 1}))
            return float(ra[0]), float(dec[0])
    raise InputError(
        "give RA and Dec in degrees, such as 198.7718,51.8174, or as 13:15:05,+51:49:03"
    )


def _open(name: str, data: bytes | Part) -> tuple[Part, dict[str, int], dict[str, int]]:
    """With the places of the columns that a fit uses, and those of the others by heading."""
    parts = parts_of(name, data, Header(_COLUMNS, list(POSITIONS), _ADVICE))
    lists = [part for part in parts if len(find_columns(part.place, part.header, POSITIONS)) == 2]
    if len(lists) > 1:
        labels = some(part.label for part in lists)
        raise InputError(
            f"{name} has positions in each of {labels}; save the targets by themselves"
        )
    part = (lists or parts)[0]
    found = required_columns(part.place, part.header, _COLUMNS, POSITIONS, _ADVICE)
    others: dict[str, int] = {}
    for index, heading in enumerate(part.header):
        if heading and index not in found.values():
            others[f"{heading}_{index + 1}" if heading in others else heading] = index
    return part, found, others


def _plain_columns(part: Part, found: dict[str, int], others: dict[str, int]) -> dict[str, list]:
    """The others that hold a number or text in each row. If some do not, each is tried alone."""
    with contextlib.suppress(InputError, ValueError):
        # The columns that were found decide which lines are rows.
        table = part.read(found | {f"other {heading}": at for heading, at in others.items()})
        return {heading: _cells(table, f"other {heading}") for heading in others}
    each = [_plain_columns(part, found, dict([one])) for one in others.items() if len(others) > 1]
    return {heading: cells for columns in each for heading, cells in columns.items()}


def _cells(table: Table, key: str) -> list[float | str | None]:
    """Numbers, unless that would change an identifier such as 007. None is a gap."""
    texts = table.text(key)
    with contextlib.suppress(InputError):
        if not any(map(_IDENTIFIER.fullmatch, texts)):
            values = table.numbers(key, gaps=True).tolist()
            return [value if math.isfinite(value) else None for value in values]
    return [text or None for text in texts]


def _positions(table: Table) -> tuple[Array, Array, str]:
    ra, dec, note, _ = read_positions(table, None)
    if not (is_sound := (np.abs(dec) <= 90) & (np.abs(ra) <= 360)).all():
        table.fail(int(is_sound.argmin()), "give ra and dec in degrees, or remove the row")
    return ra, dec, note


def _refuse_totals(table: Table, ra: Array, dec: Array, labels: Sequence[list]) -> None:
    """A spreadsheet's last row may sum up the others. It says so, or its position is their sum.

    `labels` are the columns in which it may say so.
    """
    says_so = any(
        _TOTAL.fullmatch(words_of(str(last))) and last not in rest for *rest, last in labels
    )
    is_sum = np.allclose([ra[-1], dec[-1]], [ra[:-1].sum(), dec[:-1].sum()])
    if len(ra) > 1 and (says_so or (is_sum and ra[-1] > ra[:-1].max())):
        table.fail(len(ra) - 1, "this row sums up the others, and is no target; remove it")


def _redshifts(table: Table, names: Sequence[str]) -> list[float | None]:
    """None for a gap, or for a placeholder such as −1. A column of nothing else is a mistake."""
    keys = [name for name in names if name in table.columns]
    z, is_given = np.zeros(len(table)), np.zeros(len(table), bool)
    for key in reversed(keys):
        values = table.numbers(key, gaps=True)
        z = np.where((values > 0) & (values < _HIGHEST_Z), values, z)
        is_given |= ~np.isnan(values)
    if is_given.any() and not z.any():
        heading = table.headings[keys[0]]
        table.fail(int(is_given.argmax()), f"{heading} must be a redshift above 0, or empty")
    return [value or None for value in z.tolist()]


def _labels(table: Table, key: str) -> list[str]:
    labels = table.text(key) if key in table.columns else [""] * len(table)
    if garbled := [row for row, label in enumerate(labels) if "\ufffd" in label]:
        table.fail(garbled[0], f"the {key} is not UTF-8 text; save the file as UTF-8")
    return labels
