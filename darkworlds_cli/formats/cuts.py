"""Row cuts such as `MAG_AUTO > 22.5 and prob == 0`. They are parsed, never run as code."""

import operator
import re
from typing import NamedTuple

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.sky import Array

_OPERATORS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_CUT = re.compile(
    rf"\s*([^\W\d][\w.-]*)\s*({'|'.join(_OPERATORS)})\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*"
)


class Cut(NamedTuple):
    column: str
    sign: str
    value: float

    def passes(self, values: Array) -> Array:
        """A missing value passes nothing."""
        return _OPERATORS[self.sign](values, self.value) & ~np.isnan(values)


def parse_cuts(text: str | None) -> list[Cut]:
    cuts = []
    for clause in re.split(r"\sand\s", text, flags=re.IGNORECASE) if text else []:
        if not (match := _CUT.fullmatch(clause)):
            raise InputError(
                f"--where: cannot read {clause.strip()!r}; write COLUMN SIGN NUMBER, joined by "
                f"`and`, where SIGN is one of {' '.join(_OPERATORS)}"
            )
        cuts.append(Cut(match[1], match[2], float(match[3])))
    return cuts
