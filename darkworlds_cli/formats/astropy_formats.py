"""Tell a file's format from its first bytes, and list its tables for its library to read."""

import contextlib
import functools
import importlib.util
import io
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.delimited import Header, lines_of, text_part
from darkworlds_cli.formats.files import INSTALL_ADVICE, unpacked
from darkworlds_cli.formats.parts import Part, part_of_columns
from darkworlds_cli.formats.tables import check_rows

_START = 2**18  # bytes in which a format must show itself
# astropy only warns of these, and goes on without some rows, or with corrupt ones.
_DAMAGE = "Error validating header|File may have been truncated|(Check|Data)sum verification failed"


def require_astropy() -> None:
    if importlib.util.find_spec("astropy") is None:
        raise InputError(f"real catalogues need astropy; {INSTALL_ADVICE}")


def parts_of(name: str, data: bytes | Part, expected: Header) -> list[Part]:
    """The tables in a file of any format."""
    if isinstance(data, Part):
        return [data]
    start = (data := unpacked(data, name))[:_START]
    format = next((format for format in _FORMATS if re.match(format.signature, start)), None)
    if format is None or (expected.unnamed and format.reads_as_plain_text):
        return [text_part(name, data, expected)]
    with format.explaining_errors(name):
        parts = format.parts(name, data)
    if not parts:
        raise InputError(f"{name} holds no table; give a catalogue, not an image")
    return [
        part._replace(
            place=f"{name}, table {part.label}" if len(parts) > 1 else name,
            read=format.explaining_errors(name)(part.read),
        )
        for part in parts
    ]


class Format(NamedTuple):
    name: str
    signature: bytes  # a pattern that matches the file's start
    parts: Callable[[str, bytes], list[Part]]
    reads_as_plain_text: bool = False  # if --columns lists its columns

    @contextlib.contextmanager
    def explaining_errors(self, name: str) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):
                warnings.filterwarnings("error", _DAMAGE)
                yield
        except (InputError, MemoryError):
            raise
        except ModuleNotFoundError as error:
            raise InputError(
                f"{name} is in {self.name} format, which needs {error.name}; {INSTALL_ADVICE}"
            ) from error
        except Exception as error:  # each library has many kinds of its own for a bad file
            reason = " ".join(str(error).split())[:200]
            raise InputError(
                f"{name} is a damaged {self.name} file ({reason}); copy or write it again"
            ) from error


def _table_read(source: Any, format: str, **options: Any) -> Any:
    from astropy import table

    return table.Table.read(source, format=format, **options)


def _fits_parts(name: str, data: bytes) -> list[Part]:
    from astropy.io import fits

    hdus = fits.open(io.BytesIO(data), character_as_bytes=True, checksum=True)
    return [
        Part.of_arrays(
            name,
            f"{index} {hdu.name}".strip(),
            {column.name: hdu.columns.dtype[column.name].shape for column in hdu.columns},
            hdu.header["NAXIS2"],
            functools.partial(_load_fits, hdu),
        )
        for index, hdu in enumerate(hdus)
        if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)
    ]


def _load_fits(hdu: Any, headings: list[str]) -> Any:
    """TNULL is a value as stored, but astropy's tables look for it after TSCAL and TZERO."""
    from astropy.table import MaskedColumn

    def column(heading: str) -> Any:
        cells, stored = np.asarray(hdu.data[heading]), np.asarray(hdu.data)[heading]
        if (null := hdu.columns[heading].null) in (None, ""):
            is_null = False
        elif stored.dtype.kind == "S":
            is_null = np.strings.strip(stored) == str(null).strip().encode()
        else:  # some programs give an unsigned column's as it is after TZERO
            is_null = (stored if null <= np.iinfo(stored.dtype).max else cells) == null
        return MaskedColumn(cells, mask=is_null, unit=hdu.columns[heading].unit, copy=False)

    return {heading: column(heading) for heading in headings}


def _text_parts(format: str, name: str, data: bytes) -> list[Part]:
    lines = [line for line in lines_of(name, data) if line.strip()]
    start = next((i for i, line in enumerate(lines) if not line.startswith("#")), len(lines))
    head = _table_read(lines[: start + 2], format, guess=False)
    shapes = {n: head[n].shape[1:] for n in head.colnames}
    shapes |= {f"{n}.{key}": () for n in shapes for key in ("ra", "dec") if hasattr(head[n], key)}
    # astropy cannot leave out a column that it saved from an object, such as a SkyCoord.
    has_objects = any("__serialized_columns__" in line for line in lines[:start])

    def load(headings: list[str]) -> Any:
        names = None if has_objects else headings
        return _table_read(lines, format, guess=False, include_names=names)

    return [Part.of_arrays(name, "1", shapes, len(lines) - start - 1, load)]


def _parquet_parts(name: str, data: bytes) -> list[Part]:
    from astropy.table import MaskedColumn
    from pyarrow import parquet, types

    file = parquet.ParquetFile(io.BytesIO(data))
    schema, rows = file.schema_arrow, file.metadata.num_rows
    shapes = dict.fromkeys(schema.names, tuple[int, ...]())
    if rows and (nested := [field.name for field in schema if types.is_nested(field.type)]):
        first = next(file.iter_batches(1, columns=nested)).to_pylist()[0]
        shapes |= {heading: (len(cell),) for heading, cell in first.items() if type(cell) is list}

    def column(heading: str) -> Any:
        cells = file.read([heading])[heading].to_pandas()
        facts = schema.field(heading).metadata or {}
        unit = facts.get(b"unit", facts.get(b"units", b"")).decode()
        if shapes[heading]:
            gap = np.full(shapes[heading], np.nan)
            return MaskedColumn(np.stack([gap if c is None else c for c in cells]), unit=unit)
        return MaskedColumn(cells.to_numpy(), mask=cells.isna().to_numpy(), unit=unit)

    def load(headings: list[str]) -> Any:
        """astropy knows the units and masks that it saved, but it fails on some text."""
        columns = {heading: column(heading) for heading in headings}
        numeric = [heading for heading in headings if columns[heading].dtype.kind in "iuf"]
        if numeric and b"table_meta_yaml" in (schema.metadata or {}):
            objects = [heading.partition(".")[0] for heading in numeric]  # coord, for coord.ra
            saved = _table_read(io.BytesIO(data), "parquet", include_names=numeric + objects)
            return {h: columns[h] for h in headings if h not in numeric} | dict(saved.columns)
        return columns

    return [Part.of_arrays(name, "1", shapes, rows, load)]


def _hdf5_parts(name: str, data: bytes) -> list[Part]:
    """A table is a dataset of records, or a group with a dataset for each column."""
    import h5py

    file = h5py.File(io.BytesIO(data))
    seen = {file["/"]}

    def load_records(path: str, _: list[str]) -> Any:
        return _table_read(file, "hdf5", path=path)

    def parts_in(group: Any, path: str) -> Iterator[Part]:
        """h5py's own walk misses a column that is a link. A table with two names counts once."""
        columns = {}
        for key in group:
            is_external = isinstance(group.get(key, getlink=True), h5py.ExternalLink)
            item, inner = None if is_external else group.get(key), f"{path}/{key}".lstrip("/")
            is_array = isinstance(item, h5py.Dataset) and item.ndim > 0
            if item is None or (is_array and (item.external or item.is_virtual)):
                raise _data_elsewhere(name)
            if is_array and not item.dtype.names:
                columns[key] = item
            elif item not in seen:
                seen.add(item)
                if is_array:
                    shapes = {column: item.dtype[column].shape for column in item.dtype.names}
                    load = functools.partial(load_records, inner)
                    yield Part.of_arrays(name, inner, shapes, len(item), load)
                elif isinstance(item, h5py.Group):
                    yield from parts_in(item, inner)
        if columns:
            yield part_of_columns(name, f"/{path}", columns)

    return list(parts_in(file, ""))


def _votable_parts(name: str, data: bytes) -> list[Part]:
    from astropy.io import votable

    if re.search(rb"<(\w+:)?STREAM[^>]*href|<!ENTITY", data):  # astropy would fetch it
        raise _data_elsewhere(name)
    declared = sum(map(int, re.findall(rb"nrows\s*=\s*[\"'](\d+)", data)))
    check_rows(name, max(declared, data.count(b"<TR")), is_text=True)
    parts = []
    for index, table in enumerate(votable.parse(io.BytesIO(data)).iter_tables(), 1):
        columns = table.to_table(use_names_over_ids=True).columns
        parts.append(part_of_columns(name, f"{index} {table.name or ''}".strip(), columns))
    return parts


def _data_elsewhere(name: str) -> InputError:
    return InputError(f"{name} points to data outside itself; save it with its rows inside")


_BOM = rb"(\xef\xbb\xbf)?\s*+"
# Comments that number the columns from 1, and then straight away a row with no commas.
_SEXTRACTOR = rb"(?=(#.*\n)++[ \t]*[-+.\d][^,\n]*(\n|$))(#.*\n)*?# *1 +[A-Za-z].*\n# *\d+ +[A-Za-z]"
_FORMATS = (
    Format("FITS", rb"SIMPLE  =", _fits_parts),
    Format("Parquet", rb"PAR1[^\w ]", _parquet_parts),
    Format("HDF5", rb"\x89HDF\r\n", _hdf5_parts),
    Format("VOTable", _BOM + rb"(?s:(?=<).*?<(\w+:)?VOTABLE)", _votable_parts),
    Format("ECSV", _BOM + rb"# %ECSV", functools.partial(_text_parts, "ascii.ecsv")),
    Format(
        "SExtractor", _BOM + _SEXTRACTOR, functools.partial(_text_parts, "ascii.sextractor"), True
    ),
)
