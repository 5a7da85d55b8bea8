"""Delimited text. We find the header and the separator, and pandas parses the rows."""

import csv
import functools
import io
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.columns import (
    Aliases,
    find_columns,
    loose_names,
    loosely,
    require_columns,
)
from darkworlds_cli.formats.files import text_of
from darkworlds_cli.formats.parts import Part
from darkworlds_cli.formats.tables import HEADER_LINES, Table, check_lines

MAX_LINE = 100_000
WHITESPACE = " "
_SEPARATORS = (",", ";", "\t", "|", WHITESPACE)
_NUMBER = re.compile(r"\s*[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s*")
_SPACED_CELL = re.compile(r"\S+(?:\s+(?:\[[^]]*\]|\([^)]*\))(?!\S))?")  # `ra [deg]` is one
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # a spreadsheet's errors begin with # too
_RULE = re.compile(r"(?=.*---)[-\s,;|]+")  # under a header, as VizieR draws one


class Header(NamedTuple):
    """What to expect of a header, so as to tell it from a title or a comment."""

    aliases: Aliases
    required: Sequence[str]
    advice: str
    unnamed: Sequence[str] | None = None  # the columns in order, for a file that has no header
    as_text: bool = True  # so that an id may be 007. Numbers are far quicker to parse without


def lines_of(name: str, data: bytes) -> list[str]:
    check_lines(name, data)
    return text_of(data, name).replace("\r\n", "\n").replace("\r", "\n").rstrip().split("\n")


def read_table(
    name: str,
    data: bytes,
    aliases: Aliases,
    required: Sequence[str],
    advice: str,
    unnamed: Sequence[str] | None = None,
) -> Table:
    """The columns that have these names, as text."""
    part = text_part(name, data, Header(aliases, required, advice, unnamed))
    found = find_columns(part.place, part.header, aliases)
    require_columns(part.place, part.header, found, required, advice)
    return part.read(found)


def text_part(name: str, data: bytes, expected: Header) -> Part:
    lines = lines_of(name, data)
    if lines == [""]:
        raise InputError(f"{name} is empty; {expected.advice}")
    if max(map(len, lines)) > MAX_LINE:
        raise InputError(
            f"{name} has a line over the limit of {MAX_LINE:,} characters; is it a table?"
        )
    start, separator, header = _find_header(name, lines, expected)
    read = functools.partial(_parse, name, lines, start, separator, header, expected.as_text)
    return Part(f"{name}, line {start}", "1", header, len(lines) - start, read)


def _parse(
    name: str,
    lines: list[str],
    start: int,
    separator: str,
    header: Sequence[str],
    as_text: bool,
    found: Mapping[str, int],
) -> Table:
    """The rows are `lines[start:]`. `found` has each wanted column's index."""
    import pandas as pd

    width, is_spaced, filler = len(header), separator == WHITESPACE, f' \t\xa0"{separator}'
    units, start = _under_header(lines, start, separator)
    body = {n: line for n, line in enumerate(lines[start:], start + 1) if line.strip(filler)}
    commented = [n for n, line in body.items() if line[0] == "#" and _COMMENT.match(line)]
    if found.get("name") == 0:  # a name may be #1
        commented = [number for number in commented if not body[number][1:2].isdigit()]
    for number in commented:
        del body[number]
    try:
        frame = pd.read_csv(
            io.StringIO("\n".join([separator.join(map(str, range(width + 1))), *body.values()])),
            sep=r"\s+" if is_spaced else separator,
            quoting=csv.QUOTE_NONE if is_spaced else csv.QUOTE_MINIMAL,
            usecols=sorted({*found.values(), width - 1, width}),  # a shifted row shows at the end
            dtype=object if as_text else None,
            skipinitialspace=True,
            index_col=False,
            na_filter=False,
            low_memory=False,
        )
    except pd.errors.ParserError:  # the text ended inside a quoted cell
        _fail_unclosed(name, _quote_lines(body)[-1])
    columns = {key: frame[str(index)].to_numpy() for key, index in found.items()}
    columns |= {key: cells.astype(str) for key, cells in columns.items() if cells.dtype == bool}
    headings, rows = {key: header[index].strip() for key, index in found.items()}, len(frame)
    starts = list(body) if len(body) == rows else _row_starts(name, body, separator, rows)
    stated = {key: units[index] for key, index in found.items() if len(units) == width}
    table = Table(name, columns, headings, [("1", rows)], stated, starts, commented)
    # Empty cells at the end may come and go, except between spaces, which cannot show them.
    faults = {"more": frame[str(width)].to_numpy(object) != ""}
    if is_spaced:
        faults["fewer"] = frame[str(width - 1)].to_numpy(object) == ""
    for side, is_faulty in faults.items():
        if is_faulty.any():
            table.fail(
                int(is_faulty.argmax()),
                f"{side} cells than the header's {width}; "
                "look for a stray separator, a decimal comma or a missing value",
            )
    return table


def _under_header(lines: list[str], start: int, separator: str) -> tuple[list[str], int]:
    """Any row of units, which lies above a rule; and how many lines then come before the data."""
    first, second, *_ = *lines[start : start + 2], "", ""
    if _RULE.fullmatch(second) and not any(map(_NUMBER.fullmatch, _split(first, separator))):
        return _split(first, separator), start + 2
    return [], start + bool(_RULE.fullmatch(first))


def _quote_lines(body: dict[int, str]) -> list[int]:
    """The lines that open a quoted cell without closing it, or close one."""
    return [number for number, line in body.items() if line.count('"') % 2] or [min(body)]


def _fail_unclosed(name: str, line: int) -> NoReturn:
    raise InputError(f"{name}, line {line}: a quotation mark is never closed; close or remove it")


def _row_starts(name: str, body: dict[int, str], separator: str, rows: int) -> list[int]:
    """A quoted cell may hold line breaks, but two stray marks would swallow whole rows."""
    marks, starts = _quote_lines(body), dict(body)
    for first, last in zip(marks[::2], marks[1::2], strict=False):
        rest = "".join(starts.pop(number, "") for number in range(first + 1, last))
        cell = body[first].rpartition('"')[2] + rest + starts.pop(last).partition('"')[0]
        if cell.count(separator) > 2:
            _fail_unclosed(name, first)
    if len(starts) != rows:
        _fail_unclosed(name, marks[0])
    return list(starts)


def _split(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        return _SPACED_CELL.findall(line)
    if '"' not in line:
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _find_header(name: str, lines: list[str], expected: Header) -> tuple[int, str, Sequence[str]]:
    """How many lines come before the data, the separator, and the columns' names."""
    required, unnamed = expected.required, expected.unnamed
    known = {column: loose_names(tuple(names)) for column, names in expected.aliases.items()}
    has_header = False
    best: tuple[float, int, str, Sequence[str]] = (-1, 0, ",", [])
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
            likeness = len(named) + 2.5 * _heads_numbers(lines, index, separator, cells)
            if likeness > best[0] and line.strip():
                best = likeness, index + 1, separator, cells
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
    if following is None:
        return True
    if separator != WHITESPACE:
        return separator in following or following.startswith("#")
    return len(following.split()) == width and not following.startswith("#")


def _heads_numbers(lines: list[str], index: int, separator: str, cells: list[str]) -> bool:
    """Whether these are words above as many cells with numbers, as a header of unknown names is."""
    below = _split("".join(lines[index + 1 : index + 2]), separator)
    is_alike = len(below) == len(cells) > 1 and not any(map(_NUMBER.fullmatch, cells))
    return is_alike and sum(bool(_NUMBER.fullmatch(cell)) for cell in below) > 1
