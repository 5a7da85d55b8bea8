"""What the rest of the program asks of a method."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from darkworlds_cli.answer import Answer, Counts
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.sections import Settings
from darkworlds_cli.lensing.population import Physical
from darkworlds_cli.sky import Labelled, Row, Sky, Truth

# Call a function on each of some jobs, perhaps in parallel, and return the results in order.
Each = Callable[[Callable[[Any], Any], list[Any]], list[Any]]


def one_by_one(function: Callable[[Any], Any], jobs: list[Any]) -> list[Any]:
    return [function(job) for job in jobs]


class MethodSettings(Settings, frozen=True):
    """A method's section of a config. Keys under `training` may affect nothing but training."""

    model: str | None  # a model file, or a shipped one's name; None is the model type's defaults

    @property
    def starting_model(self) -> str | None:
        """Where training starts."""
        return self.model


@dataclass(frozen=True)
class Training:
    """A trained model, with a row for each fitted value and facts about the fit."""

    model: Any
    summary: list[Row]
    facts: Row
    warning: str = ""  # for the user, if the fit is in doubt


@dataclass(frozen=True)
class Method(ABC):
    """A method with its settings, which users choose, and its model, which training learns.

    Only `locate` is required. Every command imports every method's module, so import numba and
    emcee inside the functions that use them.
    """

    settings: Any
    model: Any

    settings_type: ClassVar[type[MethodSettings]] = MethodSettings
    model_type: ClassVar[Any] = Settings
    command: ClassVar[str] = "infer"  # which of `infer` and `subtract` runs it
    takes_priors: ClassVar[bool] = False  # then it samples a survey's surest candidates

    @classmethod
    def create(cls, settings: Any, model: Any) -> "Method":
        return cls(settings, model)

    @abstractmethod
    def locate(
        self, sky: Sky, count_prior: Counts, rng: np.random.Generator, summarise: bool = False
    ) -> Answer:
        """A given count is a prior with one entry. `summarise` asks for the answer's `summary`."""

    def usual_counts(self) -> Counts:
        """The counts to choose among if the config names none, with their relative odds."""
        return {1: 1.0, 2: 1.0, 3: 1.0}

    @property
    def length_scale(self) -> float:
        """About the size of the halos that it looks for, if that is fixed in the sky's unit."""
        return 0.0

    def check(self, count_prior: Counts) -> None:  # noqa: B027
        """Raise InputError, before any work, if these settings cannot serve these counts."""

    def for_catalogues(self) -> Self:
        """This method as it should treat a real catalogue, whose scales nothing has trained on."""
        raise InputError("this model is the competition's; use -c cluster")

    def with_prior(self, prior: Physical) -> Self:
        """This method, with that prior on masses. Called only if it `takes_priors`."""
        raise NotImplementedError

    @property
    def is_trainable(self) -> bool:
        return False

    def train(
        self, labelled: Labelled, count_prior: Counts, rng: np.random.Generator, each: Each
    ) -> Training:
        """Learn a model, starting from this one. Called only if `is_trainable`."""
        raise NotImplementedError

    def log_likelihood(self, sky: Sky, truth: Truth, rng: np.random.Generator) -> float | None:
        """ln p(galaxies | true positions), if the model gives galaxies a probability."""
        return None

    @property
    def compiled(self) -> list[str]:
        """The modules whose compiled functions `locate` needs, the slowest to compile first."""
        return ["darkworlds_cli.lensing.maps"]

    @property
    def compiled_for_training(self) -> list[str]:
        return []
