"""Layouts: what is known of each survey's files. Each is one file in configs/layouts."""

import functools
import re
from collections.abc import Sequence
from typing import Literal

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.columns import IGNORED, KEYS, Aliases, loose_names, loosely
from darkworlds_cli.formats.cuts import parse_cuts
from darkworlds_cli.formats.files import CONFIGS
from darkworlds_cli.formats.parts import Part
from darkworlds_cli.formats.sections import Settings
from darkworlds_cli.formats.yaml_files import convert, read_yaml

FOLDER = CONFIGS / "layouts"


class Layout(Settings, frozen=True):
    """docs/reading.md explains each key."""

    title: str
    source: str
    columns: dict[str, str | list[str]]
    sign_confirmed: bool
    name: str = ""  # its file's
    marks: tuple[str, ...] = ()
    tables: str = ""
    flip: tuple[Literal["e1", "e2"], ...] = ()
    shape: Literal["shear", "distortion"] = "shear"
    where: str | None = None
    first_bin: int | None = None
    distributions: str | None = None
    lacks: str | None = None

    def __post_init__(self) -> None:
        if not {"e1", "e2"} <= self.columns.keys() <= KEYS.keys():
            raise InputError(f"give e1 and e2, and only keys among {', '.join(KEYS)}")

    @property
    def aliases(self) -> Aliases:
        """Of its own columns, and of those that its cuts need."""
        names = {key: (n,) if isinstance(n, str) else tuple(n) for key, n in self.columns.items()}
        names |= {cut.key: (cut.column,) for cut in parse_cuts(self.where)}
        return {key: () if each == (IGNORED,) else each for key, each in names.items()}

    @property
    def signs(self) -> str:
        flips = f"{' and '.join(self.flip)} flipped" if self.flip else "no flip"
        return flips if self.sign_confirmed else f"{flips}, unconfirmed"

    def covers(self, part: Part) -> bool:
        return bool(re.search(self.tables, part.label, re.IGNORECASE))

    def likeness(self, part: Part, named: Aliases) -> tuple[bool, int] | None:
        """Whether its shapes have names of their own, and a score for the names that match.

        None if the table is not of this layout, or if the user has named other shapes.
        """
        exact, loose = set(part.header), loose_names(tuple(part.header))
        aliases, shapes = self.aliases, ("e1", "e2")
        has_marks = set(map(str.lower, self.marks)) <= set(map(str.lower, exact))
        has_shapes = all(
            loose & loose_names(tuple(aliases[key])) & loose_names(tuple(named.get(key, exact)))
            for key in shapes
        )
        if not (self.covers(part) and has_marks and has_shapes) or named.get("theta"):
            return None
        names = [name for each in aliases.values() for name in each]
        score = sum((name in exact) + (loosely(name) in loose) for name in names)
        return loosely(aliases["e1"][0]) not in KEYS["e1"], score


@functools.cache
def layouts() -> dict[str, Layout]:
    return {
        path.stem: convert(read_yaml(path, trusted=True) | {"name": path.stem}, Layout, str(path))
        for path in sorted(FOLDER.glob("*.yaml"))
    }


def recognise(name: str, parts: Sequence[Part], named: Aliases) -> Layout | None:
    """The layout that the file is most like. `named` has the columns that the user named."""
    found = {
        layout.name: likeness
        for layout in layouts().values()
        for part in parts
        if (likeness := layout.likeness(part, named))
    }
    best = [layout for layout, likeness in found.items() if likeness == max(found.values())]
    if len(best) > 1:
        options = " or ".join(f"--layout {layout}" for layout in best)
        raise InputError(f"{name} could have more than one layout; choose with {options}")
    return layouts()[best[0]] if best else None
