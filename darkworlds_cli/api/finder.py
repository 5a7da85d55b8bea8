"""Locate halos and train models, as the commands do."""

import copy
import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from darkworlds_cli.answer import MAX_HALOS, Answer
from darkworlds_cli.api.reading import as_config_reads, read_as, with_input
from darkworlds_cli.api.scoring import as_truth
from darkworlds_cli.batch.workers import workers
from darkworlds_cli.catalogues.catalogue import Catalogue, on_sphere
from darkworlds_cli.catalogues.clusters.targets import Target
from darkworlds_cli.competition.labels import look_up
from darkworlds_cli.errors import InputError
from darkworlds_cli.jobs.outputs import Output
from darkworlds_cli.methods.bayesian import BayesianSettings
from darkworlds_cli.methods.interface import Training
from darkworlds_cli.settings.config import load_config
from darkworlds_cli.settings.models import is_written_model, model_text
from darkworlds_cli.sky import Sky
from darkworlds_cli.solving.solver import Known, Solver
from darkworlds_cli.solving.survey_solver import is_survey, solve_in_memory

if TYPE_CHECKING:
    import pandas as pd

    from darkworlds_cli.methods.bayesian.plain import PlainPosterior

Place = tuple[float, float]  # RA and Dec, in degrees


class Finder:
    """A config and a model, loaded once. `settings` override the config: `seed=2`, `z_lens=0.3`,
    or a section such as `bayesian={"effort": "quick"}`.
    """

    def __init__(
        self, config: str | Path = "bayesian", model: str | Path | None = None, **settings: Any
    ) -> None:
        flags = {
            f"cosmology.{k}" if k in ("z_lens", "z_source") else k: v for k, v in settings.items()
        }
        self._solver, self._start = Solver.of(load_config(config, flags), model), model
        self._training = Training(self._solver.model, [], {})

    def read_sky(self, path: Any, id: str | None = None, **options: Any) -> Sky:
        """As the config's `input` section says, with `options` laid over it."""
        return read_as(self._solver.config, path, id, options)

    def locate(self, sky: Sky, halos: int | None = None, centre: Place | None = None) -> Answer:
        """The same answer as the command line gives. Without `halos`, the count is inferred.

        A `centre` asks for the mass of the one cluster that is there.
        """
        return _locate((*self._for(sky), _known(halos, centre)))

    def locate_all(
        self, skies: Sequence[Sky], halos: int | Sequence[int | None] | None = None
    ) -> list[Answer]:
        """The same answers as `locate`'s, on every core, or as many as the `jobs` setting says."""
        counts: Any = [halos] * len(skies) if not hasattr(halos, "__len__") else halos
        if len(counts) != len(skies):
            raise InputError(f"there are {len(skies)} skies but {len(counts)} counts")
        jobs = [(*self._for(sky), _known(n, None)) for sky, n in zip(skies, counts, strict=True)]
        self._solver.compile(lambda _: None)
        with workers(self._solver.config.jobs, None, len(jobs)) as pool:
            return pool.each(_locate, jobs, "Solving")

    def train(self, skies: Sequence[Sky], truths: Sequence[Any] | Mapping[str, Any]) -> "Finder":
        """A new Finder, with a model learnt from these skies. `truths` may go by their ids."""
        if isinstance(truths, Mapping):
            truths = look_up([sky.id for sky in skies], truths, "the truth")
        if len(truths) != len(skies):
            raise InputError(f"there are {len(skies)} skies but {len(truths)} truths")
        config = self._solver.config
        start = Solver.of(config, self._start or config.section.starting_model)
        start.compile(lambda _: None)
        labelled = [(self._for(s)[1], as_truth(truths[i], i)) for i, s in enumerate(skies)]
        for sky, truth in labelled:
            if isinstance(sky, Catalogue):
                raise InputError(f"{sky.id} is a real catalogue; training needs x,y,e1,e2")
            start.check(sky.id, sky, len(truth.positions))
        with workers(config.jobs, None, len(labelled)) as pool:
            training = start.train(labelled, pool.each)
        if training.warning:
            warnings.warn(training.warning, stacklevel=2)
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

    def log_posterior(
        self, sky: Sky, halos: int | None = None, centre: Place | None = None
    ) -> "PlainPosterior":
        """A plain function for other samplers, at a count that is given, or else 1."""
        from darkworlds_cli.methods.bayesian.plain import PlainPosterior

        (solver, sky), known = self._for(sky), _known(halos, centre) or 1
        if not isinstance(settings := solver.config.section, BayesianSettings) or halos == 0:
            raise InputError("a log posterior needs a Bayesian config, and at least one halo")
        solver.check(sky.id, sky, known)
        part, rng = solver.fitted_part(sky, known)
        return PlainPosterior(part, halos or 1, solver.model, settings, rng)

    def _for(self, sky: Sky) -> tuple[Solver, Sky]:
        """The solver with the options that the sky was read with, and the sky as that reads it."""
        if not isinstance(sky, Sky):
            raise InputError(f"give a sky that read_sky made, not a {type(sky).__name__}")
        config = with_input(self._solver.config, sky.source.options if sky.source else {})
        sky = dataclasses.replace(as_config_reads(sky, config), source=None)
        return Solver(config, self._solver.model), sky


def _known(halos: int | None, centre: Place | None) -> Known:
    if halos is not None and halos not in range(MAX_HALOS + 1):
        raise InputError(f"halos must be None, or 0 to {MAX_HALOS}")
    if centre is None:
        return None if halos is None else int(halos)
    if halos is not None:
        raise InputError("give halos or centre, not both")
    if len(centre) != 2 or not (abs(centre[0]) <= 360 and abs(centre[1]) <= 90):
        raise InputError("give centre as RA and Dec in degrees, such as (198.7718, 51.8174)")
    return (Target(float(centre[0]), float(centre[1])),)


def _locate(job: tuple[Solver, Sky, Known]) -> Answer:
    solver, sky, known = job
    if isinstance(sky, Catalogue) and is_survey(sky, solver.config, known):
        solved, answer = solve_in_memory(solver, sky.id, on_sphere(sky), known)
        return dataclasses.replace(answer, solved_sky=solved)
    solver.check(sky.id, sky, known)
    sky, answer = solver.solve(sky, known)
    return dataclasses.replace(answer, solved_sky=sky)
