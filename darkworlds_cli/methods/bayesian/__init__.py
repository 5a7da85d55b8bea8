"""Bayesian inference: one sampler, whose settings and model make each preset."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec.structs import replace

from darkworlds_cli.answer import Answer, Counts
from darkworlds_cli.errors import InputError
from darkworlds_cli.lensing.population import Physical, Population
from darkworlds_cli.methods.bayesian.settings import BayesianSettings
from darkworlds_cli.methods.interface import Each, Method, Training
from darkworlds_cli.sky import Labelled, Sky, Truth


@dataclass(frozen=True)
class Bayesian(Method):
    settings: BayesianSettings
    model: Population

    settings_type = BayesianSettings
    model_type = Population
    takes_priors = True

    def locate(
        self, sky: Sky, count_prior: Counts, rng: np.random.Generator, summarise: bool = False
    ) -> Answer:
        from darkworlds_cli.methods.bayesian.locate import locate

        sampler = self.settings.sampler.at(self.settings.effort)
        return locate(sky, count_prior, self.model, sampler, rng, summarise)

    def usual_counts(self, sky: Sky | None = None) -> Counts:
        """The noisier a sky, the more a weak halo looks like none. Blank skies are then made
        rarer, or that doubt would be cast on every noisy sky that does have a halo.
        """
        counts, blank = super().usual_counts(sky), self.model.blank
        if not blank:
            return counts
        if sky is not None:
            blank *= min(1, self.model.shapes.sigma / sky.noise_level) ** 3
        return {0: sum(counts.values()) * blank / (1 - blank)} | counts

    @property
    def length_scale(self) -> float:
        if self.model.shapes.is_fitted_to_each_sky:
            return 0.0
        mass = float(np.median(self.model.main.mass.table()))
        return max(f.strength * mass**f.strength_power for f in self.model.families.values())

    def check(self, count_prior: Counts) -> None:
        if len(count_prior) > 1 and (moves := self.settings.sampler.moves) != "compiled":
            raise InputError(
                f"emcee's {moves} move cannot infer the count; give --counts or --halos N, "
                "or set bayesian.sampler.moves to compiled"
            )

    def for_catalogues(self) -> Self:
        return self if self.model.shapes.is_fitted_to_each_sky else super().for_catalogues()

    def with_prior(self, prior: Physical) -> Self:
        return type(self)(self.settings, replace(self.model, physical=prior))

    @property
    def is_trainable(self) -> bool:
        return self.settings.training.scheme != "none"

    def train(
        self, labelled: Labelled, count_prior: Counts, rng: np.random.Generator, each: Each
    ) -> Training:
        settings = self.settings.training
        if settings.scheme == "stage-one":
            from darkworlds_cli.methods.bayesian.training import stage_one

            return stage_one.train(labelled, settings, rng)
        from darkworlds_cli.methods.bayesian.training import population

        return population.train(labelled, self.model, settings, rng, each)

    def log_likelihood(self, sky: Sky, truth: Truth, rng: np.random.Generator) -> float:
        from darkworlds_cli.methods.bayesian.evidence import labelled_log_likelihood

        return labelled_log_likelihood(sky, truth, self.model, rng)


METHOD = Bayesian
