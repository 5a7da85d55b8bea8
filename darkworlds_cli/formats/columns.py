"""The names that a table of galaxies may give its columns, and which of them to read."""

import functools
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from darkworlds_cli.errors import InputError, some

# For each column that the caller wants, the names it may go by, best first.
Aliases = Mapping[str, Sequence[str]]

COLUMN_ADVICE = (
    "a competition sky has x,y,e1,e2, and a catalogue has ra,dec,e1,e2 (use --columns "
    "ra,dec,e1,e2,weight if it has no header, or --columns e1=NAME for other names)"
)
IGNORED = "none"  # as in --columns z=none
_UNITS = "deg degree degrees rad radian radians hr hrs hour hours hms dms arcmin arcsec"


def _angle(stems: str, others: str) -> tuple[str, ...]:
    """The first stem, each stem with a unit (ra_rad), and then the others."""
    with_unit = (f"{stem}_{unit}" for stem in stems.split() for unit in _UNITS.split())
    return stems.split()[0], *with_unit, *others.split()


def _shape(n: int) -> tuple[str, ...]:
    return tuple(f"{stem}{n}" for stem in ("e", "g", "gamma", "shear", "eps", "ellip"))


POSITIONS = {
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
    "a": ("a_world", "awin_world", "a"),
    "b": ("b_world", "bwin_world", "b"),
    "theta": (
        *(f"theta{kind}_{axes}" for kind in ("", "win") for axes in ("world", "j2000", "sky")),
        *("theta", "theta_deg", "theta_rad"),
    ),
}
_OPTIONAL = {
    "weight": ("weight", "w", "wt", "wgt", "weights"),
    # A bare z comes last, since it may be a magnitude.
    "z": ("redshift", "z_b", "photoz_best", "z_best", "z_phot", "photo_z", "z_source", "z"),
    "bin": (),
    "m": ("shear_bias_m", "m"),
    "m_sel": ("m_sel",),
    "c1": ("shear_bias_c1", "c1"),
    "c2": ("shear_bias_c2", "c2"),
    "rms_e": ("rms_e", "e_rms"),
    "r11": ("r11",),
    "r22": ("r22",),
    "r_sel": (),
    "shear_type": ("shear_type", "mdet_step", "mcal_step"),
}
KEYS = POSITIONS | _PIXELS | _COMPONENTS | _AXES | _OPTIONAL

_STEP = re.compile(r"(noshear|unsheared|_ns|(sheared_)?[12][pm])(?![a-z])", re.IGNORECASE)
_STEM = r"(\b|mcal)(e|g|gamma|shear|eps|epsilon|ell|ellip\w*|chi)"
_SHAPE = re.compile(rf"{_STEM}( ?1| \w+ [01]$| ?(0|x|plus|re|real)\b)")
_NO_SHAPE = re.compile(
    r"psf(?! ?corr)|err|\b(r[a-z ]*[12]{2}|sig|var|cov|std|flag|mag|flux|weight|star|[12][pm]\b)"
)
_PARTNERS = {"[0]": "[1]", "1": "2", "x": "y", "plus": "cross", "re": "im", "real": "imag"}


def find_columns(name: str, header: Sequence[str], aliases: Aliases) -> dict[str, int]:
    """Where each wanted column is. A name wins over one in another case, then other punctuation."""
    spellings = [(spell, list(map(spell, header))) for spell in (str, str.casefold, loosely)]
    found = {}
    for key, names in aliases.items():
        matches = ((cells, spell(alias)) for alias in names for spell, cells in spellings)
        for cells, target in matches:
            if target in cells:
                if cells.count(target) > 1:
                    raise InputError(f"{name}: two columns could be {key}; rename or remove one")
                found[key] = cells.index(target)
                break
    return found


@functools.lru_cache(maxsize=1024)
def loosely(name: str) -> str:
    """Without case, punctuation or a unit in brackets. An index, as in g[0], stays."""
    return re.sub(r"(?!(?<=[^\W\d])\[\d+\])[(\[].*|[\W_]", "", name).casefold()


@functools.lru_cache(maxsize=256)
def loose_names(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(loosely, names))


def required_columns(
    place: str, header: Sequence[str], aliases: Aliases, required: Iterable[str], advice: str
) -> dict[str, int]:
    """As `find_columns`, but some must be there."""
    found = find_columns(place, header, aliases)
    if missing := [column for column in required if column not in found]:
        raise _no_column(place, header, missing, advice)
    return found


def _no_column(place: str, header: Sequence[str], names: Iterable[str], advice: str) -> InputError:
    seen = some((cell[:100] for cell in header), 30)
    return InputError(f"{place}: no column {', '.join(names)} among {seen}; {advice}")


def words_of(heading: str) -> str:
    """`shearWeight_1` as `shear weight 1`, for patterns that look for whole words."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", heading).strip().lower()


def pairs_in(header: Sequence[str]) -> dict[tuple[str, str], bool]:
    """The columns that may be a shape's two components, and whether they are named like one."""
    cells = {cell.casefold(): cell for cell in header}
    return {
        (first, second): bool(_SHAPE.search(words))
        for folded, first in cells.items()
        if not _NO_SHAPE.search(words := words_of(first))
        for one, other in _PARTNERS.items()
        for match in re.finditer(re.escape(one), folded)
        if (second := cells.get(folded[: match.start()] + other + folded[match.end() :]))
    }


@dataclass(frozen=True)
class Wanted:
    """The usual columns, with a layout's laid over them, and then the user's, which must exist."""

    given: list[str]  # the items of --columns as they were typed, for advice
    named: Aliases  # a column that is to be ignored has no names
    first_bin: int | None
    laid_out: Aliases = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str | None) -> "Wanted":
        """From --columns."""
        given = [item.strip() for item in text.split(",")] if text else []
        pairs = [item.split("=", 1) for item in given if "=" in item]
        names = {key.strip().lower(): name.strip() for key, name in pairs}
        first_bin = int(names.pop("first_bin")) if names.get("first_bin", "").isdecimal() else None
        is_mixed = pairs and 0 < len(given) - len(pairs) < 4  # too few to be a list of all columns
        if is_mixed or not all(key in KEYS and name for key, name in names.items()):
            raise InputError(f"--columns: write KEY=NAME, where KEY is one of {', '.join(KEYS)}")
        named = {key: () if name.lower() == IGNORED else (name,) for key, name in names.items()}
        return cls(given, named, first_bin)

    def option(self, **names: str) -> str:
        """The whole option to give next, with these names laid over the user's."""
        kept = [
            i for i in self.given if "=" not in i or i.split("=")[0].strip().lower() not in names
        ]
        return "--columns " + shlex.quote(",".join(kept + [f"{k}={n}" for k, n in names.items()]))

    def how_to_ignore(self, key: str) -> str:
        return f"ignore it with {self.option(**{key: IGNORED})}, or name the right one ({key}=NAME)"

    @property
    def unnamed(self) -> list[str]:
        """Every column of a file that has no header, if the user has listed them."""
        return [item for item in self.given if "=" not in item]

    @property
    def required(self) -> list[str]:
        return [key for key, names in self.named.items() if names]

    @property
    def landmarks(self) -> Aliases:
        """Names that tell a header from a title. An axis and an angle stand in for e1 and e2."""
        names = self._aliases(_COMPONENTS | _AXES)
        shapes = {"e1": (*names["e1"], *names["a"]), "e2": (*names["e2"], *names["theta"])}
        return {**POSITIONS, **_PIXELS, **self.named, **shapes}

    def has_positions(self, header: Sequence[str]) -> bool:
        return self._has(header, POSITIONS)

    def has_shapes(self, header: Sequence[str]) -> bool:
        return self._has(header, _COMPONENTS) or self._has(header, _AXES)

    def is_in_pixels(self, header: Sequence[str]) -> bool:
        return self._has(header, _PIXELS | _COMPONENTS) and not self.has_positions(header)

    def choose(self, place: str, header: Sequence[str]) -> dict[str, int]:
        """The index of each column to read. `place` is the header's, for messages."""
        is_catalogue = self.has_positions(header)
        shapes = _AXES if is_catalogue and self._uses_axes(header) else _COMPONENTS
        usual = {**self.laid_out, **POSITIONS, **_OPTIONAL} if is_catalogue else _PIXELS
        found = find_columns(place, header, self._aliases({**self.named, **usual, **shapes}))
        if missing := [key for key in (*shapes, *self.required) if key not in found]:
            names = dict.fromkeys((self.named.get(key) or (key,))[0] for key in missing)
            raise _no_column(place, header, names, self._advice(header, missing))
        if is_catalogue and "e1" in found and "r11" not in {*found, *self.named, *self.laid_out}:
            found |= _sheared_columns(header, found)
        return found

    def _advice(self, header: Sequence[str], missing: list[str]) -> str:
        pairs = [pair for pair, is_named_so in pairs_in(header).items() if is_named_so]
        options = [self.option(e1=first, e2=second) for first, second in pairs]
        if not options or _COMPONENTS.keys().isdisjoint(missing):
            return COLUMN_ADVICE
        return f"give {' or '.join(options[:6])}; and --shape distortion if they are not shears"

    def _aliases(self, group: Aliases) -> Aliases:
        """A layout's names come before the usual ones, unless it gives none."""
        laid_out = {k: n and (*n, *group[k]) for k, n in self.laid_out.items() if k in group}
        return {key: self.named.get(key, laid_out.get(key, names)) for key, names in group.items()}

    def _has(self, header: Sequence[str], group: Aliases) -> bool:
        cells = loose_names(tuple(header))
        return all(cells & loose_names(tuple(names)) for names in self._aliases(group).values())

    def _uses_axes(self, header: Sequence[str]) -> bool:
        if not _AXES.keys().isdisjoint(self.required):
            return True
        return self._has(header, _AXES) and not self._has(header, _COMPONENTS)


def _sheared_columns(header: Sequence[str], found: dict[str, int]) -> dict[str, int]:
    """Metacalibration may keep its copies in columns, as g1_1p is beside g1 or g1_noshear."""
    stems = {key: loosely(_STEP.sub("", header[found[key]])) for key in _COMPONENTS}
    copies = {
        f"{key}_{step[0][-2:].lower()}": index
        for index, heading in enumerate(header)
        for key, stem in stems.items()
        if (step := _STEP.search(heading)) and loosely(_STEP.sub("", heading)) == stem
    }
    needed = ("e1_1p", "e1_1m", "e2_2p", "e2_2m")
    return {key: copies[key] for key in needed} if copies.keys() >= set(needed) else {}
