"""Row cuts such as `MAG_AUTO > 22.5 and kind == galaxy`. They are parsed, never run as code."""

import operator
import re
from typing import Any, NamedTuple

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.tables import GAPS, Table
from darkworlds_cli.sky import Array

_OPERATORS: dict[str, Any] = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_CUT = re.compile(
    rf"""\s*([^\W\d][\w.\[\]-]*)\s*({"|".join(_OPERATORS)})\s*("[^"]*"|'[^']*'|[\w.+-]+)\s*"""
)
_AND = re.compile(r"""\sand\s(?=(?:[^"']|"[^"]*"|'[^']*')*$)""", re.IGNORECASE)  # outside quotes
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_TRUTHS = {"true": 1, "false": 0, "t": 1, "f": 0, "yes": 1, "no": 0}


class Cut(NamedTuple):
    column: str
    sign: str
    value: str  # as it was typed, with any quotes

    @property
    def key(self) -> str:
        """What a table calls this cut's column."""
        return f"{self.column} (in --where)"

    @property
    def text(self) -> str:
        return self.value[1:-1] if self.value[0] in "\"'" else self.value

    @property
    def number(self) -> float | None:
        """A Python number, which NumPy compares at a column's own precision."""
        if _NUMBER.fullmatch(self.text):
            return int(self.text) if re.fullmatch(r"[-+]?\d{1,20}", self.text) else float(self.text)
        return _TRUTHS.get(self.text.lower())

    def passes(self, table: Table) -> Array:
        """A missing value passes nothing."""
        compare, stored = _OPERATORS[self.sign], table.stored(self.key)
        if stored.dtype.kind != "U":
            if self.number is None:
                raise InputError(
                    f"{table.name}: --where compares {self.column} with {self.value}, "
                    "but that column holds no text; give a number, true or false"
                )
            return compare(stored, self.number) & ~np.isnan(table.numbers(self.key, gaps=True))
        words, which = np.unique(stored, return_inverse=True)
        lowered = np.strings.lower(words)
        is_known = ~np.isin(lowered, GAPS)
        if self.number is not None and set(lowered[is_known]) <= _TRUTHS.keys():
            values = np.array([_TRUTHS.get(word, np.nan) for word in lowered])[which]
        elif _NUMBER.fullmatch(self.value):
            values = table.numbers(self.key, gaps=True)
        else:
            return (compare(words, self.text) & (is_known | (words == self.text)))[which]
        return compare(values, self.number) & ~np.isnan(values)


def parse_cuts(text: str | None) -> list[Cut]:
    cuts = []
    for clause in _AND.split(text) if text else []:
        if not (match := _CUT.fullmatch(clause)):
            raise InputError(
                f"--where: cannot read {clause.strip()!r}; write COLUMN SIGN VALUE, joined by "
                f"`and`, where SIGN is one of {' '.join(_OPERATORS)} and VALUE is a number, "
                "true, false or some text"
            )
        cut = Cut(*match.groups())
        if cut.number is None and cut.sign not in ("==", "!="):
            raise InputError(
                f"--where: cannot read {clause.strip()!r}; {cut.sign} needs a number, "
                "and text takes == or !="
            )
        cuts.append(cut)
    return cuts
