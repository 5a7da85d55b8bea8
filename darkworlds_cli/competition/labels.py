"""The competition's files: what their names say, and its counts, truth and submissions."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from darkworlds_cli.answer import MAX_HALOS
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.columns import Aliases
from darkworlds_cli.formats.csv_output import csv_text
from darkworlds_cli.formats.delimited import read_table
from darkworlds_cli.formats.files import as_bytes, unpacked
from darkworlds_cli.formats.sources import Source, is_collection, natural_order, stem, walk
from darkworlds_cli.formats.tables import Table
from darkworlds_cli.sky import Array, Row, Truth

_SKY = re.compile(r"(training|test)_(sky.+)", re.IGNORECASE)
_LABEL_SETS = {"training_halos": "training", "test_halocounts": "test"}

SIDE = 4200.0  # of the competition's field, in px
SUBMISSION_HALOS = 3  # how many a row of a submission or of the truth has room for

_ID = {"SkyId": ("SkyId", "sky", "id", "name")}
_COUNT = {"numberHalos": ("numberHalos", "halos", "count", "n_halos", "num_halos", "n")}
_PLACES = [f"{axis}{slot}" for slot in range(1, SUBMISSION_HALOS + 1) for axis in "xy"]
_TRUTH_COLUMNS = ["SkyId", "numberHalos", "x_ref", "y_ref", *(f"halo_{p}" for p in _PLACES)]
_SUBMISSION_COLUMNS = ["SkyId", *(f"pred_{place}" for place in _PLACES)]

Label = TypeVar("Label")


def sky_id(name: str) -> str:
    """Training_Sky7.csv holds Sky7. Any other file's sky has the file's name."""
    printable = stem(name).encode(errors="backslashreplace").decode()
    return "Sky" + match[2][3:] if (match := _SKY.fullmatch(printable)) else printable


def set_of(name: str) -> str | None:
    """The competition's set, training or test, if the file's name shows it."""
    match = _SKY.fullmatch(stem(name))
    return match[1].lower() if match else _LABEL_SETS.get(stem(name).lower())


def are_of_different_sets(name: str, other: str) -> bool:
    """The two sets number their skies alike, so their files must never be mixed."""
    return {set_of(name), set_of(other)} == {"training", "test"}


def is_labels(name: str) -> bool:
    return stem(name).lower() in _LABEL_SETS


def truth_in(path: Path) -> Source:
    return _file_in(path, "truth file", read_truth, {"training"})


def counts_in(path: Path, found: Sequence[Source]) -> Source:
    """Of the two sets' files, the one for the skies among `found`."""
    sets = {each for s in found if not is_labels(s.name) and (each := set_of(s.name))}
    return _file_in(path, "counts file", read_counts, sets or {"training", "test"})


def submission_in(path: Path) -> Source:
    return _file_in(path, "run or submission", read_submission, set())


def _file_in(path: Path, kind: str, read: Callable[[Source], object], sets: set[str]) -> Source:
    """The file itself, or the one of this kind in a folder or a zip. That is the competition's
    own for one of `sets`, or else the only other table that can be read as one.
    """
    if not is_collection(path):
        return Source.of(path)
    found = list({source.place: source for source in walk([path])}.values())
    files = [s for s in found if is_labels(s.name) and set_of(s.name) in sets]
    files = files or [s for s in found if not set_of(s.name)]
    if len(files) > 1:
        files = [source for source in files if source.suits(read)]
    if len(files) == 1:
        return files[0]
    what = f"{path} is a {'folder' if path.is_dir() else 'zip'} that holds"
    held = f"more than one {kind}: {some((s.name for s in files), 4)}" if files else f"no {kind}"
    fix = "give the file itself" if path.is_dir() else "unpack it, and give the file itself"
    raise InputError(f"{what} {held}; {fix}")


def read_counts(source: Source) -> dict[str, int]:
    """From a counts file or a truth file. Nothing else in it is read."""
    table = _read(source, _ID | _COUNT, _TRUTH_COLUMNS)
    return dict(zip(_ids(table), _counts(table, MAX_HALOS), strict=True))


def read_truth(source: Source, side: float | None = None) -> dict[str, Truth]:
    """`side` is the field's, if it is known."""
    places = {name: (name,) for name in _TRUTH_COLUMNS[2:]}
    table = _read(source, _ID | _COUNT | places, _TRUTH_COLUMNS)
    counts = _counts(table, SUBMISSION_HALOS)
    positions = _positions(table, "halo_", is_needed=False)
    references = _points(table, "x_ref", "y_ref", is_needed=np.array(counts) > 0)
    truths = []
    for row, (count, halos) in enumerate(zip(counts, positions, strict=True)):
        if (halos[:count] == 0).any() or halos[count:].any():
            table.fail(row, f"numberHalos is {count}, so just that many halos need a position")
        truths.append(Truth(halos[:count], complex(references[row]), source.name))
        if not _is_in_field(truths[-1], side):
            shown = ", ".join(f"({p.real:g}, {p.imag:g})" for p in halos[:count])
            table.fail(row, f"the halos at {shown} are not all in the field; correct the row")
    return dict(zip(_ids(table), truths, strict=True))


def _is_in_field(truth: Truth, side: float | None) -> bool:
    """In a field of unknown size, halos past the competition's must at least suit their centre of
    mass: the heaviest of n holds 1 / n of the mass, so the centre cannot be far from it.
    """
    coordinates = np.concatenate([truth.positions.real, truth.positions.imag])
    if not len(coordinates):
        return True
    if coordinates.min() < 0:
        return False
    if side is not None or coordinates.max() <= SIDE:
        return coordinates.max() <= (side or SIDE)
    main, count = truth.positions[0], len(truth.positions)
    return abs(truth.reference - main) <= (1 - 1 / count) * abs(truth.positions - main).max() + 1


def read_submission(source: Source) -> dict[str, Array]:
    places = {f"pred_{place}": (f"pred_{place}", f"halo_{place}", place) for place in _PLACES}
    table = _read(source, _ID | places, _SUBMISSION_COLUMNS)
    return dict(zip(_ids(table), _positions(table, "pred_", is_needed=True), strict=True))


def _read(source: Source, aliases: Aliases, unnamed: Sequence[str]) -> Table:
    table = read_table(source.name, unpacked(source.read(), source.name), aliases, unnamed)
    if not len(table):
        raise InputError(f"{source.name} lists no skies; add a row for each")
    return table


def _ids(table: Table) -> list[str]:
    ids, seen, repeated = table.text("SkyId"), set(), {}
    for row, sky in enumerate(ids):
        if not sky:
            table.fail(row, "the sky's id is empty; fill it in, or remove the row")
        if sky.casefold() in seen:
            repeated[sky] = row
        seen.add(sky.casefold())
    if repeated:
        table.fail(min(repeated.values()), f"repeated skies: {some(repeated)}; keep one row each")
    return ids


def _counts(table: Table, most: int) -> list[int]:
    counts = table.numbers("numberHalos")
    if (bad := ~np.isin(counts, range(most + 1))).any():
        row = int(bad.argmax())
        table.fail(row, f"numberHalos is {counts[row]:g}; give a whole number, 0 to {most}")
    return counts.astype(int).tolist()


def _positions(table: Table, prefix: str, is_needed: bool) -> Array:
    """[sky, slot]. `is_needed` says whether the first slot must be filled in."""
    columns = [
        _points(table, f"{prefix}x{slot}", f"{prefix}y{slot}", is_needed and slot == 1)
        for slot in range(1, SUBMISSION_HALOS + 1)
    ]
    return np.transpose(columns)


@np.errstate(invalid="ignore")  # of an infinite y, which is refused
def _points(table: Table, x: str, y: str, is_needed: Array | bool) -> Array:
    """Complex. Two empty cells are 0, in the rows where the point is not needed."""
    points = table.numbers(x, gaps=True) + 1j * table.numbers(y, gaps=True)
    is_absent = (table.stored(x) == "") & (table.stored(y) == "") & np.logical_not(is_needed)
    if (bad := ~(is_absent | np.isfinite(points))).any():
        table.fail(int(bad.argmax()), f"{x} and {y} must be numbers, or 0 if absent")
    return np.where(is_absent, 0, points)


def labels_for(files: Sequence[str], labels: Mapping[str, Label], origin: str) -> list[Label]:
    """Each sky file's label. The labels may list more skies."""
    refuse_other_set(files, origin)
    return look_up([sky_id(name) for name in files], labels, origin)


def refuse_other_set(files: Sequence[str], origin: str) -> None:
    for name in files:
        if are_of_different_sets(name, origin):
            raise InputError(
                f"{name} is a {set_of(name)} sky, but {origin} describes the {set_of(origin)} "
                "skies, which have the same ids; give this set's file"
            )


def truths_for(files: Sequence[str], truth: Source, side: float | None) -> list[Truth]:
    return labels_for(files, read_truth(truth, side), truth.name)


def look_up(ids: Sequence[str], labels: Mapping[str, Label], origin: str) -> list[Label]:
    folded = {sky.casefold(): label for sky, label in labels.items()}
    if missing := [sky for sky in ids if sky.casefold() not in folded]:
        raise InputError(f"{origin} has no row for {some(missing)}; add the missing skies")
    return [folded[sky.casefold()] for sky in ids]


def submission_text(answers: Mapping[str, Array]) -> str:
    rows = (
        {"SkyId": sky} | _places(answers[sky], "pred_")
        for sky in sorted(answers, key=natural_order)
    )
    return csv_text(_SUBMISSION_COLUMNS, rows)


def is_written_submission(data: bytes) -> bool:
    """Whether `submission_text` wrote this: its whole lines must come out the same again."""
    lines = data[: data.rfind(b"\n") + 1]
    try:
        return as_bytes(submission_text(read_submission(Source("", lambda: lines)))) == lines
    except InputError:
        return as_bytes(submission_text({})).startswith(data)


def as_written(positions: Array) -> Array:
    """Rounded, as the files hold them."""
    return np.array([complex(round(p.real, 2), round(p.imag, 2)) for p in positions.tolist()])


def truth_text(truths: Mapping[str, Truth]) -> str:
    rows = (
        {"SkyId": sky, "numberHalos": len(truth.positions)}
        | {"x_ref": round(truth.reference.real, 2), "y_ref": round(truth.reference.imag, 2)}
        | _places(truth.positions, "halo_")
        for sky, truth in truths.items()
    )
    return csv_text(_TRUTH_COLUMNS, rows)


def count_text(truths: Mapping[str, Truth]) -> str:
    rows = ({"SkyID": sky, "NumberHalos": len(truth.positions)} for sky, truth in truths.items())
    return csv_text(["SkyID", "NumberHalos"], rows)


def _places(positions: Array, prefix: str) -> Row:
    values = [
        float(v) for position in as_written(positions) for v in (position.real, position.imag)
    ]
    return {
        prefix + place: v
        for place, v in zip(_PLACES, values + [0] * 2 * SUBMISSION_HALOS, strict=False)
    }
