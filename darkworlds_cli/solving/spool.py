"""Keep a survey's galaxies in a file, sorted by place, so that few are in memory at once."""

from typing import IO, NamedTuple

import numpy as np

from darkworlds_cli.catalogues.catalogue import Galaxies
from darkworlds_cli.catalogues.regions import Region, Tiling
from darkworlds_cli.geometry import projection
from darkworlds_cli.sky import Array

ROW = np.dtype([("ra", "f8"), ("dec", "f8"), ("e", "c8"), ("weight", "f4"), ("z", "f4")])
BUCKET = 0.1  # degrees: galaxies are fetched by these small tiles
_BUCKETS = Tiling(BUCKET)


class Piece(NamedTuple):
    """One file's galaxies, in order of bucket."""

    rows: Array  # of ROW
    buckets: Array  # those that hold any
    sizes: Array  # of each of those
    tiles: dict[int, int]  # how many galaxies each tile holds, by its index
    has_redshifts: bool
    notes: tuple[str, ...]

    @classmethod
    def of(cls, galaxies: Galaxies, tiling: Tiling) -> "Piece":
        ra, dec, z = galaxies.ra, galaxies.dec, np.nan if galaxies.z is None else galaxies.z
        keys = _BUCKETS.indices(ra, dec)
        order, rows = np.argsort(keys, kind="stable"), np.empty(len(keys), ROW)
        for name, values in zip(
            ROW.fields or (), (ra, dec, galaxies.e, galaxies.weight, z), strict=True
        ):
            rows[name] = values
        keys = keys[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        in_tiles = np.bincount(tiling.indices(ra, dec))
        tiles = {int(index): int(in_tiles[index]) for index in np.flatnonzero(in_tiles)}
        sizes = np.diff(starts, append=len(keys))
        return cls(
            rows.take(order), keys[starts], sizes, tiles, galaxies.z is not None, galaxies.notes
        )


def galaxies_in(region: Region, data: bytes) -> Galaxies:
    """From what `Spool.fetch` gave for it."""
    rows = np.frombuffer(data, ROW)
    rows = rows.compress(region.reads(rows["ra"], rows["dec"]))
    ra, dec, weight, z = (rows[name].astype(float) for name in ("ra", "dec", "weight", "z"))
    return Galaxies(
        ra, dec, rows["e"].astype(complex), weight, None if np.isnan(z).all() else z, ()
    )


class Spool:
    """Add every piece, in any order, and then fetch. Several spools may share one stream."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._runs: dict[int, Array] = {}  # each piece's [bucket, (index, start, bytes)]
        self._index: tuple[Array, Array, Array] | None = None

    def add(self, number: int, piece: Piece) -> None:
        lengths = piece.sizes * ROW.itemsize
        starts = self._stream.seek(0, 2) + lengths.cumsum() - lengths
        self._stream.write(piece.rows.data)
        self._runs[number] = np.column_stack([piece.buckets, starts, lengths])

    @property
    def places(self) -> tuple[Array, Array]:
        """The RA and Dec of the buckets that hold galaxies, in order of Dec."""
        return self._indexed()[1:]

    @property
    def middle(self) -> projection.Origin:
        return projection.centre(*self.places)

    @property
    def density(self) -> float:
        """Galaxies on a square degree. It is a median over galaxies, so edges do not lower it."""
        runs = self._indexed()[0]
        sizes = np.sort(np.bincount(np.unique(runs[:, 0], return_inverse=True)[1], runs[:, 2]))
        return sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)] / ROW.itemsize / BUCKET**2

    def fetch(self, region: Region) -> bytes:
        """The rows of the buckets that may hold its galaxies."""
        runs, ra, dec = self._indexed()
        band = slice(
            *np.searchsorted(dec, region.dec + (region.reach + BUCKET) * np.array([-1, 1]))
        )
        parts = []
        for _, start, length in runs[band][region.reads(ra[band], dec[band], 0.8 * BUCKET)]:
            self._stream.seek(start)
            parts.append(self._stream.read(length))
        return b"".join(parts)

    def _indexed(self) -> tuple[Array, Array, Array]:
        if self._index is None:
            runs = np.concatenate([self._runs[number] for number in sorted(self._runs)])
            runs = runs[np.argsort(runs[:, 0], kind="stable")]
            self._index = runs, *_BUCKETS.middles(runs[:, 0])
        return self._index
