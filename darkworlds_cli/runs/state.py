"""The top of `run`'s folder: its model and its products, and a note of what they were made from."""

import contextlib
import json
from pathlib import Path

import msgspec

from darkworlds_cli.formats.files import (
    contents_of,
    digest,
    remove_partial_files,
    update_file,
    write_file,
)
from darkworlds_cli.runs.folder import (
    SETS,
    SETTINGS,
    RunFolder,
    refuse_obstacles,
    refuse_strangers,
)
from darkworlds_cli.settings.migration import RUN_FORMAT
from darkworlds_cli.sky import Row

_STATE, MODEL = "state.json", "model.yaml"
SUBMISSION, SCORE, REPORT = _PRODUCTS = "submission.csv", "score.json", "report.html"
_FILES = (_STATE, MODEL, *_PRODUCTS)


class Notes(msgspec.Struct, kw_only=True):
    """state.json."""

    format: int = RUN_FORMAT
    training: Row | None  # the settings that trained the model; None if it was given
    trained_on: str | None  # a digest of those skies and their truth
    model: str | None = None  # model.yaml as it was trained, to mend that file from
    made_from: str | None = None  # a digest of all that the products depend on
    products: dict[str, str] = {}  # each one's digest


class RunState:
    def __init__(self, path: Path) -> None:
        self.path, self.notes = path, _read_notes(path)
        refuse_obstacles(path, _FILES)
        if not (self.notes or _is_ours(path)):
            refuse_strangers(path, _FILES)
        if RunFolder(path).exists:
            refuse_strangers(path, (SETTINGS,))

    @staticmethod
    def reserves(path: Path, kind: str) -> bool:
        """Whether `run` keeps this file, and it is not that kind of product."""
        is_that_product = (path.name, kind) in ((SUBMISSION, "submission"), (REPORT, "report"))
        return path.name in _FILES and not is_that_product and _is_ours(path.parent)

    def begin(self, notes: Notes, model: str | None, made_from: str | None) -> None:
        """Remove the products unless they are whole and `made_from` this. Write the model."""
        remove_partial_files(self.path)
        earlier = self.notes
        if (
            made_from
            and earlier
            and earlier.made_from == made_from
            and self._are_whole(earlier.products)
        ):
            notes.made_from, notes.products = made_from, earlier.products
        else:
            for name in reversed(_PRODUCTS):
                (self.path / name).unlink(missing_ok=True)
        if model is None or contents_of(self.path / MODEL) == model.encode():
            self._save(notes)
            return
        (self.path / MODEL).unlink(missing_ok=True)  # a kill must not leave it beside other notes
        self._save(notes)
        write_file(self.path / MODEL, model)

    def _are_whole(self, products: dict[str, str]) -> bool:
        found = {name: contents_of(self.path / name) for name in _PRODUCTS}
        return products == {name: digest(data) for name, data in found.items() if data}

    @property
    def has_products(self) -> bool:
        return self.notes is not None and self.notes.made_from is not None

    def save_products(self, products: dict[str, bytes], made_from: str) -> None:
        assert self.notes is not None
        for name, content in products.items():
            write_file(self.path / name, content)
        digests = {name: digest(content) for name, content in products.items()}
        self._save(msgspec.structs.replace(self.notes, made_from=made_from, products=digests))

    def _save(self, notes: Notes) -> None:
        self.notes = notes
        update_file(self.path / _STATE, json.dumps(msgspec.to_builtins(notes), indent=1))


def _read_notes(path: Path) -> Notes | None:
    with contextlib.suppress(ValueError):
        return msgspec.json.decode(contents_of(path / _STATE), type=Notes)
    return None


def _is_ours(path: Path) -> bool:
    """By its notes or, if those are damaged or gone, by what lies beside them."""
    if _read_notes(path):
        return True
    has_sets = any(RunFolder(path / name).exists for name in SETS)
    # `train` and `infer` can make the same layout, but only `run` writes a score or notes.
    return has_sets and (
        (path / _STATE).exists() or contents_of(path / SCORE, 11) == b'{\n "score":'
    )
