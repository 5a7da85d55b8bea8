"""Locate halos and train models, as the commands do."""

import copy
import dataclasses
import io
import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from darkworlds_cli.answer import MAX_HALOS, Answer
from darkworlds_cli.api.arguments import is_coordinate, listed, part_from, places_of, plain
from darkworlds_cli.api.reading import as_config_reads, read_as, with_input
from darkworlds_cli.api.scoring import as_truth
from darkworlds_cli.api.stacks import Stack, edges_of
from darkworlds_cli.api.warning import warn, warnings_of
from darkworlds_cli.batch.compiling import compile_now
from darkworlds_cli.batch.local_pool import LocalPool
from darkworlds_cli.batch.pipeline import Pipeline
from darkworlds_cli.batch.progress import SILENT
from darkworlds_cli.batch.runner import InMemory, Key
from darkworlds_cli.batch.workers import raise_any
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.clusters.targets import Known, refuse_one_z_source
from darkworlds_cli.catalogues.reading.target_lists import read_targets
from darkworlds_cli.competition.labels import look_up, refuse_other_set
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.jobs.outputs import Output
from darkworlds_cli.jobs.train import check_and_train
from darkworlds_cli.methods.bayesian import BayesianSettings
from darkworlds_cli.methods.interface import Training
from darkworlds_cli.report.panels import Regions
from darkworlds_cli.runs.tables import stacker
from darkworlds_cli.settings.config import load_config, load_config_and_model
from darkworlds_cli.settings.models import is_written_model, model_text
from darkworlds_cli.sky import Row, Sky
from darkworlds_cli.solving.checks import check
from darkworlds_cli.solving.plan import Field, plan
from darkworlds_cli.solving.reading import as_sky
from darkworlds_cli.solving.solve import about_target
from darkworlds_cli.solving.solver import Solver
from darkworlds_cli.solving.spool import spool_of

if TYPE_CHECKING:
    import pandas as pd

    from darkworlds_cli.methods.bayesian.plain import PlainPosterior

_SHORTHANDS = {key: f"cosmology.{key}" for key in ("z_lens", "z_source")}
_SHORTHANDS |= {key: f"targets.{key}" for key in ("rmin", "rmax")}


class Finder:
    """A config and a model, loaded once. `settings` override the config: `seed=2`, `z_lens=0.3`,
    or a section such as `bayesian={"effort": "quick"}`. A value may be a Quantity, and
    `cosmology` one of astropy's.
    """

    def __init__(
        self, config: str | Path = "bayesian", model: str | Path | None = None, **settings: Any
    ) -> None:
        flags = {_SHORTHANDS.get(key, key): value for key, value in settings.items()}
        first = {key: plain(flags.pop(key), key) for key in [*flags] if key.startswith("cosmology")}
        first["method"] = flags.pop("method", None)
        hubble = load_config(config, first).cosmology.hubble  # on which the others' units depend
        rest = {key: plain(value, key, hubble) for key, value in flags.items()}
        loaded = load_config_and_model(config, first | rest)
        self._solver, self._start = Solver.of(loaded.config, model), model or loaded.start
        self._training = Training(self._solver.model, [], {})

    def read_sky(self, path: Any, id: str | None = None, **options: Any) -> Sky:
        """As the config's `input` section says, with `options` laid over it."""
        return read_as(self._solver.config, path, id, options)

    def locate(
        self, sky: Sky, halos: int | None = None, centre: Any = None, targets: Any = None
    ) -> Answer:
        """The same answer as the command line gives. Without `halos`, the count is inferred.

        A `centre`, or several, asks for the mass of the cluster that is there. It is RA and Dec, or
        a SkyCoord. `targets` is a list of clusters: a file, a table in memory or a SkyCoord.
        """
        (answer,) = self._solve([sky], [self._known(halos, centre, targets)])
        warn(warnings_of([(sky.id, answer)]))
        return answer

    def locate_all(
        self, skies: Iterable[Sky], halos: int | Iterable[int | None] | None = None
    ) -> list[Answer]:
        """The same answers as `locate`'s, on every core, or as many as the `jobs` setting says."""
        skies = listed(skies, "skies")
        counts = listed(halos, "halos") if isinstance(halos, Iterable) else [halos] * len(skies)
        if len(counts) != len(skies):
            raise InputError(f"there are {len(skies)} skies but {len(counts)} counts")
        answers = self._solve(skies, [*map(self._known, counts)])
        warn(warnings_of(zip((sky.id for sky in skies), answers, strict=True)))
        return answers

    def train(self, skies: Iterable[Sky], truths: Iterable[Any] | Mapping[str, Any]) -> "Finder":
        """A new Finder, with a model learnt from these skies. `truths` may go by their ids."""
        skies = listed(skies, "skies")
        if isinstance(truths, Mapping):
            truths = look_up([sky.id for sky in skies], truths, "the truth")
        if len(truths := listed(truths, "truths")) != len(skies):
            raise InputError(f"there are {len(skies)} skies but {len(truths)} truths")
        config = self._solver.config
        start = Solver.of(config, self._start or config.section.starting_model)
        labelled = []
        for index, sky in enumerate(skies):
            truth = as_truth(truths[index], index)
            content = as_config_reads(sky, self._solver_for(sky).config)
            refuse_other_set([sky.source.name if sky.source else ""], truth.file)
            labelled.append((as_sky(sky.id, content), truth))
        training = check_and_train(start, labelled)
        warn([training.warning] if training.warning else [])
        trained = copy.copy(self)
        trained._solver, trained._training = Solver(config, training.model), training
        return trained

    @property
    def training(self) -> "pd.DataFrame":
        """After `train`, a row for each fitted value."""
        import pandas as pd

        return pd.DataFrame(self._training.summary)

    def save(self, path: str | Path) -> None:
        """Write the model's file, for `--model`. It replaces nothing but an earlier model."""
        text = model_text(self._training, self._solver.config.method)
        Output(Path(path), "model", is_written_model).write(text)

    def stack(
        self, answers: Answer | Iterable[Answer], by: str | None = None, bins: Sequence[float] = ()
    ) -> Stack:
        """The targets that this finder weighed, fitted together as by `darkworlds stack`."""
        each = [answers] if isinstance(answers, Answer) else answers
        named = ((getattr(one.solved_sky, "id", ""), one) for one in each)
        sample = stacker(self._solver.config).weigh(named, by, edges_of(bins))
        warn(sample.notes)
        return Stack(sample)

    def log_posterior(
        self, sky: Sky, halos: int | None = None, centre: Any = None
    ) -> "PlainPosterior":
        """A plain function for other samplers, at a count that is given, or else 1."""
        from darkworlds_cli.catalogues.clusters.members import undiluted
        from darkworlds_cli.methods.bayesian.plain import PlainPosterior

        if not isinstance(settings := self._solver.config.section, BayesianSettings) or halos == 0:
            raise InputError("a log posterior needs a Bayesian config, and at least one halo")
        known = self._known((halos or 1) if centre is None else halos, centre)
        if len(known.targets) > 1:
            raise InputError("a log posterior is of one cluster; give one centre")
        field = self._planned(sky, known, io.BytesIO())
        solver = field.solver
        check(solver, [*map(field.cut, field.checked)], known, 1)
        cutout = field.cut(field.regions[0])
        part = about_target(solver, cutout) if known.centre else solver.prepare(cutout.sky())
        assert isinstance(part, Sky)  # the check refuses a centre that cannot be fitted
        if isinstance(part, Catalogue) and solver.config.targets.members and part.depth.plane:
            part, _ = undiluted(part)
        return PlainPosterior(part, halos or 1, solver.model, settings, solver.random_for(part))

    def _solve(self, skies: Sequence[Sky], known: Sequence[Known]) -> list[Answer]:
        """By the commands' own steps, with the records in memory."""
        stream, records, config = io.BytesIO(), InMemory(), self._solver.config
        pairs = enumerate(zip(skies, known, strict=True))
        fields = {str(index): self._planned(*pair, stream) for index, pair in pairs}
        compile_now(self._solver.method.compiled, LocalPool(config.jobs), SILENT)
        pipeline = Pipeline(LocalPool(config.jobs), stream)
        raise_any(pipeline.check(fields))
        raise_any(pipeline.solve(fields, records))
        answers = []
        for key in fields:
            solved, answer, names = records[Key(key)]
            outlines: Row = {name: records[Key(key, name)].sky for name in names}
            regions = Regions(names, outlines.__getitem__, config)
            answers.append(dataclasses.replace(answer, solved_sky=solved, regions=regions))
        return answers

    def _planned(self, sky: Sky, known: Known, stream: IO[bytes]) -> Field:
        solver = self._solver_for(sky)
        spool = spool_of(sky.id, as_config_reads(sky, solver.config), solver.config, stream)
        return plan(Field(sky.id, sky.id, solver, known, spool))

    def _solver_for(self, sky: Sky) -> Solver:
        """With the options that the sky was read with."""
        if not isinstance(sky, Sky):
            raise InputError(f"give a sky that read_sky made, not a {type(sky).__name__}")
        config = with_input(self._solver.config, sky.source.options if sky.source else {})
        return Solver(config, self._solver.model)

    def _known(self, halos: int | None, centre: Any = None, targets: Any = None) -> Known:
        if halos is not None and halos not in range(MAX_HALOS + 1):
            raise InputError(f"halos must be None, or 0 to {MAX_HALOS}")
        if sum(given is not None for given in (halos, centre, targets)) > 1:
            raise InputError("give only one of halos, centre and targets")
        if is_coordinate(targets):
            ra, dec = zip(*places_of(targets, "targets"), strict=True)
            targets = {"ra": ra, "dec": dec}
        if targets is not None:
            is_file = isinstance(targets, str | os.PathLike)
            name = str(targets) if is_file else "targets"
            data = Source.of(name).read() if is_file else part_from(name, targets)
            every = tuple(itertools.chain(*read_targets(name, data)[0].values()))
            refuse_one_z_source(name, every, self._solver.config.cosmology)
            return Known(targets=every)
        if centre is None:
            return Known(None if halos is None else int(halos))
        return Known.at(places_of(centre, "centre"))
