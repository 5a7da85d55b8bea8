"""A field's or a region's saved result: an .npz file that holds its answer and its arrays."""

import dataclasses
import functools
import io
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from darkworlds_cli.answer import MASS_NAMES, Answer, Draws, Round, Solution, Subtracted
from darkworlds_cli.catalogues.catalogue import Catalogue, Outline
from darkworlds_cli.catalogues.maps import ds9_markers, field_maps
from darkworlds_cli.catalogues.settings import MapSettings
from darkworlds_cli.formats.files import contents_of, digest
from darkworlds_cli.formats.sources import ZIP_ERRORS
from darkworlds_cli.geometry.projection import Origin
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.settings.migration import current_solution
from darkworlds_cli.sky import Array, Box, Depth, Footprint, Row, Sky

_RECORD = "record.json"
_NAME_AT = 30  # bytes into a zip, its first member's name starts
_DEPTH_ARRAYS = ("efficiency", "cosmic_shear")
DRAW_ARRAYS = ("draws", "log_prob", *MASS_NAMES)
ALL_ARRAYS = (*DRAW_ARRAYS, "lenses", "subtracted", "galaxies", "covered", "snr", *_DEPTH_ARRAYS)


@dataclass(frozen=True)
class Record:
    """The part that is not arrays, which is quick to read: the sky's rows of the tables."""

    fingerprint: str
    galaxies: int
    box: Box
    origin: Origin | None  # a catalogue's
    notes: tuple[str, ...]
    halos: list[Row]
    facts: Row
    tables: dict[str, list[Row]]
    maps: dict[str, str] = dataclasses.field(default_factory=dict)  # their digests, by suffix
    profiles: tuple[list[Row], ...] = ()
    is_targeted: bool = False
    spread: float = 0.0  # of the sky's depth
    regions: tuple[str, ...] = ()  # those that it was joined from, which have records too
    is_equal_area: bool = True  # the plane of a record that has no galaxies
    listed: tuple[Row, ...] = ()
    likelihoods: tuple[Any, ...] = ()


class _Targeting(msgspec.Struct):
    is_targeted: bool = False


class Encoded(NamedTuple):
    text: bytes  # the record, as JSON
    file: bytes
    maps: dict[str, bytes]  # by suffix


@dataclass(frozen=True)
class Saved:
    """A record, with those of its arrays that were asked for."""

    text: bytes  # the record as JSON, which takes a fifth of the memory that it does parsed
    arrays: dict[str, Array] = dataclasses.field(default_factory=dict)

    @functools.cached_property
    def record(self) -> Record:
        return msgspec.json.decode(self.text, type=Record)

    @property
    def is_targeted(self) -> bool:
        """Decoded by itself, so that thousands of skies' records need not be held parsed."""
        return msgspec.json.decode(self.text, type=_Targeting).is_targeted

    def answer(self) -> Answer:
        record, arrays = self.record, self.arrays
        masses = {name: arrays[name] for name in MASS_NAMES if name in arrays}
        return dataclasses.replace(
            Answer.from_rows(record.halos, record.facts),
            draws=Draws(arrays["draws"], arrays["log_prob"], masses) if "draws" in arrays else None,
            lenses=Lenses(arrays["lenses"]) if "lenses" in arrays else None,
            profiles=record.profiles,
            is_targeted=record.is_targeted,
            listed=record.listed,
            likelihoods=record.likelihoods,
            summary=tuple(record.tables.get("summary", ())),
            rounds=tuple(Round(**row) for row in record.tables.get("rounds", ())),
            reserves=tuple(complex(p["x"], p["y"]) for p in record.tables.get("reserves", ())),
            subtracted=tuple(Subtracted(*row) for row in arrays.get("subtracted", ())),
        )

    def solution(self, sky_id: str) -> Solution:
        """It needs all the arrays."""
        return current_solution(Solution(self._sky(sky_id), self.answer(), self.record.regions))

    def _sky(self, sky_id: str) -> Sky:
        record, arrays = self.record, self.arrays
        x, y, e1, e2, weight = arrays["galaxies"].astype(float)
        values = sky_id, x, y, e1 + 1j * e2, weight, Footprint(*record.box, arrays["covered"])
        if not record.origin:
            return Sky(*values, record.notes)
        if not len(x):
            kept: Row = {"galaxies": record.galaxies, "is_equal_area": record.is_equal_area}
            return Outline(
                *values, record.notes, origin=record.origin, snr=arrays.get("snr"), **kept
            )
        known = {name: arrays[name] for name in _DEPTH_ARRAYS if name in arrays}
        depth = Depth(spread=record.spread, **known)  # type: ignore[arg-type]
        return Catalogue(*values, record.notes, depth=depth, origin=record.origin)


def encode(solution: Solution, fingerprint: str, settings: MapSettings) -> Encoded:
    sky, answer, regions = solution
    images = field_maps(sky, answer, settings)
    maps = {".fits": images.fits()} if images else {}
    if images or regions:
        maps[".reg"] = ds9_markers(answer.halos).encode()
    tables = {
        "summary": list(answer.summary),
        "rounds": [row._asdict() for row in answer.rounds],
        "reserves": [{"x": p.real, "y": p.imag} for p in answer.reserves],
    }
    record = Record(
        fingerprint,
        len(sky),
        sky.footprint.box,
        sky.origin if isinstance(sky, Catalogue) else None,
        sky.notes,
        [halo.row for halo in answer.halos],
        answer.facts,
        {name: rows for name, rows in tables.items() if rows},
        {suffix: digest(content) for suffix, content in maps.items()},
        answer.profiles,
        answer.is_targeted,
        sky.depth.spread,
        regions,
        isinstance(sky, Catalogue) and sky.is_equal_area,
        answer.listed,
        answer.likelihoods,
    )
    text = msgspec.json.encode(record, enc_hook=np.generic.item)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_RECORD), text, zipfile.ZIP_DEFLATED, 1)
        for name, array in _arrays(sky, answer).items():
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return Encoded(text, stream.getvalue(), maps)


def _arrays(sky: Sky, answer: Answer) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    if answer.draws is not None:
        arrays |= {"draws": answer.draws.values, "log_prob": answer.draws.log_posterior}
        arrays |= answer.draws.masses
    if answer.lenses is not None:
        arrays["lenses"] = answer.lenses.values
    if answer.subtracted:
        arrays["subtracted"] = np.array(answer.subtracted)
    for name in _DEPTH_ARRAYS:
        if np.ndim(values := getattr(sky.depth, name)) and len(values):
            arrays[name] = values.astype(np.float32)
    if isinstance(sky, Outline) and sky.snr is not None:
        arrays["snr"] = sky.snr
    galaxies = np.array([sky.x, sky.y, sky.e.real, sky.e.imag, sky.weight], np.float32)
    return arrays | {"galaxies": galaxies, "covered": sky.footprint.covered}


def read(path: Path, *names: str, verify: bool = False) -> Saved | None:
    """The record, and those named arrays that it has. None if missing or damaged.

    `verify` also looks for damage in the arrays that are not read.
    """
    if not path.is_file():
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            if verify and archive.testzip():
                return None
            present = [name for name in names if f"{name}.npy" in archive.namelist()]
            arrays = {name: np.load(io.BytesIO(archive.read(f"{name}.npy"))) for name in present}
            return Saved(archive.read(_RECORD), arrays)
    except (*ZIP_ERRORS, KeyError):
        return None


def is_record(path: Path) -> bool:
    """Whether this is one of our files, or what is left of one: its first member is the record."""
    head = contents_of(path, _NAME_AT + len(_RECORD))
    return b"PK".startswith(head[:2]) and _RECORD.encode().startswith(head[_NAME_AT:])
