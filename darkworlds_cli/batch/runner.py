"""The batch runner: review the folder, check the skies, solve what is missing, and tabulate.

Whatever can be refused is refused before `Batch.begin`, which makes the first change.
"""

import contextlib
import functools
import io
import itertools
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from darkworlds_cli.answer import Answer
from darkworlds_cli.batch import tasks
from darkworlds_cli.batch.progress import SILENT, Progress
from darkworlds_cli.batch.surveys import Pieces, SurveyRun, read_mosaic
from darkworlds_cli.batch.workers import Workers, workers
from darkworlds_cli.competition.labels import sky_id
from darkworlds_cli.errors import Failure, InputError, changing_files, some
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.runs import records
from darkworlds_cli.runs.earlier import EarlierRun
from darkworlds_cli.runs.folder import Plan, Planned, RunFolder
from darkworlds_cli.runs.identity import Fingerprints
from darkworlds_cli.runs.lock import locked
from darkworlds_cli.runs.tables import Outcomes, table_texts
from darkworlds_cli.solving.solver import Known, Solver
from darkworlds_cli.solving.spool import Piece

_FAILURES_SHOWN = 10
_NOTES_SHOWN, _LINES_SHOWN = 20, 12  # skies, and of each; notes.csv has them all
_TELLING_SHARE = 0.1
_HEAVY_BYTES = 200_000


@dataclass(frozen=True)
class Inputs:
    skies: list[Source]
    known: Sequence[Known]  # of each one's halos
    origin: str  # where that came from, in words
    asks_to_infer: bool = False  # the user did, so it is not just that no count was found


def run_batch(
    inputs: Inputs,
    solver: Solver,
    output: Path,
    overwrite: bool = False,
    scheduler: str | None = None,
    progress: Progress = SILENT,
) -> "Batch":
    """Solve the skies that `output` lacks."""
    with locked(output), tempfile.TemporaryFile(dir=output) as spool:
        batch = Batch(inputs, solver, RunFolder(output), overwrite, progress, spool)
        batch.refuse_surprises()
        with ready_workers(solver, scheduler, len(batch.pending), progress) as pool:
            batch.check(pool)
            with changing_files():
                batch.begin()
                batch.solve(pool)
        return batch


@contextlib.contextmanager
def ready_workers(
    solver: Solver, scheduler: str | None, skies: int, progress: Progress
) -> Iterator[Workers]:
    if skies and scheduler is None:
        solver.compile(progress.say)
    with workers(solver.config.jobs, scheduler, skies) as pool:
        yield pool


class Batch:
    """One set of skies on its way into one run folder, whose lock the caller holds."""

    def __init__(
        self,
        inputs: Inputs,
        solver: Solver,
        folder: RunFolder,
        overwrite: bool,
        progress: Progress,
        spool: IO[bytes] | None = None,
    ) -> None:
        """`spool` is an empty file, where surveys' galaxies wait for their tiles' turn."""
        folder.check_usable()
        self._spool, self._surveys = spool or io.BytesIO(), dict[str, SurveyRun]()
        self.folder, self._inputs, self._progress = folder, inputs, progress
        self._earlier = EarlierRun(folder) if folder.exists and not overwrite else None
        pairs = zip(inputs.skies, inputs.known, strict=True)
        self._skies = {sky_id(source.name): (source, count) for source, count in pairs}
        self._summarise = len(self._skies) == 1
        self._failures: dict[str, Failure] = {}
        self._failures_shown = 0
        self.plan_for(solver)

    def plan_for(self, solver: Solver) -> None:
        """Fingerprint every sky, and take up the saved results that are still current."""
        self.solver, self._fingerprints = solver, Fingerprints(solver)
        self.plan: Plan = {}
        self._done: dict[str, str] = {}  # each one's record, as JSON
        self._stale: list[str] = []
        self._lost_counts: list[str] = []
        self._is_heavy = self._has_same_settings = False
        for sky, (source, count) in self._skies.items():
            try:
                data = source.read()
            except InputError as error:
                data, self._failures[sky] = b"", Failure(str(error), is_bad_input=True)
            self._is_heavy |= len(data) > _HEAVY_BYTES
            self.plan[sky] = Planned(Path(source.name).name, self._fingerprints.of(data, count))
            if self._earlier and sky not in self._failures:
                self._recall(self._earlier, sky, data, count)

    def _recall(self, earlier: EarlierRun, sky: str, data: bytes, count: Known) -> None:
        if (text := earlier.record(sky)) is None:
            self._has_same_settings |= earlier.plan.get(sky) == self.plan[sky]
            self._stale.append(sky)
            return
        record = records.parse(text)
        if record.fingerprint != self.plan[sky].fingerprint:
            self._stale.append(sky)
            if count is None and (
                record.is_targeted
                or earlier.was_given_a_count(data, record.fingerprint, self._fingerprints)
            ):
                self._lost_counts.append(sky)
            return
        self._has_same_settings = True
        answer = records.Saved(record).answer()
        is_one_fit = len(answer.halos) == 1 or not answer.is_targeted
        wants_summary = self._summarise and answer.halos and answer.diagnostics and is_one_fit
        if bool(answer.summary) == bool(wants_summary) and self.folder.has_maps(sky, record):
            self._done[sky] = text

    def refuse_surprises(
        self, needs_every_sky: bool = False, model_may_differ: bool = False
    ) -> None:
        """Refuse to turn the earlier run into another job."""
        if self._earlier is None:
            return
        self._earlier.refuse_lost_skies(self.plan, needs_every_sky)
        if self._lost_counts and not self._inputs.asks_to_infer:
            skies = some(self._lost_counts, 3)
            raise InputError(
                f"{self.folder.path} holds a run in which the counts of {skies} "
                "were given, or their targets, and now none is found. Put that file or option "
                "back, or give --halos auto to infer them, or --overwrite to start again"
            )
        if not self._has_same_settings:  # which the fingerprints show, even if run.yaml is damaged
            self._earlier.refuse_other_settings(self.solver, model_may_differ)

    @property
    def pending(self) -> list[str]:
        return [sky for sky in self.plan if sky not in self._done and sky not in self._failures]

    @property
    def will_change(self) -> bool:
        return bool(self.pending) or self._earlier is None or self._earlier.plan != self.plan

    def check(self, pool: Workers) -> None:
        """Find the bad skies before any is sampled, and refuse a set that has no other."""
        pending, total = self.pending, len(self.plan)
        skies = "1 sky" if total == 1 else f"{total:,} skies"
        if self._done:
            skies += f", {len(self._done):,} already done"
        self._progress.say(f"{skies}; halo counts: {self._inputs.origin}")
        files = [sky for sky in pending if not self._skies[sky][0].parts]
        checks = pool.map(tasks.check, files, self._task, self._is_heavy)
        for sky, found in self._progress.track(checks, len(files), "Checking"):
            if isinstance(found, Piece):
                found = self._plan_survey(sky, [(0, found)])
            self._take_check(sky, found)
        for sky in pending:
            if parts := self._skies[sky][0].parts:
                pieces = read_mosaic(parts, self.solver.config, pool, self._progress)
                self._take_check(sky, self._plan_survey(sky, pieces))
        if len(self._failures) == total and all(f.is_bad_input for f in self._failures.values()):
            reason = self._failures[next(iter(self.plan))].reason
            raise InputError(reason if total == 1 else f"{reason} (all {total:,} skies failed)")
        self._refuse_a_wrong_setting()

    def _take_check(self, sky: str, notes: tuple[str, ...] | Failure) -> None:
        if isinstance(notes, Failure):
            self._failures[sky] = notes
        elif len(self.plan) <= _NOTES_SHOWN:
            for note in notes[:_LINES_SHOWN]:
                self._progress.say(f"{sky}: {note}")

    def _plan_survey(self, sky: str, pieces: Pieces) -> tuple[str, ...] | Failure:
        """Returns the survey's notes."""
        found = SurveyRun.of(*self._skies[sky], pieces, self.solver, self._spool, self._summarise)
        if isinstance(found, Failure):
            return found
        self._surveys[sky] = found
        return found.notes

    def _refuse_a_wrong_setting(self) -> None:
        """If many skies show it, the rest are just too faint to, and would be solved wrongly."""
        suspects: dict[str, list[Failure]] = {}
        for sky in self.failed:
            if setting := self._failures[sky].setting:
                suspects.setdefault(setting, []).append(self._failures[sky])
        failures = max(suspects.values(), key=len, default=[])
        if len(failures) >= max(2, _TELLING_SHARE * len(self.plan)):
            raise InputError(
                f"{failures[0].reason} ({len(failures):,} of {len(self.plan):,} skies show this)"
            )

    def begin(self) -> None:
        """Remove what is out of date, and write down the new plan."""
        folder = self.folder
        folder.tidy()
        if self._earlier is None:
            folder.clear()
        elif self.will_change:
            folder.remove_tables()
            for sky in {*self._stale, *self._earlier.plan.keys() - self.plan.keys()}:
                folder.forget(sky)
        folder.keep_tiles_of(self.plan.keys() - (self.pending - self._surveys.keys()))
        folder.begin(self.solver, self.plan, has_work=bool(self.pending))
        for sky in self.failed:
            self._fail(sky, self._failures[sky])

    def solve(self, pool: Workers) -> None:
        pending, started = self.pending, time.monotonic()
        whole = [sky for sky in pending if sky not in self._surveys]
        whole.sort(key=self._given_count, reverse=True)  # so that no worker ends on slow skies
        task = functools.partial(self._task, threads=pool.threads_for(len(whole)))
        results = pool.map(tasks.solve, whole, task, self._is_heavy)
        for sky, result in self._progress.track(results, len(whole), "Solving"):
            self._take_result(sky, result)
        for sky in filter(self._surveys.__contains__, pending):
            tiles, fingerprint = self.folder.tiles_of(sky), self.plan[sky].fingerprint
            self._take_result(
                sky, self._surveys[sky].solve(tiles, fingerprint, pool, self._progress)
            )
        self.folder.finish(table_texts(self.outcomes))
        if pending:
            self._progress.say(f"Solved {len(pending):,} in {time.monotonic() - started:.1f} s")

    def _given_count(self, sky: str) -> int:
        known = self._skies[sky][1]
        return known if isinstance(known, int) else 0

    def _take_result(self, sky: str, result: tasks.Solved | Failure) -> None:
        if isinstance(result, Failure):
            self._fail(sky, result)
        else:
            self.folder.save(sky, result.file, result.maps)
            self._done[sky] = result.record

    @property
    def outcomes(self) -> Outcomes:
        return {sky: self._failures.get(sky) or self._done[sky] for sky in self.plan}

    @property
    def failed(self) -> list[str]:
        return [sky for sky in self.plan if sky in self._failures]

    @property
    def has_catalogues(self) -> bool:
        return any(records.parse(text).origin for text in itertools.islice(self._done.values(), 20))

    def answers(self) -> Iterator[tuple[str, Answer]]:
        """Of the solved skies, without their draws."""
        for sky in self.plan:
            if sky in self._done:
                yield sky, records.Saved(records.parse(self._done[sky])).answer()

    def _task(self, sky: str, threads: int = 1) -> tasks.Task:
        source, count = self._skies[sky]
        data, fingerprint = source.read(), self.plan[sky].fingerprint
        if self._fingerprints.of(data, count) != fingerprint:
            raise InputError(f"{source.name} changed during the run; run the command again")
        solver, summarise = self.solver, self._summarise
        return tasks.Task(source.name, data, count, fingerprint, solver, summarise, threads)

    def _fail(self, sky: str, failure: Failure) -> None:
        self._failures[sky], said = failure, failure.reason
        if failure.traceback:
            file = self.folder.save_traceback(sky, failure.traceback)
            self._failures[sky] = Failure(f"{said}; the traceback is in {file}")
            said += (
                f". This is a fault in darkworlds; the traceback is in {self.folder.path / file}"
            )
        self._failures_shown += 1
        if self._failures_shown <= _FAILURES_SHOWN:
            self._progress.warn(f"{sky} failed: {said}")
