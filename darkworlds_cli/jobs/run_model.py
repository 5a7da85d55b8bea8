"""The model of a `run`: given, kept from the folder's earlier run, or trained."""

import contextlib
from pathlib import Path

from darkworlds_cli.batch.progress import Progress
from darkworlds_cli.batch.workers import Pool
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.files import as_bytes, contents_of, digest
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.formats.yaml_files import parse_yaml, plain
from darkworlds_cli.jobs.locate import Batch
from darkworlds_cli.jobs.train import in_pixels, train
from darkworlds_cli.methods.interface import Training
from darkworlds_cli.runs.resuming import identity, refuse_changes
from darkworlds_cli.runs.state import MODEL, Notes, RunState
from darkworlds_cli.settings.config import Config
from darkworlds_cli.settings.models import is_written_model, model_in, model_text
from darkworlds_cli.sky import Truth
from darkworlds_cli.solving.reading import parse_sky
from darkworlds_cli.solving.solver import Solver


class RunModel:
    """It writes nothing. `solver` holds the starting model for as long as it `needs_training`."""

    def __init__(
        self,
        config: Config,
        name: str | Path | None,
        labelled: list[tuple[Source, Truth]],
        state: RunState,
        overwrite: bool,
    ) -> None:
        self._path, self._earlier = state.path / MODEL, None if overwrite else state.notes
        self.solver, self.is_trained = Solver.starting(
            config, name if labelled else name or config.section.model
        )
        self.notes = Notes(training=None, trained_on=None)
        self.text: str | None = None  # for model.yaml; None leaves that file as it is
        if self.is_trained:
            # A large set trains on a sample, so only that sample can outdate the model.
            self._sample = self.solver.training_sample(labelled)
            self.notes = Notes(training=self._settings(), trained_on=self._sample_digest())
            self._recall()
        elif not (
            name and self._path.exists() and Path(name).exists() and self._path.samefile(name)
        ):
            self.text = model_text(Training(self.solver.model, [], {}), config.method)

    @property
    def needs_training(self) -> bool:
        return self.is_trained and self.text is None

    def _settings(self) -> dict[str, object]:
        config = self.solver.config
        training = plain(config.section).get("training")
        return identity(self.solver) | {
            "training": training,
            "max_training_skies": config.max_training_skies,
        }

    def _sample_digest(self) -> str:
        contents = []
        for source, truth in self._sample:
            with contextlib.suppress(InputError):
                contents.append(digest(source.read(), str(truth.positions), str(truth.reference)))
        return digest(contents)

    def _recall(self) -> None:
        """Take up the earlier run's model, if it was trained on the same skies."""
        if (earlier := self._earlier) is None:
            return
        if earlier.training is None:
            refuse_changes(self._path.parent, {"model": "given"}, {"model": "to be trained"})
        refuse_changes(self._path.parent, earlier.training or {}, self.notes.training or {})
        found, trained = contents_of(self._path), as_bytes(earlier.model or "")
        if is_written_model(found) and not trained.startswith(found):
            raise InputError(
                f"{self._path} was edited after it was trained. To use it, give it to --model with "
                "another -o. To go on without it, remove it, or give --overwrite"
            )
        if earlier.trained_on == self.notes.trained_on and is_written_model(trained):
            self._adopt(trained.decode())

    def train(self, batch: Batch, pool: Pool, progress: Progress) -> None:
        """On the skies of this checked batch, which has read all but those that are done."""
        config, labelled, errors = self.solver.config, [], []
        for source, truth in self._sample:
            try:
                sky = batch.sky_of(source) or parse_sky(source.name, source.read(), config)
                labelled.append((in_pixels(source.name, sky), truth))
            except InputError as error:  # the batch fails this sky alone, and says why
                errors.append(error)
        if not labelled:
            raise errors[0]
        if self._earlier and self._earlier.trained_on != self.notes.trained_on:
            progress.say("The training skies changed, so the model and every answer are made again")
        training = train(self.solver, labelled, pool, progress)
        self._adopt(model_text(training, config.method))

    def _adopt(self, text: str) -> None:
        """As it is read back, so that `infer --model` on the file gives the same answers."""
        config = self.solver.config
        model = model_in(parse_yaml(text.encode(), MODEL, trusted=True), config.method, MODEL)
        self.solver = Solver.named(config, f"../{MODEL}", model)
        self.text = self.notes.model = text
