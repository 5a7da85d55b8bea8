"""`infer` and `subtract`: review the folder, check the skies, solve what is missing, and tabulate.

Whatever can be refused is refused before `Batch.begin`, which makes the first change.
"""

import collections
import contextlib
import dataclasses
import functools
import itertools
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from darkworlds_cli.answer import Answer
from darkworlds_cli.batch.dask_pool import dask_pool
from darkworlds_cli.batch.local_pool import LocalPool
from darkworlds_cli.batch.pipeline import Pipeline
from darkworlds_cli.batch.progress import SILENT, Progress
from darkworlds_cli.batch.runner import OnDisk
from darkworlds_cli.batch.workers import Pool
from darkworlds_cli.catalogues.regions import WHOLE
from darkworlds_cli.competition.labels import set_of, sky_id
from darkworlds_cli.errors import Failure, InputError, changing_files
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.jobs.inputs import Inputs
from darkworlds_cli.runs import resuming
from darkworlds_cli.runs.folder import Planned, RunFolder
from darkworlds_cli.runs.lock import locked
from darkworlds_cli.runs.records import Saved
from darkworlds_cli.runs.tables import table_texts
from darkworlds_cli.sky import Sky
from darkworlds_cli.solving.plan import Field
from darkworlds_cli.solving.solver import Solver

_FAILURES_SHOWN = 10
_NOTES_SHOWN, _LINES_SHOWN = 20, 14  # skies, and of each; notes.csv has them all
_TELLING_SHARE = 0.1
_HEAVY_BYTES = 200_000


def locate(
    inputs: Inputs,
    solver: Solver,
    output: Path,
    overwrite: bool = False,
    scheduler: str | None = None,
    progress: Progress = SILENT,
) -> "Batch":
    """Solve the skies that `output` lacks."""
    with locked(output):
        batch = Batch(inputs, solver, RunFolder(output), overwrite, progress)
        batch.refuse_surprises()
        with open_pipeline(solver, output, scheduler, len(batch.pending), progress) as pipeline:
            batch.check(pipeline)
            with changing_files():
                batch.begin()
                batch.solve(pipeline)
        return batch


@contextlib.contextmanager
def open_pipeline(
    solver: Solver,
    folder: Path,
    scheduler: str | None,
    skies: int,
    progress: Progress,
    trains: bool = False,
) -> Iterator[Pipeline]:
    with contextlib.ExitStack() as held:
        pool: Pool = LocalPool(solver.config.jobs)
        if skies and scheduler is not None:
            pool = held.enter_context(dask_pool(scheduler))
        compiled = solver.method.compiled + solver.method.compiled_for_training * trains
        yield Pipeline(
            pool, held.enter_context(tempfile.TemporaryFile(dir=folder)), progress, compiled
        )


class Batch:
    """One set of skies on its way into one run folder, whose lock the caller holds."""

    def __init__(
        self, inputs: Inputs, solver: Solver, folder: RunFolder, overwrite: bool, progress: Progress
    ) -> None:
        folder.check_usable()
        self.folder, self._inputs, self._progress = folder, inputs, progress
        self._resumes = folder.exists and not overwrite
        self._earlier_plan = folder.saved_plan() if self._resumes else {}
        self._sources = {sky_id(source.name): source for source in inputs.skies}
        self._known = dict(zip(self._sources, inputs.known, strict=True))
        self._summarise = len(self._sources) == 1
        self._fields: dict[str, Field] = {}  # those that passed their check
        self._failures: dict[str, Failure] = {}
        self._failures_shown = 0
        self.plan_for(solver)

    def plan_for(self, solver: Solver) -> None:
        """Fingerprint every sky, and take up the saved results that are still current."""
        self.solver, self._records = solver, OnDisk(self.folder, solver)
        self.plan, self._done = self._records.plan, self._records.done
        self._is_heavy = self._has_same_settings = False
        for sky, source in self._sources.items():
            try:
                data = source.read()
            except InputError as error:
                data, self._failures[sky] = b"", Failure(str(error), is_bad_input=True)
            self._is_heavy |= len(data) > _HEAVY_BYTES or bool(source.parts)
            self.plan[sky] = Planned(
                Path(source.name).name,
                self._records.fingerprint(data, self._known[sky]),
                is_known=not self._known[sky].is_nothing,
                parts=tuple(Path(part.name).name for part in source.parts),
            )
            if self._resumes and sky not in self._failures:
                self._recall(sky)

    def _recall(self, sky: str) -> None:
        self._has_same_settings |= self._earlier_plan.get(sky) == self.plan[sky]
        saved = self.folder.sound_record(sky)
        if not saved or saved.record.fingerprint != self.plan[sky].fingerprint:
            return
        self._has_same_settings, answer = True, saved.answer()
        is_one_fit = len(answer.halos) == 1 or not answer.is_targeted
        wants_summary = self._summarise and answer.halos and answer.diagnostics and is_one_fit
        regions = map(self.folder.regions_of(sky).sound_record, saved.record.regions)
        if bool(answer.summary) == bool(wants_summary) and all(regions):
            self._done[sky] = saved.text

    def refuse_surprises(
        self, needs_every_sky: bool = False, model_may_differ: bool = False
    ) -> None:
        """Refuse to turn the earlier run into another job."""
        if not self._resumes:
            return
        self.folder.saved_solver()  # for its error, if a later darkworlds wrote the folder
        resuming.refuse_lost_skies(self.folder, self.plan, needs_every_sky)
        if not self._inputs.asks_to_infer:
            resuming.refuse_lost_counts(self.folder, self.plan)
        if not self._has_same_settings:  # which the fingerprints show, even if run.yaml is damaged
            resuming.refuse_other_settings(self.folder, self.solver, model_may_differ)

    @property
    def pending(self) -> list[str]:
        return [sky for sky in self.plan if sky not in self._done and sky not in self._failures]

    @property
    def will_change(self) -> bool:
        return bool(self.pending) or self._earlier_plan != self.plan

    def check(self, pipeline: Pipeline) -> None:
        """Find the bad skies before any is sampled, and refuse a set that has no other."""
        total, done = len(self.plan), len(self._done)
        kind = "skies" if any(set_of(source.name) for source in self._inputs.skies) else "files"
        found = f"Found {total:,} {kind}{f', {done:,} already done' if done else ''}. "
        alone = "The result is already saved" if done else self._inputs.origin
        self._progress.say(alone if total == 1 else found + self._inputs.origin)
        for note in self._inputs.notes:
            self._progress.say(note)
        fields, confirmed = self._planned(pipeline), done
        for sky, checked in pipeline.check(fields).items():
            if isinstance(checked, Failure):
                self._failures[sky] = checked
                continue
            self._fields[sky], confirmed = fields[sky], confirmed + checked.confirms_axes
            notes = checked.notes or fields[sky].notes
            for note in notes[:_LINES_SHOWN] if total <= _NOTES_SHOWN else ():
                self._progress.say(f"{sky}: {note}")
        if len(self._failures) == total and all(f.is_bad_input for f in self._failures.values()):
            reason = self._failures[next(iter(self.plan))].reason
            raise InputError(reason if total == 1 else f"{reason} (all {total:,} skies failed)")
        self._refuse_a_wrong_setting(confirmed)

    def _planned(self, pipeline: Pipeline) -> dict[str, Field]:
        sources = {
            sky: dataclasses.replace(self._sources[sky], read=functools.partial(self._read, sky))
            for sky in self.pending
        }
        found = pipeline.plan(sources, self._known, self.solver, self._is_heavy)
        self._failures |= {sky: each for sky, each in found.items() if isinstance(each, Failure)}
        return {sky: each for sky, each in found.items() if isinstance(each, Field)}

    def _read(self, sky: str) -> bytes:
        data = (source := self._sources[sky]).read()
        if self._records.fingerprint(data, self._known[sky]) != self.plan[sky].fingerprint:
            raise InputError(f"{source.name} changed during the run; run the command again")
        return data

    def sky_of(self, source: Source) -> Sky | None:
        """If it was read, and passed its check."""
        field = self._fields.get(sky_id(source.name))
        return field.cut(WHOLE).sky() if field else None

    def _refuse_a_wrong_setting(self, confirmed: int) -> None:
        """If many skies show it, the rest are just too faint to, and would be solved wrongly.

        So they would if fewer skies have `confirmed` the shapes' convention than refute it.
        """
        failures = [self._failures[sky] for sky in self.failed]
        for setting, shown in collections.Counter(f.setting for f in failures if f.setting).items():
            is_refuted = setting == "convention" and shown > confirmed
            if is_refuted or shown >= max(2, _TELLING_SHARE * len(self.plan)):
                reason = next(failure.reason for failure in failures if failure.setting == setting)
                raise InputError(f"{reason} ({shown:,} of {len(self.plan):,} skies show this)")

    def begin(self) -> None:
        """Remove what is out of date, and write down the new plan."""
        folder = self.folder
        if not self._resumes:
            folder.clear()
        elif self.will_change:
            folder.remove_tables()
            for sky in (self._earlier_plan | self.plan).keys() - self._done.keys():
                folder.forget(sky)
        regions = {sky: [r.name for r in field.regions] for sky, field in self._fields.items()}
        folder.keep_regions(regions, untouched=self.plan.keys() - self.pending)
        folder.begin(self.solver, self.plan, keeps_versions=self._resumes and not self.pending)
        for sky in self.failed:
            self._fail(sky, self._failures[sky])

    def solve(self, pipeline: Pipeline) -> None:
        started = time.monotonic()
        fields = {
            sky: dataclasses.replace(field, solver=Solver(field.solver.config, self.solver.model))
            for sky in self.pending
            for field in [self._fields[sky]]
        }
        for sky, failure in pipeline.solve(fields, self._records, self._summarise).items():
            self._fail(sky, failure)
        outcomes = {sky: self._failures.get(sky) or self._done[sky] for sky in self.plan}
        tables, self.sample = table_texts(outcomes, self.solver.config)
        self.folder.finish(tables)
        if fields.keys() - self._failures:
            self._progress.say(f"Solved in {time.monotonic() - started:.1f} s")

    @property
    def failed(self) -> list[str]:
        return [sky for sky in self.plan if sky in self._failures]

    @property
    def has_catalogues(self) -> bool:
        return any(Saved(text).record.origin for text in itertools.islice(self._done.values(), 20))

    def answers(self) -> Iterator[tuple[str, Answer]]:
        """Of the solved skies, without their draws."""
        for sky in self.plan:
            if sky in self._done:
                yield sky, Saved(self._done[sky]).answer()

    def _fail(self, sky: str, failure: Failure) -> None:
        self._failures[sky], said = failure, failure.reason
        if failure.traceback:
            file = self.folder.save_traceback(sky, failure.traceback)
            self._failures[sky] = Failure(f"{said}; the traceback is in {file}")
            said += f". This is a fault in the code; the traceback is in {self.folder.path / file}"
        self._failures_shown += 1
        if self._failures_shown <= _FAILURES_SHOWN:
            self._progress.warn(f"{sky} failed: {said}")
