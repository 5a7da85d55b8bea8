"""The top of `run`'s folder: its model and its products, and a note of what they were made from."""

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
from darkworlds_cli.runs.folder import SETS, SETTINGS, RunFolder, check_destination, read_json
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
        self.path = path
        self.notes: Notes | None = read_json(path / _STATE, Notes)
        check_destination(path, _FILES, is_ours=_is_ours(path))
        if RunFolder(path).exists:
            check_destination(path, (SETTINGS,))

    @staticmethod
    def reserves(path: Path, kind: str) -> bool:
        """Whether `run` keeps this file, and it is not that kind of product."""
        is_that_product = (path.name, kind) in ((SUBMISSION, "submission"), (REPORT, "report"))
        return path.name in _FILES and not is_that_product and _is_ours(path.parent)

    def begin(self, notes: Notes, model: str | None, made_from: str | None) -> None:
        """Remove the products unless they are whole and `made_from` this. Write the model."""
        remove_partial_files(self.path)
        if made_from and self.notes and self._are_current(self.notes, made_from):
            notes.made_from, notes.products = made_from, self.notes.products
        else:
            for name in reversed(_PRODUCTS):
                (self.path / name).unlink(missing_ok=True)
        if model is None or contents_of(self.path / MODEL) == model.encode():
            self._save(notes)
            return
        (self.path / MODEL).unlink(missing_ok=True)  # a kill must not leave it beside other notes
        self._save(notes)
        write_file(self.path / MODEL, model)

    def _are_current(self, notes: Notes, made_from: str) -> bool:
        found = {name: contents_of(self.path / name) for name in _PRODUCTS}
        digests = {name: digest(data) for name, data in found.items() if data}
        return notes.made_from == made_from and notes.products == digests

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


def _is_ours(path: Path) -> bool:
    """By its notes or, if those are damaged or gone, by what lies beside them."""
    if read_json(path / _STATE, Notes):
        return True
    has_sets = any(RunFolder(path / name).exists for name in SETS)
    # `train` and `infer` can make the same layout, but only `run` writes a score or notes.
    return has_sets and (
        (path / _STATE).exists() or contents_of(path / SCORE, 11) == b'{\n "score":'
    )
