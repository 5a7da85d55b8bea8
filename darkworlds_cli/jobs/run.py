"""`run`: from the competition's folder to a model, a submission, a score and a report."""

import contextlib
import json
from dataclasses import dataclass
from pathlib import Path

from darkworlds_cli.batch.progress import SILENT, Progress
from darkworlds_cli.batch.runner import BatchResult, Inputs, run_batch
from darkworlds_cli.competition import labels
from darkworlds_cli.competition.names import is_labels, set_of
from darkworlds_cli.competition.score import measure
from darkworlds_cli.config import Config
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats import sources
from darkworlds_cli.formats.files import write_file
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.formats.yaml_files import plain
from darkworlds_cli.jobs.inputs import (
    Halos,
    labels_beside,
    read_competition_sky,
    skies_among,
    with_counts,
)
from darkworlds_cli.jobs.submit import decide_run
from darkworlds_cli.methods.interface import Training
from darkworlds_cli.models import load_model, save_model
from darkworlds_cli.runs.folder import (
    RunFolder,
    refuse_strangers,
)
from darkworlds_cli.runs.identity import digest, identity, refuse_changes
from darkworlds_cli.runs.lock import locked
from darkworlds_cli.sky import Row, Truth
from darkworlds_cli.solver import Solver

_SETS = {"train": "training", "test": "test"}  # each folder, and its files' prefix
_STATE, MODEL = "state.json", "model.yaml"
SUBMISSION, SCORE, REPORT = _PRODUCTS = "submission.csv", "score.json", "report.html"


@dataclass(frozen=True)
class Result:
    batches: dict[str, BatchResult]  # under "train" and "test", as far as there are such skies
    score: Row | None  # of the training skies
    in_sample: bool


def run_competition(
    data: Path,
    config: Config,
    output: Path,
    model: str | Path | None = None,
    halos: Halos = None,
    overwrite: bool = False,
    scheduler: str | None = None,
    progress: Progress = SILENT,
) -> Result:
    """Without `model`, train one if the data has labelled skies."""
    sets, truth_file = _find_sets(data, halos)
    truths: list[Truth] = []
    if truth_file:
        names = [sky.name for sky in sets["train"].skies]
        truths = labels.labels_for(names, labels.read_truth(truth_file), truth_file.name)
    trains = bool(truths) and model is None and Solver(config, None).method.is_trainable

    with locked(output):
        state = _State(output)
        if trains:
            training = _Training(sets["train"].skies, truths, config)
            solver = training.solver(state, overwrite, progress)
        else:
            solver = Solver.of(config, model)
            for name in _SETS:
                RunFolder(output / name).check(solver, overwrite)
            state.save(training=None, trained_on=None)
            if overwrite:
                state.reset()
            if not (model and Path(model).resolve() == (output / MODEL).resolve()):
                save_model(output / MODEL, Training(solver.model, [], {}), config.method)

        labels_digest = digest(list(sets), [[str(t.positions), str(t.reference)] for t in truths])
        if state.values.get("labels") != labels_digest:
            state.remove_products()
            state.save(labels=labels_digest)
        batches = {
            name: run_batch(
                inputs, solver, output / name, overwrite, scheduler, progress, state.remove_products
            )
            for name, inputs in sets.items()
        }
        if not all((output / name).exists() for name in _PRODUCTS if truths or name != SCORE):
            _write_products(output, batches, truths, truth_file)
        score = json.loads((output / SCORE).read_bytes()) if (output / SCORE).exists() else None
        return Result(batches, score, trains)


def _find_sets(data: Path, halos: Halos) -> tuple[dict[str, Inputs], Source | None]:
    found = list(sources.walk([data]))
    sets, label_files = {}, {}
    for name, kind in _SETS.items():
        files = [s for s in found if set_of(s.name) == kind and not is_labels(s.name)]
        if files:
            skies = skies_among(files, str(data))
            label_files[name] = labels_beside(skies, found)
            sets[name] = with_counts(skies, label_files[name], halos)
    if not sets:
        raise InputError(
            f"{data} has no Training_SkyN.csv or Test_SkyN.csv; give the competition's folder or "
            "zip, or use `infer` for other skies"
        )
    return sets, label_files.get("train")


class _State:
    """What the folder's model and products were made from."""

    def __init__(self, output: Path) -> None:
        self.output, self._path = output, output / _STATE
        self.values: Row = {"format": 1}
        with contextlib.suppress(FileNotFoundError, ValueError):
            if "trained_on" in (saved := json.loads(self._path.read_bytes())):
                self.values = saved
                return
        refuse_strangers(output, (_STATE, MODEL, *_PRODUCTS, sources.RUN_MARKER))

    def save(self, **changes: object) -> None:
        self.values |= changes
        write_file(self._path, json.dumps(self.values, indent=1))

    def remove_products(self) -> None:
        for name in reversed(_PRODUCTS):
            (self.output / name).unlink(missing_ok=True)

    def reset(self) -> None:
        self.remove_products()
        for name in _SETS:
            RunFolder(self.output / name).reset()


@dataclass(frozen=True)
class _Training:
    skies: list[Source]
    truths: list[Truth]
    config: Config

    def solver(self, state: _State, overwrite: bool, progress: Progress) -> Solver:
        """The saved model if it is current, or else a new one, which outdates every answer."""
        config, path = self.config, state.output / MODEL
        start = load_model(config.section.starting_model, config.method)
        settings = identity(Solver(config, start)) | {
            "training": plain(config.section).get("training"),
            "max_training_skies": config.max_training_skies,
        }
        if not overwrite and "training" in state.values:
            untrained = {"model": "given"}, {"model": "to be trained"}
            before = state.values["training"]
            refuse_changes(state.output, *((before, settings) if before else untrained))
        for name in _SETS:
            RunFolder(state.output / name).check(Solver(config, start), overwrite=True)

        # A large set trains on a sample, so only that sample can outdate the model.
        pairs = Solver(config, start).training_sample(
            list(zip(self.skies, self.truths, strict=True))
        )
        contents = []
        for source, truth in pairs:
            with contextlib.suppress(InputError):
                contents.append(digest(source.read(), str(truth.positions), str(truth.reference)))
        if not overwrite and state.values.get("trained_on") == digest(contents) and path.exists():
            return Solver.of(config, path)

        labelled, errors = [], []
        for source, truth in pairs:
            try:
                labelled.append((read_competition_sky(source, config), truth))
            except InputError as error:  # the batch fails this sky alone, and says why
                errors.append(error)
        if not labelled:
            raise errors[0]
        if state.values.get("trained_on") and not overwrite:
            progress.say("The training skies changed, so the model and every answer are made again")
        Solver(config, start).compile(progress.say)
        progress.say(f"Training on {len(labelled):,} labelled skies")
        training = Solver(config, start).train(labelled)
        state.save(training=settings, trained_on=None)
        state.reset()
        save_model(path, training, config.method)
        state.save(trained_on=digest(contents))
        return Solver.of(config, path)


def _write_products(
    output: Path, batches: dict[str, BatchResult], truths: list[Truth], truth_file: Source | None
) -> None:
    from darkworlds_cli.jobs.report import write_report

    answers = {
        name: decide_run(batch.folder) for name, batch in batches.items() if not batch.failed
    }
    submitted = "test" if "test" in batches else "train"
    if submitted in answers:
        write_file(output / SUBMISSION, labels.submission_text(answers[submitted]))
    if truths and "train" in answers:
        score = measure(list(answers["train"].values()), truths).breakdown()
        write_file(output / SCORE, json.dumps(score, indent=1))
    write_report(
        {name: batch.folder for name, batch in batches.items()}, truth_file, output / REPORT
    )
