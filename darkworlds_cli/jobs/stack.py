"""`stack`: fit a finished run's targets together, and keep the result in a folder."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from darkworlds_cli.catalogues.samples.tables import TABLES, Sample
from darkworlds_cli.errors import InputError, changing_files, some
from darkworlds_cli.formats.csv_output import columns_of, csv_text
from darkworlds_cli.formats.files import contents_of, remove_partial_files, write_file
from darkworlds_cli.runs.folder import RunFolder, check_destination, read_json
from darkworlds_cli.runs.lock import locked
from darkworlds_cli.runs.tables import stacker

_WHOLE = "stack.json"  # every table, for the report. It also marks the folder as ours
_FILES = (_WHOLE, *(f"{name}.csv" for name in TABLES))


def stack(run: RunFolder, by: str | None = None, edges: Sequence[float] = ()) -> Sample:
    saved = {sky: run.load(sky) for sky in run.plan}
    if not (run.path / "skies.csv").exists():
        raise InputError(f"{run.path} is unfinished; run its command again, and then stack it")
    if not any(each.record.is_targeted for each in saved.values() if each):
        raise InputError(f"{run.path} has no targets; weigh some with `infer --targets LIST`")
    answers = ((sky, each.answer()) for sky, each in saved.items() if each)
    sample = stacker(run.config).weigh(answers, by, edges)
    if lost := [sky for sky, each in saved.items() if not each]:
        sample.notes.append(f"the targets of failed or damaged skies are left out: {some(lost, 3)}")
    return sample


def stack_into(folder: Path, run: RunFolder, by: str | None, edges: Sequence[float]) -> Sample:
    """It replaces only an earlier stack."""
    with locked(folder):
        if RunFolder(folder).exists:
            raise InputError(f"{folder} holds a run, which has its own halos.csv; give another -o")
        check_destination(folder, _FILES, is_ours=is_stack(folder))
        sample = stack(run, by, edges)
        with changing_files():
            remove_partial_files(folder)
            write_file(folder / _WHOLE, msgspec.json.encode(sample))
            for name in TABLES:  # all go first, so that no two stacks' tables ever lie together
                (folder / f"{name}.csv").unlink(missing_ok=True)
            for name in filter(vars(sample).get, TABLES):
                rows = getattr(sample, name)
                write_file(folder / f"{name}.csv", csv_text(columns_of(rows), rows))
        return sample


def is_stack(folder: Path) -> bool:
    return contents_of(folder / _WHOLE, 6) == b'{"by":'


def read_stack(folder: Path) -> Sample:
    if sample := read_json(folder / _WHOLE, Sample):
        return sample
    raise InputError(f"{folder / _WHOLE} is damaged; run `darkworlds stack` again")
