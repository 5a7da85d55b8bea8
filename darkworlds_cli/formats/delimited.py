"""Delimited text. We find the header and the separator, and pandas parses the rows."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.columns import Aliases, loose_names, loosely, required_columns
from darkworlds_cli.formats.files import text_of
from darkworlds_cli.formats.parts import Part
from darkworlds_cli.formats.tables import GAPS, SEXAGESIMAL, Table, check_rows

MAX_LINE = 100_000
HEADER_LINES = 200  # how far down a header is looked for
WHITESPACE = " "
_SEPARATORS = (",", ";", "\t", "|", WHITESPACE)
_NUMBER = re.compile(r"\s*[-+−]?(\d[\d.,]*(?<!,)|[.,]\d+)([eE][-+]?\d+)?\s*")
_SPACED_CELL = re.compile(r"\S+(?:\s+(?:\[[^]]*\]|\([^)]*\))(?!\S))?")  # `ra [deg]` is one
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # a spreadsheet's errors begin with # too
_RULE = re.compile(r"(?=.*---)[-\s,;|]+")  # under a header, as VizieR draws one


class Header(NamedTuple):
    """What to expect of a header, so as to tell it from a title or a comment."""

    aliases: Aliases
    required: Sequence[str]
    advice: str
    unnamed: Sequence[str] = ()  # the columns in order, for a file that has no header
    as_text: bool = True  # so that an id may be 007. Numbers are far quicker to parse without
    is_ragged: bool = False  # a row may leave out its last cells, even the first row of all


class _Head(NamedTuple):
    start: int  # how many lines come before the rows
    separator: str
    names: Sequence[str]


def lines_of(name: str, data: bytes) -> list[str]:
    check_rows(name, max(map(data.count, (b"\n", b"\r"))) - HEADER_LINES, is_text=True)
    return text_of(data, name).replace("\r\n", "\n").replace("\r", "\n").rstrip().split("\n")


def read_table(name: str, data: bytes, aliases: Aliases, unnamed: Sequence[str] = ()) -> Table:
    """The columns that have these names, as text. A row may leave out its last cells."""
    advice = f"its header should be {','.join(aliases)}"
    part = text_part(name, data, Header(aliases, list(aliases), advice, unnamed, is_ragged=True))
    return part.read(required_columns(part.place, part.header, aliases, aliases, advice))


def text_part(name: str, data: bytes, expected: Header) -> Part:
    lines = lines_of(name, data)
    if lines == [""]:
        raise InputError(f"{name} is empty; {expected.advice}")
    if max(map(len, lines)) > MAX_LINE:
        raise InputError(
            f"{name} has a line over the limit of {MAX_LINE:,} characters; is it a table?"
        )
    head = _find_header(name, lines, expected)
    read = functools.partial(_parse, name, lines, head, expected)
    return Part(f"{name}, line {head.start}", "1", head.names, len(lines) - head.start, read)


def _parse(
    name: str, lines: list[str], head: _Head, expected: Header, found: Mapping[str, int]
) -> Table:
    """`found` has each wanted column's index."""
    import pandas as pd

    start, separator, header = head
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
            header=0,
            names=range(width + 1),
            sep=r"\s+" if is_spaced else separator,
            quoting=csv.QUOTE_NONE if is_spaced else csv.QUOTE_MINIMAL,
            usecols=sorted({*found.values(), width - 1, width}),  # a shifted row shows at the end
            dtype=object if expected.as_text else None,
            skipinitialspace=True,
            index_col=False,
            na_filter=False,
            low_memory=False,
        )
    except pd.errors.ParserError:  # the text ended inside a quoted cell
        _fail_unclosed(name, _quote_lines(body)[-1])
    columns = {key: frame[index].to_numpy() for key, index in found.items()}
    columns |= {key: cells.astype(str) for key, cells in columns.items() if cells.dtype == bool}
    headings, rows = {key: header[index] for key, index in found.items()}, len(frame)
    starts = list(body) if len(body) == rows else _row_starts(name, body, separator, rows)
    stated = {key: units[index] for key, index in found.items() if len(units) == width}
    table = Table(name, columns, headings, [("1", rows)], stated, starts, commented)
    # Empty cells at the end may come and go, except between spaces, which cannot show them.
    faults = {"more": frame[width].to_numpy(object) != ""}
    if is_spaced and not expected.is_ragged:
        faults["fewer"] = frame[width - 1].to_numpy(object) == ""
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
    if _RULE.fullmatch(second) and not any(map(_is_value, _split(first, separator))):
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
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _splits(line: str) -> list[tuple[str, list[str]]]:
    """Each separator that the line may have, and its cells by that one."""
    return [(s, _split(line, s)) for s in _SEPARATORS if s in line or s == WHITESPACE]


def _filled(cells: list[str]) -> list[str]:
    """Without the empty ones at the end."""
    return cells[: max((count for count, cell in enumerate(cells, 1) if cell), default=0)]


def _numbers_in(cells: Sequence[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _find_header(name: str, lines: list[str], expected: Header) -> _Head:
    """The line that names the required columns. Failing that, there is none if the columns' order
    is known, and otherwise it is the line that is most like a header.
    """
    known = {column: loose_names(tuple(names)) for column, names in expected.aliases.items()}
    unnamed = expected.unnamed
    first_row = _first_row(lines, expected.is_ragged) if unnamed else None
    has_header, best, best_likeness = False, _Head(0, ",", []), -1.0
    for index, line in enumerate(lines[:HEADER_LINES]):
        is_comment = line.startswith("#")
        if not line.strip() or (is_comment and first_row and index > first_row.start):
            continue
        for separator, cells in _splits(line.lstrip("#")):
            head, loose = _Head(index + 1, separator, cells), set(map(loosely, cells))
            named = {column for column, names in known.items() if not names.isdisjoint(loose)}
            # A sentence may mention every column, but a comment or title is not followed by data.
            if named.issuperset(expected.required) and _heads_data(lines, head, expected.is_ragged):
                return _below_titles(name, lines, head)
            heads_numbers = _heads_numbers(lines, head)
            # Ragged rows fit any width, so only this tells another kind of table from ours.
            is_foreign = expected.is_ragged and heads_numbers and len(cells) < len(unnamed)
            has_header |= (len(named) > 1 or is_foreign) and not is_comment
            if (likeness := len(named) + 2.5 * heads_numbers) > best_likeness:
                best, best_likeness = head, likeness
    if has_header or not first_row:
        return _below_titles(name, lines, best)
    start, separator, width = first_row.start, first_row.separator, len(first_row.names)
    if width > len(unnamed) or (width < len(unnamed) and not expected.is_ragged):
        raise InputError(
            f"{name}, line {start + 1}: {width} columns, but with no header they "
            f"are taken as the {len(unnamed)} of {','.join(unnamed)}; name each one"
        )
    return _Head(min(_rows_above(lines, start, separator), default=start), separator, unnamed)


def _first_row(lines: list[str], is_ragged: bool) -> _Head | None:
    """The first line with two numbers. Since a ragged row has no set width to tell it from a title,
    it must have nothing else but its id.
    """
    for index, line in enumerate(lines[:HEADER_LINES]):
        for separator, cells in [] if line.startswith("#") else reversed(_splits(line)):
            cells = _filled(cells)
            if _numbers_in(cells) >= (max(len(cells) - 1, 2) if is_ragged else 2):
                return _Head(index, separator, cells)
    return None


def _below_titles(name: str, lines: list[str], head: _Head) -> _Head:
    """The same header, if no row is above it. One cell alone is then a title."""
    for index, cells in _rows_above(lines, head.start - 1, head.separator).items():
        if len(cells) > 1:
            raise InputError(
                f"{name}, line {index + 1}: this row is above the header, which is line "
                f"{head.start}; move it below, or put # before it if it is a title"
            )
    return head


def _rows_above(lines: list[str], end: int, separator: str) -> dict[int, list[str]]:
    """The cells of each line before `end` that is like the nearest row, by the line's index."""
    cells = {
        index: filled
        for index, line in enumerate(lines[: end + 20] if end else [])
        if not line.startswith("#") and (filled := _filled(_split(line, separator)))
    }
    if not (with_values := [index for index in cells if any(map(_is_value, cells[index]))]):
        return {}
    row = cells[next((index for index in with_values if index >= end), with_values[-1])]
    return {index: each for index, each in cells.items() if index < end and _is_like(each, row)}


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or SEXAGESIMAL.match(cell))


def _is_like(cells: list[str], row: list[str]) -> bool:
    """Whether a line is data, as the row is. It has numbers where the row has, though it may be
    short or have a bad cell. With fewer than two, its id or else its length must match too.
    """
    values, pairs = sum(map(_is_value, cells)), itertools.zip_longest(cells, row, fillvalue="0")
    where_numbers = [cell for cell, usual in pairs if _is_value(usual)]
    words = sum(not _is_value(cell) and cell.lower() not in GAPS for cell in where_numbers)
    has_like_id = re.sub(r"\d+", "0", cells[0]) == re.sub(r"\d+", "0", row[0])
    is_whole = len(cells) == len(row) and " " not in cells[0]
    return values >= 2 * words and (values > 1 or has_like_id or is_whole)


def _heads_data(lines: list[str], head: _Head, is_ragged: bool) -> bool:
    following = next((line for line in lines[head.start : head.start + 20] if line.strip()), None)
    if following is None:
        return True
    if head.separator != WHITESPACE:
        return head.separator in following or following.startswith("#")
    width, cells = len(head.names), following.split()
    is_short_row = is_ragged and len(cells) < width and _numbers_in(cells) == len(cells) - 1 > 0
    return (len(cells) == width or is_short_row) and not following.startswith("#")


def _heads_numbers(lines: list[str], head: _Head) -> bool:
    """Whether these are words above as many cells with numbers, as a header of unknown names is."""
    below = _split("".join(lines[head.start : head.start + 1]), head.separator)
    return len(below) == len(head.names) and not _numbers_in(head.names) and _numbers_in(below) > 1
