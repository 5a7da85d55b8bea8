"""Find the strongest halo, subtract it, and look again."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec.structs import replace

from darkworlds_cli.answer import Answer, Counts
from darkworlds_cli.errors import InputError
from darkworlds_cli.methods.interface import Each, Method, Training
from darkworlds_cli.methods.subtraction.settings import SubtractionModel, SubtractionSettings
from darkworlds_cli.sky import Labelled, Sky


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

    def usual_counts(self, sky: Sky | None = None) -> Counts:
        if self.settings.counting == "significance" or self.settings.scale == "spacing":
            return dict.fromkeys(range(self.settings.rounds + 1), 1.0)
        return super().usual_counts(sky)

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

    def warm_up(self) -> None:
        for method in (self, self.for_catalogues()):
            Method.warm_up(method)

    @property
    def is_trainable(self) -> bool:
        return self.settings.scale == "pixels"

    def train(
        self, labelled: Labelled, count_prior: Counts, rng: np.random.Generator, each: Each
    ) -> Training:
        from darkworlds_cli.methods.subtraction.training import train

        return train(labelled, self.model, count_prior, self.settings)


METHOD = Subtraction
