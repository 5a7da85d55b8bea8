"""Find the strongest halo, subtract it, and look again."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from darkworlds_cli.answer import Answer, Counts
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.sections import Positive, Settings
from darkworlds_cli.methods.interface import Each, Method, MethodSettings, Training
from darkworlds_cli.sky import Labelled, Sky


class SubtractionTraining(Settings, frozen=True):
    start: str
    fit: tuple[Literal["fraction", "faint_strength", "thresholds", "neighbours"], ...]


class SubtractionSettings(MethodSettings, frozen=True):
    """configs/subtraction.yaml explains each key."""

    model: str
    rounds: Annotated[int, Meta(ge=2, le=20)]
    cells: Annotated[int, Meta(ge=4, le=400)]
    filter: Literal["plain", "weighted"]
    main_cores: Annotated[tuple[Positive, ...], Meta(min_length=1, max_length=20)]
    faint_core: Positive
    refine: bool
    refit: bool
    hedge: bool
    edge: Annotated[float, Meta(ge=0, le=0.25)]
    counting: Literal["ratio", "neighbours", "significance"]
    count_prior: bool
    training: SubtractionTraining
    scale: Literal["pixels", "spacing"] = "pixels"
    reserves: bool = False

    @property
    def starting_model(self) -> str:
        return self.training.start


class Example(Settings, frozen=True, array_like=True):
    """A training sky's true count, and its ratios of consecutive strengths."""

    count: Annotated[int, Meta(ge=0)]
    ratios: tuple[float, ...]


class SubtractionModel(Settings, frozen=True):
    """`thresholds` say how near 1 each ratio must be; the last serves for all later ratios."""

    fraction: Annotated[float, Meta(gt=0, le=2)]
    faint_strength: Positive
    thresholds: Annotated[tuple[Annotated[float, Meta(ge=0)], ...], Meta(min_length=1)]
    neighbours: Annotated[int, Meta(ge=1)]
    examples: tuple[Example, ...] = ()


@dataclass(frozen=True)
class Subtraction(Method):
    settings: SubtractionSettings
    model: SubtractionModel

    settings_type = SubtractionSettings
    model_type = SubtractionModel
    command = "subtract"

    def locate(
        self, sky: Sky, count_prior: Counts, rng: np.random.Generator, summarise: bool = False
    ) -> Answer:
        from darkworlds_cli.methods.subtraction.locate import locate

        return locate(sky, count_prior, self.model, self.settings)

    def usual_counts(self) -> Counts:
        if self.settings.counting == "significance" or self.settings.scale == "spacing":
            return dict.fromkeys(range(self.settings.rounds + 1), 1.0)
        return super().usual_counts()

    @property
    def length_scale(self) -> float:
        has_cores = self.settings.scale == "pixels" and self.settings.filter == "weighted"
        return self.settings.main_cores[0] if has_cores else 0.0

    def check(self, count_prior: Counts) -> None:
        least, rounds = min(count_prior), self.settings.rounds
        if least > rounds:
            raise InputError(f"{least} halos need more than subtraction.rounds: {rounds}")

    def for_catalogues(self) -> Self:
        """Pixels, ratios and strengths learnt from the competition say nothing about it."""
        return type(self)(replace(self.settings, scale="spacing"), self.model)

    @property
    def is_trainable(self) -> bool:
        return self.settings.scale == "pixels"

    def train(
        self, labelled: Labelled, count_prior: Counts, rng: np.random.Generator, each: Each
    ) -> Training:
        from darkworlds_cli.methods.subtraction.training import train

        return train(labelled, self.model, count_prior, self.settings)


METHOD = Subtraction
