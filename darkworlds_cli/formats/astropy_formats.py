"""Tell a file's format from its first bytes, and list its tables for astropy to read."""

import functools
import importlib.util
import io
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.columns import Wanted
from darkworlds_cli.formats.delimited import lines_of
from darkworlds_cli.formats.parts import Part, join_parts, part_of_columns
from darkworlds_cli.formats.tables import Table, check_rows

INSTALL_ADVICE = 'in the checkout, run pip install ".[astro]"'
_START = 2**18  # bytes in which a format must show itself


def require_astropy() -> None:
    if importlib.util.find_spec("astropy") is None:
        raise InputError(f"real catalogues need astropy; {INSTALL_ADVICE}")


class Format(NamedTuple):
    name: str
    signature: bytes  # a pattern that matches the file's start
    parts: Callable[[str, bytes], list[Part]]
    reads_as_plain_text: bool = False  # if --columns lists its columns

    def read(self, name: str, data: bytes, wanted: Wanted) -> Table:
        try:
            with warnings.catch_warnings(action="ignore"):
                return join_parts(name, self.parts(name, data), wanted)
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

    return [
        Part(
            f"{index} {hdu.name}".strip(),
            [str(hdu.header.get(f"TTYPE{n + 1}", "")) for n in range(hdu.header["TFIELDS"])],
            hdu.header["NAXIS2"],
            functools.partial(_load_fits, hdu),
        )
        for index, hdu in enumerate(fits.open(io.BytesIO(data), character_as_bytes=True))
        if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)
    ]


def _load_fits(hdu: Any, headings: list[str]) -> Any:
    # Without masks to work out, the other columns stay as views of the file's bytes.
    table = _table_read(hdu, "fits", mask_invalid=False, unit_parse_strict="silent")
    for column in (hdu.columns[heading] for heading in headings):
        # TNULL is a value as stored, but astropy looks for it after TSCAL and TZERO.
        if isinstance(column.null, int) and table[column.name].dtype.kind == "f":
            table[column.name].mask = np.asarray(hdu.data)[column.name] == column.null
    return table


def _text_parts(format: str, name: str, data: bytes) -> list[Part]:
    lines = [line for line in lines_of(name, data) if line.strip()]
    start = next((i for i, line in enumerate(lines) if not line.startswith("#")), len(lines))
    head = _table_read(lines[: start + 1], format, guess=False)
    header = head.colnames
    header += [f"{n}.{key}" for n in header for key in ("ra", "dec") if hasattr(head[n], key)]
    # astropy cannot leave out a column that it saved from an object, such as a SkyCoord.
    has_objects = any("__serialized_columns__" in line for line in lines[:start])

    def load(headings: list[str]) -> Any:
        names = None if has_objects else headings
        return _table_read(lines, format, guess=False, include_names=names)

    return [Part("1", header, len(lines) - start - 1, load)]


def _parquet_parts(name: str, data: bytes) -> list[Part]:
    from astropy.table import MaskedColumn
    from pyarrow import parquet, types

    file = parquet.ParquetFile(io.BytesIO(data))

    def load(headings: list[str]) -> Any:
        kinds = {heading: file.schema_arrow.field(heading).type for heading in headings}
        numeric = [h for h, k in kinds.items() if types.is_floating(k) or types.is_integer(k)]
        objects = [heading.partition(".")[0] for heading in numeric]  # coord, for coord.ra
        table = _table_read(io.BytesIO(data), "parquet", include_names=numeric + objects)
        for heading in kinds.keys() - numeric:  # astropy fails on categories, and on gaps in text
            cells = file.read([heading])[heading].to_pandas()
            table[heading] = MaskedColumn(cells.to_numpy(), mask=cells.isna().to_numpy())
        return table

    return [Part("1", file.schema_arrow.names, file.metadata.num_rows, load)]


def _hdf5_parts(name: str, data: bytes) -> list[Part]:
    """A table is a dataset of records, or a group with a dataset for each column."""
    import h5py

    file, parts = h5py.File(io.BytesIO(data)), []
    groups: dict[str, dict[str, Any]] = {}

    def load_records(path: str, _: list[str]) -> Any:
        return _table_read(file, "hdf5", path=path)

    def visit(path: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or item.ndim != 1:
            return
        if item.external or item.is_virtual:
            raise _data_elsewhere(name)
        if item.dtype.names:
            load = functools.partial(load_records, path)
            parts.append(Part(path, item.dtype.names, len(item), load))
        else:
            groups.setdefault(item.parent.name, {})[path.rpartition("/")[2]] = item

    file.visititems(visit)
    return parts + [part_of_columns(name, path, group) for path, group in groups.items()]


def _votable_parts(name: str, data: bytes) -> list[Part]:
    from astropy.io import votable

    if re.search(rb"<(\w+:)?STREAM[^>]*href|<!ENTITY", data):  # astropy would fetch it
        raise _data_elsewhere(name)
    declared = sum(map(int, re.findall(rb"nrows\s*=\s*[\"'](\d+)", data)))
    check_rows(name, max(declared, data.count(b"<TR")), is_text=True)

    def load(table: Any, _: list[str]) -> Any:
        return table.to_table(use_names_over_ids=True)

    return [
        Part(
            f"{index} {table.name or ''}".strip(),
            [field.name for field in table.fields],
            len(table.array),
            functools.partial(load, table),
        )
        for index, table in enumerate(votable.parse(io.BytesIO(data)).iter_tables(), 1)
    ]


def _data_elsewhere(name: str) -> InputError:
    return InputError(f"{name} points to data outside itself; save it with its rows inside")


_BOM = rb"(\xef\xbb\xbf)?\s*+"
# Comments that number the columns from 1, and then straight away a row with no commas.
_SEXTRACTOR = rb"(?=(#.*\n)++[ \t]*[-+.\d][^,\n]*\n)(#.*\n)*?# *1 +[A-Za-z].*\n# *\d+ +[A-Za-z]"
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


def format_of(data: bytes) -> Format | None:
    """None for plain delimited text."""
    start = data[:_START]
    return next((format for format in _FORMATS if re.match(format.signature, start)), None)
