"""The names that a table of galaxies may give its columns, and which of them to read."""

import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from darkworlds_cli.errors import InputError, some

# For each column that the caller wants, the names it may go by, best first.
Aliases = Mapping[str, Sequence[str]]

COLUMN_ADVICE = (
    "a competition sky has x,y,e1,e2, and a catalogue has ra,dec,e1,e2 (use --columns "
    "ra,dec,e1,e2,weight if it has no header, or --columns e1=NAME for other names)"
)
_IGNORED = "none"  # as in --columns z=none
_HSC = ("ishape_hsm_regauss_", "i_hsmshaperegauss_")  # the first release's prefix, and later ones'
_UNITS = "deg degree degrees rad radian radians hr hrs hour hours hms dms arcmin arcsec"


def _angle(stems: str, others: str) -> tuple[str, ...]:
    """The first stem, each stem with a unit (ra_rad), and then the others."""
    with_unit = (f"{stem}_{unit}" for stem in stems.split() for unit in _UNITS.split())
    return stems.split()[0], *with_unit, *others.split()


def _shape(n: int) -> tuple[str, ...]:
    stems = ("e", "g", "gamma", "shear", "eps", "ellip", *(f"{prefix}e" for prefix in _HSC))
    return tuple(f"{stem}{n}" for stem in stems)


def _hsc(name: str) -> tuple[str, ...]:
    return tuple(f"{prefix}derived_{name}" for prefix in _HSC)


_POSITIONS = {
    "ra": _angle(
        "ra", "raj2000 alpha_j2000 alphawin_j2000 x_world coord_ra ira ra_icrs right_ascension"
    ),
    "dec": _angle(
        "dec de",
        "dej2000 decj2000 delta_j2000 deltawin_j2000 y_world coord_dec idec de_icrs decl "
        "declination",
    ),
}
_PIXELS = {"x": ("x",), "y": ("y",)}
_COMPONENTS = {"e1": _shape(1), "e2": _shape(2)}
_AXES = {
    "a": ("a_world", "a"),
    "b": ("b_world", "b"),
    "theta": ("theta_world", "theta_j2000", "theta", "theta_deg", "theta_rad"),
}
_OPTIONAL = {
    "weight": ("weight", "w", "wt", "wgt", "weights", *_hsc("shape_weight"), *_hsc("weight")),
    # A bare z comes last, since it may be a magnitude.
    "z": ("redshift", "z_b", "photoz_best", "z_best", "z_phot", "photo_z", "z_source", "z"),
    "m": (*_hsc("shear_bias_m"), "shear_bias_m", "m"),
    "c1": (*_hsc("shear_bias_c1"), "shear_bias_c1", "c1"),
    "c2": (*_hsc("shear_bias_c2"), "shear_bias_c2", "c2"),
    "rms_e": (*_hsc("rms_e"), "rms_e", "e_rms"),
    "r11": ("r11",),
    "r22": ("r22",),
    "shear_type": ("shear_type", "mdet_step", "mcal_step"),
}
KEYS = _POSITIONS | _PIXELS | _COMPONENTS | _AXES | _OPTIONAL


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


def is_hsc_shape(heading: str) -> bool:
    return loosely(heading).startswith(tuple(map(loosely, _HSC)))


def how_to_ignore(key: str) -> str:
    return f"ignore it with --columns {key}={_IGNORED}, or name the right one ({key}=NAME)"


def parse_columns(text: str | None) -> tuple[dict[str, tuple[str, ...]], list[str] | None]:
    """Either new names for some columns, or every column of a file that has no header.

    A column that is to be ignored gets no names.
    """
    parts = [part.strip() for part in text.split(",")] if text else []
    if not any("=" in part for part in parts):
        return {}, parts or None
    renamed: dict[str, tuple[str, ...]] = {}
    for part in parts:
        key, _, name = (side.strip() for side in part.partition("="))
        if key.lower() not in KEYS or not name:
            raise InputError(f"--columns: write KEY=NAME, where KEY is one of {', '.join(KEYS)}")
        renamed[key.lower()] = () if name.lower() == _IGNORED else (name,)
    return renamed, None


@dataclass(frozen=True)
class Wanted:
    """The usual columns, with `named` laid over them. Each that is given a name must exist."""

    named: dict[str, tuple[str, ...]]

    @property
    def required(self) -> list[str]:
        return [key for key, names in self.named.items() if names]

    @property
    def landmarks(self) -> Aliases:
        """Names that tell a header from a title. An axis and an angle stand in for e1 and e2."""
        names = self._aliases(_COMPONENTS | _AXES)
        shapes = {"e1": (*names["e1"], *names["a"]), "e2": (*names["e2"], *names["theta"])}
        return _POSITIONS | _PIXELS | self.named | shapes

    def has_positions(self, header: Sequence[str]) -> bool:
        return self._has(header, _POSITIONS)

    def has_shapes(self, header: Sequence[str]) -> bool:
        return self._has(header, _COMPONENTS) or self._has(header, _AXES)

    def choose(self, place: str, header: Sequence[str]) -> dict[str, int]:
        """The index of each column to read. `place` is the header's, for messages."""
        is_catalogue = self.has_positions(header)
        shapes = _AXES if is_catalogue and self._uses_axes(header) else _COMPONENTS
        usual = _POSITIONS | _OPTIONAL if is_catalogue else _PIXELS
        found = find_columns(place, header, usual | shapes | self.named)
        missing = [key for key in (*shapes, *self.required) if key not in found]
        names = dict.fromkeys((self.named.get(key) or (key,))[0] for key in missing)
        require_columns(place, header, (), names, COLUMN_ADVICE)
        if is_catalogue and shapes is _COMPONENTS and not self.named.keys() >= shapes.keys():
            _refuse_rival_shapes(place, header)
        return found

    def _aliases(self, group: Aliases) -> Aliases:
        return {key: self.named.get(key, names) for key, names in group.items()}

    def _has(self, header: Sequence[str], group: Aliases) -> bool:
        cells = loose_names(tuple(header))
        return all(cells & loose_names(tuple(names)) for names in self._aliases(group).values())

    def _uses_axes(self, header: Sequence[str]) -> bool:
        if not _AXES.keys().isdisjoint(self.required):
            return True
        return self._has(header, _AXES) and not self._has(header, _COMPONENTS)


def _refuse_rival_shapes(place: str, header: Sequence[str]) -> None:
    """Often one pair is raw and the other calibrated, and only the user knows which."""
    cells = {loosely(cell): cell.strip() for cell in header}
    options = [
        f"--columns e1={cells[first]},e2={cells[second]}"
        for first, second in zip(*(map(loosely, n) for n in _COMPONENTS.values()), strict=True)
        if first in cells and second in cells
    ]
    if len(options) > 1:
        raise InputError(
            f"{place}: more than one pair of columns could be the shapes; "
            f"choose with {' or '.join(options)}"
        )
