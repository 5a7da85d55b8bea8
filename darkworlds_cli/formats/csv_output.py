"""Rows as CSV in which text stays text, even in a spreadsheet."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any

from darkworlds_cli.sky import Row

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
_ALSO_SPECIAL = re.compile("[;#\t]")  # to a reader that must guess the separator and the comments


def csv_text(columns: Sequence[str], rows: Iterable[Row]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    usual, quoting = (
        csv.writer(text, lineterminator="\n", quoting=style)
        for style in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    )
    for values in itertools.chain([columns], ([*map(row.get, columns)] for row in rows)):
        cells = [*map(_cell, values)]  # a heading may be the user's text too
        (quoting if _ALSO_SPECIAL.search("".join(cells)) else usual).writerow(cells)
    return text.getvalue()


def columns_of(rows: Iterable[Row], *first: str) -> list[str]:
    """Every key of the rows, in the order that they are met."""
    return list(dict.fromkeys(itertools.chain(first, *rows)))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.10g}"
    if not isinstance(value, str):
        return "" if value is None else str(value)
    value = " ".join(value.splitlines())
    return "'" + value if value.startswith(_FORMULA_STARTS) else value


def unguarded(cell: str) -> str:
    """A cell's text as it was before `csv_text` wrote it."""
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(_FORMULA_STARTS) else cell
