"""A config with its model: everything but the sky that an answer depends on."""

import contextlib
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from darkworlds_cli.answer import Answer, Counts
from darkworlds_cli.compiled import cache_folder
from darkworlds_cli.config import Config
from darkworlds_cli.errors import InputError
from darkworlds_cli.kinds import kind_of
from darkworlds_cli.methods import METHODS
from darkworlds_cli.methods.interface import Method, Training
from darkworlds_cli.models import load_model
from darkworlds_cli.sky import Labelled, Sky, Truth


def random_for(seed: int, name: str) -> np.random.Generator:
    """Keyed on a name, not a place in a list, so that no sky's draws depend on the others."""
    key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:16])
    return np.random.default_rng([seed, key])


@dataclass(frozen=True)
class Solver:
    config: Config
    model: Any  # of the method's `model_type`

    @classmethod
    def of(cls, config: Config, model: str | Path | None = None) -> "Solver":
        """With this model file, or else the config's."""
        return cls(config, load_model(model or config.section.model, config.method))

    @property
    def method(self) -> Method:
        return METHODS[self.config.method](self.config.section, self.model)

    def count_prior(self, method: Method, given: int | None = None) -> Counts:
        allowed = (self.config.counts or method.usual_counts) if given is None else [given]
        odds = {count: self.config.count_odds**count for count in sorted(allowed)}
        return {count: value / sum(odds.values()) for count, value in odds.items()}

    def check(self, name: str, sky: Sky, count: int | None) -> None:
        """Raise InputError, without sampling, if the file `name` cannot be solved like this."""
        kind = kind_of(sky, self.config)
        kind.check(name, sky, self.method)
        method = kind.adapt(self.method)
        method.check(self.count_prior(method, count))

    def solve(self, sky: Sky, count: int | None, summarise: bool = False) -> tuple[Sky, Answer]:
        """The sky as it was solved, and its answer. A count of None is inferred."""
        kind, rng = kind_of(sky, self.config), random_for(self.config.seed, sky.id)
        sky, method = kind.prepare(sky), kind.adapt(self.method)
        answer = method.locate(sky, self.count_prior(method, count), rng, summarise)
        return sky, kind.complete(sky, answer)

    def log_likelihood(self, sky: Sky, truth: Truth) -> float | None:
        return self.method.log_likelihood(sky, truth, random_for(0, sky.id))

    def train(self, labelled: Labelled) -> Training:
        """Learn a model, starting from this one."""
        if not self.method.is_trainable:
            raise InputError("this config has nothing to train; use its model as it is")
        labelled, rng = self.training_sample(labelled), random_for(self.config.seed, "training")
        trained = self.method.train(labelled, self.count_prior(self.method), rng)
        return Training(trained.model, trained.summary, {"skies": len(labelled)} | trained.facts)

    def training_sample(self, skies: list[Any]) -> list[Any]:
        order = random_for(self.config.seed, "training sample").permutation(len(skies))
        return [skies[index] for index in np.sort(order[: self.config.max_training_skies])]

    def compile(self, say: Callable[[str], None]) -> None:
        """Fill the compile cache once, here, or every worker would compile for itself."""
        folder = cache_folder()
        marker = folder and folder / f"{self.config.method}.ready"
        if marker and marker.exists():
            return
        say("Compiling for this machine: up to about 20 s, and only on the first run")
        self.method.warm_up()
        if marker:
            with contextlib.suppress(OSError):
                marker.touch()
