"""Read FITS tables. astropy is an optional extra."""

import importlib.util
import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.headers import Aliases, find_columns, require_columns
from darkworlds_cli.formats.tables import MAX_ROWS
from darkworlds_cli.sky import Array


def require_astropy() -> None:
    if importlib.util.find_spec("astropy") is None:
        raise InputError(
            'real catalogues need astropy; in the checkout, run pip install ".[astro]"'
        )


def is_fits(data: bytes) -> bool:
    return data.startswith(b"SIMPLE  =")


@dataclass(frozen=True)
class FitsTable:
    """Answers as `tables.Table` does."""

    name: str
    columns: dict[str, Any]

    @property
    def headings(self) -> dict[str, str]:
        return {column: cells.name for column, cells in self.columns.items()}

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def fail(self, row: int, problem: str) -> NoReturn:
        raise InputError(f"{self.name}, row {row + 1}: {problem}")

    def numbers(self, column: str, gaps: bool = False) -> Array:
        cells = self.columns[column]
        if cells.ndim != 1 or cells.dtype.kind not in "biuf":
            raise InputError(f"{self.name}: {column} must hold one number a row; see --columns")
        values = np.ma.filled(cells.data.astype(float), np.nan)
        if column in ("ra", "dec") and cells.unit is not None and cells.unit.is_equivalent("deg"):
            values = cells.unit.to("deg", values)
        if not gaps and not np.isfinite(values).all():
            self.fail(int(np.isfinite(values).argmin()), f"{column} is not a finite number")
        return values


def read_fits(
    name: str, data: bytes, aliases: Aliases, required: Sequence[str], advice: str
) -> FitsTable:
    """The file's longest table."""
    require_astropy()
    from astropy.io import fits
    from astropy.table import Table

    try:
        with warnings.catch_warnings(action="ignore"), fits.open(io.BytesIO(data)) as units:
            tables = [unit for unit in units if isinstance(unit, fits.BinTableHDU | fits.TableHDU)]
            longest = max(tables, key=lambda unit: unit.header["NAXIS2"], default=None)
            table = Table.read(longest) if longest else None
    except (OSError, ValueError, TypeError, KeyError, fits.VerifyError) as error:
        raise InputError(f"{name} is a damaged FITS file ({error}); copy it again") from error
    if table is None:
        raise InputError(f"{name} holds no table; give a catalogue of galaxies, not an image")
    if len(table) > MAX_ROWS:
        raise InputError(f"{name} is over the limit of {MAX_ROWS:,} rows; cut it down or split it")
    found = find_columns(name, table.colnames, aliases)
    require_columns(name, table.colnames, found, required, advice)
    return FitsTable(name, {column: table.columns[index] for column, index in found.items()})
