"""The two methods behind one interface: locate halos in a sky, and train on labelled skies.

They are imported only when called, since numba takes longer to load than most commands to run.
"""

import contextlib
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from darkworlds_cli.compiled import cache_folder
from darkworlds_cli.errors import InputError
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.pipeline.config import Config
from darkworlds_cli.pipeline.models import Model, load_model
from darkworlds_cli.pipeline.progress import Progress
from darkworlds_cli.pipeline.startup import load_libraries
from darkworlds_cli.sky import Answer, Field, Labelled, Sky, Training, Truth
from darkworlds_cli.subtraction.settings import Tuning


def random_for(seed: int, name: str) -> np.random.Generator:
    """Keyed on a name, not a place in a list, so that no sky's draws depend on the others."""
    return np.random.default_rng(
        [seed, int.from_bytes(hashlib.sha256(name.encode()).digest()[:16])]
    )


@dataclass(frozen=True)
class Solver:
    """Everything but the sky that an answer depends on."""

    config: Config
    model: Model

    @classmethod
    def of(cls, config: Config, model: str | Path | None = None) -> "Solver":
        return cls(config, load_model(model or config.section.model, config.method))

    @property
    def takes_catalogues(self) -> bool:
        return isinstance(self.model, Tuning) or self.model.shapes.likelihood == "measured"

    def locate(self, sky: Sky, count: int | None, summarise: bool = False) -> Answer:
        """A count of None is inferred."""
        config, counts = self.config, self.config.count_prior(count)
        if isinstance(self.model, Tuning):
            from darkworlds_cli.subtraction import locate as subtraction

            return subtraction.locate(sky, counts, self.model, config.subtraction)

        from darkworlds_cli.bayes import locate as bayes

        settings = config.bayesian.sampler.at(config.bayesian.effort)
        rng = random_for(config.seed, sky.id)
        return bayes.locate(sky, counts, self.model, settings, rng, summarise)

    def log_likelihood(self, sky: Sky, truth: Truth) -> float:
        """Of a Bayesian model, given the halos' true positions."""
        from darkworlds_cli.bayes.evidence import labelled_log_likelihood

        assert isinstance(self.model, Population)
        return labelled_log_likelihood(sky, truth, self.model, random_for(0, sky.id))

    def compile(self, progress: Progress) -> None:
        """Fill the cache once, here, or every worker would compile for itself."""
        folder = cache_folder()
        marker = folder and folder / f"{self.config.method}.ready"
        if marker and marker.exists():
            return
        seconds = 2 if isinstance(self.model, Tuning) else 15
        progress.say(f"Compiling for this machine: about {seconds} s, and only on the first run")
        load_libraries()
        x, y, e1, e2 = np.random.default_rng(0).random((4, 64))
        sky = Sky("", 4200 * x, 4200 * y, (e1 + 1j * e2) / 4, np.ones(64), Field.square(4200))
        self.locate(sky, 2)
        if isinstance(self.model, Population):
            self.log_likelihood(sky, Truth(np.ones(1, complex), 1))
        if marker:
            with contextlib.suppress(OSError):
                marker.touch()


def training_sample(skies: list[Any], config: Config) -> list[Any]:
    order = random_for(config.seed, "training sample").permutation(len(skies))
    return [skies[index] for index in np.sort(order[: config.max_training_skies])]


def train(labelled: Labelled, config: Config, start: Model) -> Training:
    rng = random_for(config.seed, "training")
    labelled = training_sample(labelled, config)
    if isinstance(start, Population):
        from darkworlds_cli.bayes import stage_one, training

        settings = config.bayesian.training
        if settings.scheme == "stage-one":
            trained = stage_one.train(labelled, settings, rng)
        elif settings.scheme == "population":
            trained = training.train(labelled, start, settings, rng)
        else:
            raise InputError(
                "this config has nothing to train: its bayesian.training.scheme is none"
            )
    else:
        from darkworlds_cli.subtraction import tuning

        trained = tuning.train(labelled, start, config.count_prior(), config.subtraction)
    return Training(trained.model, trained.summary, {"skies": len(labelled)} | trained.facts)


def is_trainable(config: Config) -> bool:
    return config.method == "subtraction" or config.bayesian.training.scheme != "none"
