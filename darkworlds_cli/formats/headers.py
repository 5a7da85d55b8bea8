"""Find a table's header row, its separator, and the columns that a caller wants."""

import csv
import functools
import re
from collections.abc import Iterable, Mapping, Sequence

from darkworlds_cli.errors import InputError, some

HEADER_LINES = 200  # how far down a header is looked for
WHITESPACE = " "
_SEPARATORS = (",", ";", "\t", "|", WHITESPACE)
_NUMBER = re.compile(r"\s*[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s*")
_SPACED_CELL = re.compile(r"\S+(?:\s+(?:\[[^]]*\]|\([^)]*\))(?!\S))?")  # `ra [deg]` is one

# For each column that the caller wants, the names it may go by, best first.
Aliases = Mapping[str, Sequence[str]]


def find_columns(name: str, header: Sequence[str], aliases: Aliases) -> dict[str, int]:
    """Where each wanted column is. An exact name wins over one in other case or punctuation."""
    exact, loose = [cell.strip() for cell in header], [loosely(cell) for cell in header]
    found = {}
    for column, names in aliases.items():
        for alias in names:
            cells, target = (exact, alias) if alias in exact else (loose, loosely(alias))
            if cells.count(target) > 1:
                raise InputError(f"{name}: two columns could be {column}; rename or remove one")
            if target in cells:
                found[column] = cells.index(target)
                break
    return found


@functools.lru_cache(maxsize=1024)
def loosely(name: str) -> str:
    """Without case, punctuation or a unit in brackets. An index, as in g[0], stays."""
    return re.sub(r"(?!(?<=[^\W\d])\[\d+\])[(\[].*|[\W_]", "", name).casefold()


@functools.lru_cache(maxsize=256)
def loose_names(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(loosely, names))


def require_columns(
    place: str, header: Sequence[str], found: Iterable[str], required: Iterable[str], advice: str
) -> None:
    if missing := [column for column in required if column not in found]:
        seen = some((cell.strip()[:20] for cell in header), 12)
        raise InputError(f"{place}: no column {', '.join(missing)} among {seen}; {advice}")


def _split(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        return _SPACED_CELL.findall(line)
    if '"' not in line:
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def find_header(
    name: str,
    lines: list[str],
    aliases: Aliases,
    required: Sequence[str],
    unnamed: Sequence[str] | None,
) -> tuple[int, str, Sequence[str]]:
    """How many lines come before the data, the separator, and the columns' names."""
    known = {column: loose_names(tuple(names)) for column, names in aliases.items()}
    has_header = False
    best: tuple[int, int, str, Sequence[str]] = (-1, 0, ",", [])
    for index, line in enumerate(lines[:HEADER_LINES]):
        splits = [
            (s, _split(line.lstrip("#"), s)) for s in _SEPARATORS if s in line or s == WHITESPACE
        ]
        for separator, cells in splits:
            loose = set(map(loosely, cells))
            named = {column for column, names in known.items() if not names.isdisjoint(loose)}
            has_header |= len(named) > 1 and not line.startswith("#")
            # A sentence may mention every column, but a comment or title is not followed by data.
            if named.issuperset(required) and _heads_data(lines, index, separator, len(cells)):
                return index + 1, separator, cells
            if len(named) > best[0] and line.strip():
                best = len(named), index + 1, separator, cells
        if unnamed and not has_header and not line.startswith("#"):
            for separator, cells in reversed(splits):
                if sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= max(
                    len(required) - 1, 2
                ):
                    width = len(cells) - [bool(c.strip()) for c in cells][::-1].index(True)
                    if width != len(unnamed):
                        raise InputError(
                            f"{name}, line {index + 1}: {width} columns, but with no header they "
                            f"are taken as the {len(unnamed)} of {','.join(unnamed)}; name each one"
                        )
                    return index, separator, unnamed
    return best[1:]


def _heads_data(lines: list[str], index: int, separator: str, width: int) -> bool:
    following = next((line for line in lines[index + 1 : index + 20] if line.strip()), None)
    if separator != WHITESPACE or following is None:
        return True
    return len(following.split()) == width and not following.startswith("#")
