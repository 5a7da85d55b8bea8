"""The batch runner behind `infer` and `subtract`: plan, check, solve what is missing, tabulate."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from darkworlds_cli.batch import tasks
from darkworlds_cli.batch.progress import SILENT, Progress
from darkworlds_cli.batch.workers import workers
from darkworlds_cli.competition.names import sky_id
from darkworlds_cli.errors import Failure, InputError
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.runs import records
from darkworlds_cli.runs.folder import TABLES, Planned, RunFolder
from darkworlds_cli.runs.identity import digest, identity
from darkworlds_cli.runs.lock import locked
from darkworlds_cli.runs.tables import Outcomes, write_tables
from darkworlds_cli.solver import Solver

_FAILURES_SHOWN = 10
_HEAVY_BYTES = 200_000


@dataclass(frozen=True)
class Inputs:
    skies: list[Source]
    counts: Sequence[int | None]  # None is to be inferred
    origin: str  # where the counts came from, in words


@dataclass(frozen=True)
class BatchResult:
    """How a run stands at its end."""

    folder: RunFolder
    outcomes: Outcomes

    @property
    def failed(self) -> list[str]:
        return [sky for sky, outcome in self.outcomes.items() if isinstance(outcome, Failure)]

    @property
    def unconverged(self) -> list[str]:
        return [
            sky
            for sky, outcome in self.outcomes.items()
            if isinstance(outcome, str) and not records.parse(outcome).facts.get("converged", True)
        ]


def run_batch(
    inputs: Inputs,
    solver: Solver,
    output: Path,
    overwrite: bool = False,
    scheduler: str | None = None,
    progress: Progress = SILENT,
    before_change: Callable[[], None] = lambda: None,
) -> BatchResult:
    """Solve the skies that `output` lacks. `before_change` can remove what would go stale."""
    with locked(output):
        folder = RunFolder(output)
        folder.check(solver, overwrite)
        runner = _Runner(inputs, solver, folder, progress)
        if not overwrite:
            runner.recall()
        pending = runner.pending()
        total = len(runner.plan)
        done = f", {total - len(pending):,} already done" * (len(pending) < total)
        progress.say(
            f"{total:,} {'sky' if total == 1 else 'skies'}{done}; halo counts: {inputs.origin}"
        )
        if runner.is_finished():
            return BatchResult(folder, runner.outcomes)

        with workers(solver.config.jobs, scheduler, len(pending)) as pool:
            if pending and scheduler is None:
                solver.compile(progress.say)
            started = time.monotonic()
            checks = pool.map(tasks.check, pending, runner.task, runner.heavy)
            for sky, notes in progress.track(checks, len(pending), "Checking"):
                runner.checked(sky, notes)
            runner.report_bad_input()
            before_change()
            if overwrite:
                folder.reset()
            folder.begin(solver, runner.plan)
            for sky in runner.stale:
                folder.forget(sky)
            runner.report_failures()
            pending = runner.pending()
            results = pool.map(tasks.solve, pending, runner.task, runner.heavy)
            for sky, result in progress.track(results, len(pending), "Solving"):
                runner.solved(sky, result)
        outcomes = {sky: runner.outcomes[sky] for sky in runner.plan}
        write_tables(output, outcomes)
        if pending:
            progress.say(f"Solved {len(pending):,} in {time.monotonic() - started:.1f} s")
        return BatchResult(folder, outcomes)


class _Runner:
    """Each sky's state during a run."""

    def __init__(self, inputs: Inputs, solver: Solver, folder: RunFolder, progress: Progress):
        self.solver, self.folder, self.progress = solver, folder, progress
        self.sources = {
            sky_id(sky.name): (sky, n) for sky, n in zip(inputs.skies, inputs.counts, strict=True)
        }
        self.settings = digest(identity(solver))
        self.summarise = len(self.sources) == 1
        self.outcomes: Outcomes = {}
        self.plan: dict[str, Planned] = {}
        self.stale: list[str] = []
        self.heavy, self._failures = False, 0
        for sky, (source, count) in self.sources.items():
            try:
                data = source.read()
            except InputError as error:
                data, self.outcomes[sky] = b"", Failure(str(error), is_bad_input=True)
            self.heavy |= len(data) > _HEAVY_BYTES
            self.plan[sky] = Planned(Path(source.name).name, self._fingerprint(data, count))

    def _fingerprint(self, data: bytes, count: int | None) -> str:
        return digest(data, self.solver.config.counts if count is None else count, self.settings)

    def recall(self) -> None:
        """Take up the saved results that are still current."""
        for sky in self.pending() if self.folder.exists else []:
            if saved := records.read(self.folder.record_path(sky), verify=True):
                record = records.parse(saved[0])
                answer = records.Saved(record).answer()
                could_summarise = self.summarise and answer.halos and answer.diagnostics
                lacks_summary = could_summarise and not answer.summary
                if record.fingerprint != self.plan[sky].fingerprint:
                    self.stale.append(sky)
                elif not lacks_summary:
                    self.outcomes[sky] = saved[0]

    def pending(self) -> list[str]:
        return [sky for sky in self.plan if sky not in self.outcomes]

    def is_finished(self) -> bool:
        first = self.outcomes.get(next(iter(self.plan)))
        has_rounds = isinstance(first, str) and "rounds" in records.parse(first).tables
        tables = TABLES if has_rounds else TABLES[:2]
        return (
            all(isinstance(self.outcomes.get(sky), str) for sky in self.plan)
            and all((self.folder.path / name).exists() for name in tables)
            and self.folder.plan() == self.plan
        )

    def task(self, sky: str) -> tasks.Task:
        source, count = self.sources[sky]
        data, fingerprint = source.read(), self.plan[sky].fingerprint
        if self._fingerprint(data, count) != fingerprint:
            raise InputError(f"{source.name} changed during the run; run the command again")
        return tasks.Task(source.name, data, count, fingerprint, self.solver, self.summarise)

    def checked(self, sky: str, notes: tuple[str, ...] | Failure) -> None:
        if isinstance(notes, Failure):
            self.outcomes[sky] = notes
        elif len(self.plan) <= 20:
            for note in notes:
                self.progress.say(f"{sky}: {note}")

    def report_bad_input(self) -> None:
        failed = {s: o for s in self.plan if isinstance(o := self.outcomes.get(s), Failure)}
        if len(failed) == len(self.plan) and all(f.is_bad_input for f in failed.values()):
            others = f" (all {len(failed):,} skies failed)" * (len(failed) > 1)
            raise InputError(next(iter(failed.values())).reason + others)

    def report_failures(self) -> None:
        for sky, outcome in self.outcomes.items():
            if isinstance(outcome, Failure):
                self._fail(sky, outcome)

    def solved(self, sky: str, result: tasks.Solved | Failure) -> None:
        if isinstance(result, Failure):
            self._fail(sky, result)
        else:
            self.folder.save(sky, result.file, result.maps)
            self.outcomes[sky] = result.record

    def _fail(self, sky: str, failure: Failure) -> None:
        self.outcomes[sky], said = failure, failure.reason
        if failure.traceback:
            file = self.folder.save_traceback(sky, failure.traceback)
            self.outcomes[sky] = Failure(f"{said}; the traceback is in {file}")
            said += (
                f". This is a fault in darkworlds; the traceback is in {self.folder.path / file}"
            )
        self._failures += 1
        if self._failures <= _FAILURES_SHOWN:
            self.progress.warn(f"{sky} failed: {said}")
