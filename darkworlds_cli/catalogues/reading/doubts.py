"""Stop, and name the option that settles it, rather than pass over what could change a mass."""

import contextlib
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from darkworlds_cli.catalogues.reading.calibration import holds_distortions, shears_of
from darkworlds_cli.catalogues.reading.shapes import STEP
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.columns import IGNORED, KEYS, loosely, pairs_in, words_of
from darkworlds_cli.formats.galaxy_tables import GalaxyTable, Reading
from darkworlds_cli.sky import Array


class _Suspect(NamedTuple):
    meaning: str
    pattern: str  # for the words of a heading
    low: float  # the mean of the values lies between these two
    high: float


_METHOD = r"m\w*cal|m\w*det|ngmix|\w*gauss|wmom|ksb|lens\w*|fit|shear|mean"
_R = rf"^(({_METHOD}) )?r ?({_METHOD}|g|gamma|avg|tot\w*|matrix|xx)? ?[01]?$|\br[a-z ]*11"
_RESPONSE = rf"{_R}|resp|\bsens|calib|(one plus|\b1) [mk]\b|^p ?(g|gamma)\b|\bd[eg]1 ?dg1"
_SELECTION = r"(?=.*(\br ?(11)?\b|resp)).*\bs(el\w*)?\b|^r ?s(el)? ?(11)?$"
_BIAS = r"mult|mbias|mcorr|\bm1?\b|\bbias ?1?$|^k$"
_SUSPECTS = {
    "weight": _Suspect("a weight", r"weight(?!ed)|wg?ht|wgt|\b(w|wt|i(nv)? ?var\w*)\b", 0, np.inf),
    "r11": _Suspect("a shear response", _RESPONSE, 0.25, 2.2),
    "r_sel": _Suspect("a selection response", _SELECTION, -0.25, 0.25),
    "m": _Suspect("a multiplicative bias", _BIAS, -0.5, 0.5),
}
_UNRELATED = r"err|\b(sig|std|flag|psf|mag|flux|[12][pm]\b|r[a-z ]*(12|21|22))"
_RAW = r"(?!.*(\bcal|corr|rinv)).*(noshear|unsheared|\b(ns|raw)\b|uncal|\bm(eta)?(cal|det))"
_PLACEHOLDERS = (99, 999, 9999)
_DISTORTION = r"regauss|\bhsm|distortion|\bchi ?1"
_SCATTER = r"\b(rms e|e ?rms)\b"


def check_columns(table: GalaxyTable, reading: Reading) -> None:
    """The user vouches for the columns that are named, and a layout for those that it knows."""
    named, pairs = table.wanted.named, pairs_in(table.first.header)
    if not {"e1", "theta"} & named.keys():
        _check_other_shapes(table, pairs)
    shape = words_of(table.headings.get("e1", ""))
    is_raw = bool(re.match(_RAW, shape))
    # Shapes that had to be named may be the ones that the file's calibration has been applied to.
    is_usual = shape.replace(" ", "") in KEYS["e1"] and sum(pairs.values()) < 2
    is_unclear = "e1" in named and not (table.layout or is_raw or is_usual)
    has_response = reading.response is not None or holds_distortions(table, reading)
    has_response |= not {"r11", "e1_1p", "shear_type"}.isdisjoint([*table.columns, *named])

    keys = _SUSPECTS.keys() - named.keys()
    if not {"r11", "e1_1p"} & table.columns.keys():
        keys -= {"r_sel"}  # there is nothing to add it to
    if table.layout:
        ignored = [key for key, names in table.layout.aliases.items() if not names]
        keys -= {*table.columns, *ignored, *(("r11", "r_sel", "m") if has_response else ())}
    for key in filter(keys.__contains__, _SUSPECTS):
        _check_suspects(table, key, is_unclear and key != "weight")
    if not has_response and shape:
        _check_sheared_columns(table)
        _check_are_shears(table, shape, is_raw and "m" not in table.columns)


def _numbers(table: GalaxyTable, headings: Iterable[str]) -> dict[str, Array]:
    """Those of the columns that hold numbers, with NaN for a gap or a placeholder."""
    found, columns = {heading: table.first.header.index(heading) for heading in headings}, {}
    with contextlib.suppress(InputError):
        read = table.first.read(found)
        for heading in found:
            with contextlib.suppress(InputError):
                columns[heading] = values = read.numbers(heading, gaps=True)
                values[np.isin(abs(values), _PLACEHOLDERS)] = np.nan
    return columns


def _values(table: GalaxyTable, headings: Iterable[str]) -> dict[str, Array]:
    """The known numbers of each column, unless all are 0."""
    known = {
        heading: each[np.isfinite(each)] for heading, each in _numbers(table, headings).items()
    }
    return {heading: values for heading, values in known.items() if values.any()}


def _headings(table: GalaxyTable, pattern: str = "") -> list[str]:
    """Those whose words match, and are not plainly of something else, such as an error."""
    words = {heading: words_of(heading) for heading in table.first.header}
    return [h for h, w in words.items() if re.search(pattern, w) and not re.search(_UNRELATED, w)]


def _options(table: GalaxyTable, choices: Iterable[dict[str, str]]) -> str:
    return " or ".join([table.wanted.option(**choice) for choice in choices][:9])


def _check_other_shapes(table: GalaxyTable, pairs: dict[tuple[str, str], bool]) -> None:
    """Often one pair is raw and another calibrated, and only the user knows which.

    Axes are seldom corrected for the PSF, so beside them any two columns count that have a
    shear's values, and that are a pair by name or by place.
    """
    used = {k: h for k, h in table.headings.items() if k in ("e1", "e2", "a", "b", "theta")}
    others = [pair for pair, is_named_so in pairs.items() if is_named_so]
    if table.layout:  # which chose among its survey's own, but a user may have added a pair
        is_usual = loosely(used.get("e1", "")) in KEYS["e1"]
        others = [pair for pair in others if is_usual and loosely(pair[0]) in KEYS["e1"]]
    elif "theta" in used:
        shears = {h for h, values in _values(table, _headings(table)).items() if _is_shear(values)}
        others += filter(shears.issuperset, [*pairs, *itertools.pairwise(table.first.header)])
    others = [pair for pair in dict.fromkeys(others) if pair[0] not in table.headings.values()]
    if others:
        choices = [{"e1": first, "e2": second} for first, second in others]
        choices = [*choices, used] if "theta" in used else [used, *choices]
        raise InputError(
            f"{table.name}: more than one set of columns could be the shapes; "
            f"choose with {_options(table, choices)}"
        )


def _is_shear(values: Array) -> bool:
    low, middle, high = np.quantile(values[values != 0], [0.16, 0.5, 0.84])
    return bool(0.01 < high - low < 2 and abs(middle) < (high - low) / 4)


def _check_suspects(table: GalaxyTable, key: str, is_unclear: bool) -> None:
    """Refuse an unused column that looks like the key's, or a used one that may not apply."""
    suspect = _SUSPECTS[key]
    unused = [
        heading
        for heading in _headings(table, suspect.pattern)
        if heading not in map(table.headings.get, KEYS)
        for values in _values(table, [heading]).values()
        if suspect.low <= values.mean() <= suspect.high
    ]
    used = [table.headings[key]] if key in table.headings else []
    if not unused and not (used and is_unclear):
        return
    choices = [{key: heading} for heading in (*used, *unused)] + [{key: IGNORED}]
    if key == "r11":
        choices = [choice | {"r22": _second(choice[key], table.first.header)} for choice in choices]
    case = "if the shapes have none" if key == "weight" else "if the shapes are already calibrated"
    raise InputError(
        f"{table.name}: the column {(unused or used)[0]} looks like {suspect.meaning}. To apply "
        f"it, give {_options(table, choices[:-1])}; or {case}, {_options(table, choices[-1:])}"
        + (". Distortions need the last, and --shape distortion" if key == "r11" else "")
    )


def _second(first: str, header: Sequence[str]) -> str:
    """The response of e2, which is that of e1 if there is only one."""
    names = (first.replace(*swap) for swap in (("[0]", "[3]"), ("[0]", "[1]"), ("1", "2")))
    return next((name for name in names if name != first and name in header), first)


def _check_are_shears(table: GalaxyTable, shape: str, is_raw: bool) -> None:
    """With no response, shapes are taken as shears, which their names may belie."""
    has_scatter = any(re.search(_SCATTER, words_of(cell)) for cell in table.first.header)
    if re.search(_DISTORTION, shape) or (has_scatter and not re.search(r"\b(g|shear)", shape)):
        fault = "a distortion; give --shape distortion"
    elif is_raw:
        fault = "uncalibrated; give its response as --response NUMBER"
    else:
        return
    heading = table.headings["e1"]
    raise InputError(f"{table.name}: {heading} seems to be {fault}, or --response 1 for a shear")


def _check_sheared_columns(table: GalaxyTable) -> None:
    """Under any name, copies of e1 that lie steadily above it and below it give a response."""
    stem = re.split(r"\d", loosely(own := table.headings["e1"]))[0]
    alike = [h for h in table.first.header if h == own or re.match(f"{stem}.*1", loosely(h))]
    if len(alike) < 3 or own not in (columns := _numbers(table, alike)):
        return
    steps = {}
    for heading, values in columns.items():
        offsets = values - columns[own]
        if np.mean(abs(offsets) < abs(columns[own]) / 2) > 0.5:  # as no unrelated column is
            steps[heading] = offsets[abs(offsets) < 10 * STEP].mean()
    above, below = (max(steps, key=lambda h: sign * steps[h], default="") for sign in (1, -1))
    if steps and min(steps[above], -steps[below]) > 0.2 * STEP:
        raise InputError(
            f"{table.name}: {above} and {below} look like metacalibration's sheared copies. If "
            f"they were sheared by ±{STEP}, give --response "
            f"{(steps[above] - steps[below]) / (2 * STEP):.2f}; or --response 1 if the shapes are "
            "calibrated"
        )


def check_copies(table: GalaxyTable, first: Array, e: Array) -> None:
    """Refuse to drop metadetection's copies as repeats, which would lose the response.

    `first` has, for each row, the first that holds its galaxy.
    """
    copies = np.bincount(first)[first]
    if (usual := int(np.bincount(copies).argmax())) < 2:
        return
    order = np.argsort(first, kind="stable")
    step = _steady_step(e[order[copies[order] == usual]].reshape(-1, usual))
    problem = f"{table.name}: most galaxies have {usual} rows, like metadetection's sheared copies"
    for index, heading in enumerate(table.first.header if step or usual > 2 else ()):
        if _holds_steps(table, index):
            raise InputError(f"{problem}; give {table.wanted.option(shear_type=heading)}")
    if step:
        raise InputError(
            f"{problem}, and they differ by a steady {step:.4f}. If they were sheared by ±{STEP}, "
            f"give --response {step / STEP:.2f}; or --response 1 if the shapes are calibrated"
        )


def _holds_steps(table: GalaxyTable, index: int) -> bool:
    with contextlib.suppress(InputError):
        labels = table.first.read({"label": index}).stored("label")
        return labels.dtype.kind == "U" and {0, STEP} <= set(shears_of(np.unique(labels)))
    return False


def _steady_step(e: Array) -> float:
    """How far the shapes [galaxy, copy] steadily lie from their galaxy's mean, or 0 if they don't.

    Copies that come in no order still lie along the axes, where a fourth power is positive.
    """
    offsets, copies = e - e.mean(axis=1, keepdims=True), e.shape[1]
    shifted = copies - copies % 2  # of an odd number, one is not sheared
    fourth = np.sum(offsets**4, axis=1, keepdims=True).real / shifted
    for power, terms in ((1, offsets), (4, fourth)):
        sizes = np.abs(terms.mean(axis=0))
        is_steady = sizes > 6 * terms.std(axis=0) / np.sqrt(len(e))
        if is_steady.any() and 0.2 < (step := sizes.max() ** (1 / power)) / STEP < 2.5:
            return float(step)
    return 0.0
