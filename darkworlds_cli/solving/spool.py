"""Galaxies wait in a file for their regions' turn, so that few are in memory at once."""

import functools
import pickle
from typing import IO, NamedTuple

import numpy as np

from darkworlds_cli.catalogues.catalogue import MIN_GALAXIES, Galaxies
from darkworlds_cli.catalogues.reading.repeats import repeated
from darkworlds_cli.catalogues.regions import WHOLE, Circle, Region, Tiling
from darkworlds_cli.geometry import projection
from darkworlds_cli.settings.config import Config
from darkworlds_cli.sky import Array, Box, Sky

ROW = np.dtype(
    [("ra", "f8"), ("dec", "f8"), ("e", "c8"), ("weight", "f4"), ("z", "f4"), ("bin", "i2")]
)
BUCKET = 0.1  # degrees: galaxies are fetched by these small tiles
_BUCKETS = Tiling(BUCKET)
_CORNER = 0.8 * BUCKET  # no galaxy is further from its bucket's middle
_SAMPLE, _BUCKETS_AT_ONCE = 20_000, 200


class FileFacts(NamedTuple):
    """What planning needs to know of one file's galaxies."""

    name: str
    template: Galaxies  # with none of them: only how they were read
    bins: int  # how many redshift bins they need, or 0 if they have none
    middle: projection.Origin
    width: float  # in degrees, along RA or Dec, whichever is more. A few strays do not change it
    tiles: dict[int, int]  # how many galaxies each tile holds, by its index


class Piece(NamedTuple):
    """One file's galaxies, in order of bucket."""

    rows: Array  # of ROW
    buckets: Array  # those that hold any
    sizes: Array  # of each of those
    facts: FileFacts

    @classmethod
    def of(cls, name: str, galaxies: Galaxies, tiling: Tiling) -> "Piece":
        ra, dec, z = galaxies.ra, galaxies.dec, np.nan if galaxies.z is None else galaxies.z
        keys = _BUCKETS.indices(ra, dec)
        order = np.argsort(keys, kind="stable")
        columns = (
            ra,
            dec,
            galaxies.e,
            galaxies.weight,
            z,
            0 if galaxies.bin is None else galaxies.bin,
        )
        rows = np.rec.fromarrays(np.broadcast_arrays(*columns), ROW)
        keys = keys[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        in_tiles = np.bincount(tiling.indices(ra, dec))
        middle, sample = projection.centre(ra, dec), slice(None, None, len(ra) // _SAMPLE + 1)
        ends = np.quantile(
            projection.equal_area(ra[sample], dec[sample], middle), [0.002, 0.998], 1
        )
        facts = FileFacts(
            name,
            template=galaxies.select(order[:0]),
            bins=0 if galaxies.bin is None else int(galaxies.bin.max()) + 1,
            middle=middle,
            width=float(np.ptp(ends, axis=0).max()) / 3600,
            tiles={int(index): int(in_tiles[index]) for index in np.flatnonzero(in_tiles)},
        )
        return cls(rows.take(order), keys[starts], np.diff(starts, append=len(keys)), facts)


class Rows(NamedTuple):
    """The buckets that may hold a region's galaxies, as they travel to a worker."""

    data: bytes
    may_repeat: bool  # as where a mosaic's files overlap

    def galaxies(self, region: Region = WHOLE) -> Galaxies:
        """Those that the region reads, once each."""
        rows = np.frombuffer(self.data, ROW)
        if region != WHOLE:
            rows = rows.compress(region.reads(rows["ra"], rows["dec"]))
        ra, dec, weight, z = (rows[name].astype(float) for name in ("ra", "dec", "weight", "z"))
        e = rows["e"].astype(complex)
        known = None if np.isnan(z).all() else z
        galaxies = Galaxies(ra, dec, e, weight, known, (), bin=rows["bin"].astype(int))
        if self.may_repeat and len(ra) >= MIN_GALAXIES:
            return galaxies.select(~repeated(ra, dec, e))
        return galaxies


class SkySpool:
    """A competition sky, whose one region is all of it."""

    def __init__(self, stream: IO[bytes], sky: Sky) -> None:
        self._stream, self._start, self.galaxies = stream, stream.seek(0, 2), len(sky)
        pickle.dump(sky, stream)

    def fetch(self, region: Region) -> Sky:
        self._stream.seek(self._start)
        return pickle.load(self._stream)


class Spool:
    """A catalogue. Add every piece, in any order, and then fetch. Spools may share one stream."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        # Each file's facts, and its [bucket, (index, start, bytes)].
        self._pieces: dict[int, tuple[FileFacts, Array]] = {}

    def add(self, number: int, piece: Piece) -> None:
        lengths = piece.sizes * ROW.itemsize
        starts = self._stream.seek(0, 2) + lengths.cumsum() - lengths
        self._stream.write(piece.rows.data)
        self._pieces[number] = piece.facts, np.column_stack([piece.buckets, starts, lengths])

    @property
    def files(self) -> list[FileFacts]:
        return [self._pieces[number][0] for number in sorted(self._pieces)]

    @property
    def galaxies(self) -> int:
        """With any that two files both hold counted twice."""
        return sum(sum(file.tiles.values()) for file in self.files)

    def repeats(self) -> int:
        """How many galaxies another file holds too. Only buckets that files share are read."""
        buckets, files = np.unique(self._runs[:, 0], return_counts=True)
        shared, found = buckets[files > 1], 0
        for start in range(0, len(shared), _BUCKETS_AT_ONCE):
            rows = self._read(np.isin(self._runs[:, 0], shared[start : start + _BUCKETS_AT_ONCE]))
            found += len(rows.data) // ROW.itemsize - len(rows.galaxies().ra)
        return found

    @functools.cached_property
    def _runs(self) -> Array:
        runs = np.concatenate([self._pieces[number][1] for number in sorted(self._pieces)])
        return runs[np.argsort(runs[:, 0], kind="stable")]

    @functools.cached_property
    def places(self) -> tuple[Array, Array]:
        """The RA and Dec of the buckets that hold galaxies, in order of Dec."""
        return _BUCKETS.middles(self._runs[:, 0])

    @functools.cached_property
    def middle(self) -> projection.Origin:
        return projection.centre(*self.places)

    @property
    def box(self) -> Box:
        """On the equal-area plane about the middle, in arcseconds."""
        places = np.array(projection.equal_area(*self.places, self.middle))
        low, high = places.min(1) - 1800 * BUCKET, places.max(1) + 1800 * BUCKET
        return float(low[0]), float(low[1]), float(high[0] - low[0]), float(high[1] - low[1])

    @property
    def density(self) -> float:
        """Galaxies on a square degree. It is a median over galaxies, so edges do not lower it."""
        bucket = np.unique(self._runs[:, 0], return_inverse=True)[1]
        sizes = np.sort(np.bincount(bucket, self._runs[:, 2]))
        return sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)] / ROW.itemsize / BUCKET**2

    def surrounds(self, circle: Circle) -> bool:
        """Whether the circle may hold galaxies on every side of its centre. None is read."""
        if not len(near := self._near(circle)):
            return False
        ra, dec = self.places
        x, y = projection.equal_area(ra[near], dec[near], (circle.ra, circle.dec))
        return max(x.min(), y.min(), -x.max(), -y.max()) < 3600 * _CORNER

    def fetch(self, region: Region) -> Rows:
        return self._read(self._near(region))

    def _near(self, region: Region) -> Array:
        """The indices of the buckets that may hold its galaxies."""
        (ra, dec), reach = self.places, region.reach + BUCKET
        band = np.arange(*np.searchsorted(dec, [region.dec - reach, region.dec + reach]))
        return band[region.reads(ra[band], dec[band], _CORNER)] if len(band) else band

    def _read(self, buckets: Array) -> Rows:
        parts = []
        for _, start, length in self._runs[buckets]:
            self._stream.seek(start)
            parts.append(self._stream.read(length))
        return Rows(b"".join(parts), may_repeat=len(self._pieces) > 1)


def spool_of(
    name: str, content: Sky | Galaxies, config: Config, stream: IO[bytes]
) -> Spool | SkySpool:
    """For what is already in memory."""
    if isinstance(content, Sky):
        return SkySpool(stream, content)
    (spool := Spool(stream)).add(0, Piece.of(name, content, Tiling(config.survey.tile)))
    return spool
