"""`run`: from the competition's folder to a model, a submission, a score and a report."""

import contextlib
import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from darkworlds_cli.batch.progress import SILENT, Progress
from darkworlds_cli.competition import labels
from darkworlds_cli.competition.labels import is_labels, set_of
from darkworlds_cli.competition.score import scores
from darkworlds_cli.errors import InputError, changing_files
from darkworlds_cli.formats.files import as_bytes, contents_of, digest
from darkworlds_cli.formats.sources import Source, walk
from darkworlds_cli.jobs import simulate
from darkworlds_cli.jobs.inputs import Halos, Inputs, labels_beside, skies_among, with_counts
from darkworlds_cli.jobs.locate import Batch, open_pipeline
from darkworlds_cli.jobs.run_model import RunModel
from darkworlds_cli.jobs.submit import decide_run
from darkworlds_cli.runs.folder import SETS, RunFolder
from darkworlds_cli.runs.lock import locked
from darkworlds_cli.runs.resuming import refuse_lost_skies
from darkworlds_cli.runs.state import REPORT, SCORE, SUBMISSION, RunState
from darkworlds_cli.settings.config import Config
from darkworlds_cli.sky import Row, Truth

_DEMO_SKIES = 36


@dataclass(frozen=True)
class Result:
    batches: dict[str, Batch]  # under "train" and "test", as far as there are such skies
    score: Row | None  # of the training skies
    in_sample: bool


@dataclass(frozen=True)
class CompetitionJob:
    config: Config
    output: Path
    model: str | Path | None = None  # without one, train if there are labelled skies
    halos: Halos = None
    overwrite: bool = False
    scheduler: str | None = None
    progress: Progress = SILENT

    def on_data(self, data: Path) -> Result:
        return self._run(list(walk([data])), str(data), self.model)

    def on_simulated_skies(self) -> Result:
        """With the preset's shipped model, since so few skies would train a poor one."""
        data, model = self.output / "data", self.model or self.config.section.model
        if simulate.is_finished(data) and not self.overwrite:
            return self._run(list(walk([data])), str(data), model)
        simulation = simulate.Simulation(data, _DEMO_SKIES, seed=self.config.seed)
        earlier = simulation.check_folder()
        files = dict(simulation.files())
        found = [
            Source(str(data / name), functools.partial(bytes, d), name) for name, d in files.items()
        ]
        return self._run(found, str(data), model, lambda: simulation.write(files.items(), earlier))

    def _run(
        self,
        found: list[Source],
        where: str,
        model_name: str | Path | None,
        save_inputs: Callable[[], None] = lambda: None,
    ) -> Result:
        """Nothing is changed, and `save_inputs` is not called, until nothing can be refused."""
        sets, truth_file = _find_sets(found, where, self.halos)
        self._refuse_too_many_halos(sets)
        truths: list[Truth] = []
        if truth_file:
            names = [sky.name for sky in sets["train"].skies]
            truths = labels.truths_for(names, truth_file, self.config.input.side)
        labelled = list(zip(sets["train"].skies, truths, strict=True)) if truths else []

        with contextlib.ExitStack() as held:
            for name in ("", *SETS):
                held.enter_context(locked(self.output / name))
            state = RunState(self.output)
            dropped = self._dropped_sets(sets)
            model = RunModel(self.config, model_name, labelled, state, self.overwrite)
            batches = {name: self._batch(name, inputs, model) for name, inputs in sets.items()}
            pending = sum(len(batch.pending) for batch in batches.values())
            pipeline = held.enter_context(
                open_pipeline(
                    model.solver,
                    self.output,
                    self.scheduler,
                    pending,
                    self.progress,
                    model.needs_training,
                )
            )
            for batch in batches.values():
                batch.check(pipeline)
            if model.needs_training:
                model.train(batches["train"], pipeline.pool, self.progress)
                for batch in batches.values():
                    batch.plan_for(model.solver)

            with changing_files():
                is_settled = not any(batch.will_change for batch in batches.values())
                state.begin(
                    model.notes, model.text, _made_from(batches, truths) if is_settled else None
                )
                save_inputs()
                for folder in dropped:
                    folder.remove()
                for batch in batches.values():
                    batch.begin()
                for batch in batches.values():
                    batch.solve(pipeline)
                if not state.has_products:
                    products = _products(batches, truths, truth_file)
                    state.save_products(products, _made_from(batches, truths))
            score = contents_of(self.output / SCORE)
            return Result(batches, json.loads(score) if score else None, model.is_trained)

    def _refuse_too_many_halos(self, sets: dict[str, Inputs]) -> None:
        for inputs in sets.values():
            given = [known.halos for known in inputs.known]
            allowed = self.config.counts or () if None in given else ()
            most = max([*allowed, *filter(None, given)], default=0)
            if most > labels.SUBMISSION_HALOS:
                raise InputError(
                    f"{inputs.origin}. A sky may have {most} halos, but a submission "
                    f"holds {labels.SUBMISSION_HALOS}; allow fewer, or use `infer`"
                )

    def _dropped_sets(self, sets: dict[str, Inputs]) -> list[RunFolder]:
        """The earlier run's folders for sets that have no skies now. Only --overwrite drops one."""
        folders = [RunFolder(self.output / name) for name in SETS if name not in sets]
        dropped = [folder for folder in folders if folder.exists]
        for folder in () if self.overwrite else dropped:
            refuse_lost_skies(folder, {}, unsolved_too=True)
        return dropped

    def _batch(self, name: str, inputs: Inputs, model: RunModel) -> Batch:
        folder = RunFolder(self.output / name)
        batch = Batch(inputs, model.solver, folder, self.overwrite, self.progress)
        batch.refuse_surprises(needs_every_sky=True, model_may_differ=model.is_trained)
        return batch


def _find_sets(
    found: list[Source], where: str, halos: Halos
) -> tuple[dict[str, Inputs], Source | None]:
    """Each set's skies, and the training set's truth."""
    sets = {}
    for name, prefix in SETS.items():
        if files := [s for s in found if set_of(s.name) == prefix and not is_labels(s.name)]:
            sets[name] = with_counts(skies_among(files, where), found, halos)
    if not sets:
        raise InputError(
            f"{where} has no Training_SkyN.csv or Test_SkyN.csv; give the competition's folder or "
            "zip, or use `infer` for other skies"
        )
    return sets, labels_beside(sets["train"].skies, found) if "train" in sets else None


def _made_from(batches: dict[str, Batch], truths: list[Truth]) -> str:
    plans = {name: [batch.plan, batch.failed] for name, batch in batches.items()}
    return digest(plans, [str([*truth.positions.tolist(), truth.reference]) for truth in truths])


def _products(
    batches: dict[str, Batch], truths: list[Truth], truth_file: Source | None
) -> dict[str, bytes]:
    """A set with a failed sky has no submission and no score."""
    from darkworlds_cli.jobs.report import report_page

    products = {}
    decided = {
        name: decide_run(batch.folder) for name, batch in batches.items() if not batch.failed
    }
    *_, submitted = batches
    if submitted in decided:
        products[SUBMISSION] = labels.submission_text(decided[submitted])
    if any(len(truth.positions) for truth in truths) and "train" in decided:
        positions = [labels.as_written(answer) for answer in decided["train"].values()]
        products[SCORE] = json.dumps(scores([positions], truths)[0], indent=1)
    folders = {name: batch.folder for name, batch in batches.items()}
    products[REPORT] = report_page(folders, truth_file, decided.get("train", {}))
    return {name: as_bytes(text) for name, text in products.items()}
