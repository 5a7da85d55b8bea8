"""Rows as CSV in which text stays text, even in a spreadsheet."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from darkworlds_cli.sky import Row

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def csv_lines(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    yield ",".join(columns) + "\n"
    for row in rows:
        yield ",".join([_cell(row.get(column)) for column in columns]) + "\n"


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.10g}"
    if not isinstance(value, str):
        return "" if value is None else str(value)
    value = " ".join(value.splitlines())
    if value.startswith(_FORMULA_STARTS):
        value = "'" + value
    return '"' + value.replace('"', '""') + '"' if re.search('[",;#\t\r\n]', value) else value


def unguarded(cell: str) -> str:
    """A cell's text as it was before `csv_lines` wrote it."""
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(_FORMULA_STARTS) else cell
