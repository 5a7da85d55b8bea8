"""The tables of a FITS file. astropy is an optional extra."""

import functools
import importlib.util
import io
from typing import Any

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.column_tables import Part

INSTALL_ADVICE = 'in the checkout, run pip install ".[astro]"'


def require_astropy() -> None:
    if importlib.util.find_spec("astropy") is None:
        raise InputError(f"real catalogues need astropy; {INSTALL_ADVICE}")


def fits_parts(name: str, data: bytes) -> list[Part]:
    from astropy.io import fits

    return [
        Part(
            f"{index} {hdu.name}".strip(),
            [str(hdu.header.get(f"TTYPE{n + 1}", "")) for n in range(hdu.header["TFIELDS"])],
            hdu.header["NAXIS2"],
            functools.partial(_load, hdu),
        )
        for index, hdu in enumerate(fits.open(io.BytesIO(data), character_as_bytes=True))
        if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)
    ]


def _load(hdu: Any, headings: list[str]) -> Any:
    from astropy.table import Table

    # Without masks to work out, the other columns stay as views of the file's bytes.
    table = Table.read(hdu, format="fits", mask_invalid=False, unit_parse_strict="silent")
    for column in (hdu.columns[heading] for heading in headings):
        # TNULL is a value as stored, but astropy looks for it after TSCAL and TZERO.
        if isinstance(column.null, int) and table[column.name].dtype.kind == "f":
            table[column.name].mask = np.asarray(hdu.data)[column.name] == column.null
    return table
