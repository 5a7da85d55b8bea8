"""One sky's saved result: an .npz file that holds its answer, its draws and its galaxies."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from darkworlds_cli.sky import Answer, Array, Field, Row, Sky

_RECORD = "record.json"


@dataclass(frozen=True)
class Record:
    """The part that is not arrays, which is quick to read."""

    fingerprint: str
    galaxies: int
    box: list[float]
    origin: list[float] | None
    notes: list[str]
    halos: list[Row]
    facts: Row
    tables: dict[str, list[Row]]

    @property
    def answer(self) -> Answer:
        return Answer(self.halos, self.facts, self.tables)


def encode(sky: Sky, answer: Answer, fingerprint: str) -> tuple[str, bytes]:
    """The record as JSON, and the whole file."""
    origin = list(sky.origin) if sky.origin else None
    about = fingerprint, len(sky), list(sky.field.box), origin, list(sky.notes)
    text = msgspec.json.encode(
        Record(*about, answer.halos, answer.facts, answer.tables), enc_hook=np.generic.item
    ).decode()
    galaxies = np.array([sky.x, sky.y, sky.e.real, sky.e.imag, sky.weight], np.float32)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_RECORD), text)
        for name, array in (
            answer.arrays | {"galaxies": galaxies, "covered": sky.field.covered}
        ).items():
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return text, stream.getvalue()


def parse(text: str) -> Record:
    return msgspec.json.decode(text, type=Record)


def read(path: Path, *names: str, verify: bool = False) -> tuple[str, dict[str, Array]] | None:
    """The record as JSON, and those named arrays that it has. None if missing or damaged.

    `verify` also looks for damage in the arrays that are not read.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            if verify and archive.testzip():
                return None
            present = [name for name in names if f"{name}.npy" in archive.NameToInfo]
            arrays = {name: np.load(io.BytesIO(archive.read(f"{name}.npy"))) for name in present}
            return archive.read(_RECORD).decode(), arrays
    except (FileNotFoundError, zipfile.BadZipFile, KeyError, ValueError, EOFError):
        return None


def sky_of(name: str, record: Record, arrays: dict[str, Array]) -> Sky:
    x, y, e1, e2, weight = arrays["galaxies"].astype(float)
    left, bottom, width, height = record.box
    origin = (record.origin[0], record.origin[1]) if record.origin else None
    return Sky(
        name,
        x,
        y,
        e1 + 1j * e2,
        weight,
        Field(left, bottom, width, height, arrays["covered"]),
        origin,
    )
