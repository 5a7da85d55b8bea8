"""Bayesian inference: one sampler, whose settings and model make each preset."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from darkworlds_cli.answer import Answer, Counts
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.sections import Positive, Settings
from darkworlds_cli.lensing import likelihoods
from darkworlds_cli.lensing.population import Physical, Population
from darkworlds_cli.lensing.profiles import module_of
from darkworlds_cli.methods.interface import Each, Method, MethodSettings, Training
from darkworlds_cli.sky import Labelled, Sky, Truth

Effort = Literal["quick", "standard", "thorough"]
Steps = Annotated[int, Meta(ge=1, le=100_000)]


class SamplerSettings(Settings, frozen=True):
    ensembles: Annotated[int, Meta(ge=2, le=32)]
    walkers: Annotated[int, Meta(ge=1, le=64)]
    search_stages: Annotated[int, Meta(ge=1, le=20)]
    search_sweeps: Steps
    sweeps: Steps
    warmup_stages: Annotated[int, Meta(ge=1, le=20)]
    warmup_steps: Steps
    steps: Annotated[int, Meta(ge=8, le=100_000)]
    max_steps: Annotated[int, Meta(ge=8, le=100_000)]
    min_ess: Positive
    max_rhat: Annotated[float, Meta(gt=1)]
    counting_factor: Annotated[int, Meta(ge=1, le=100)]
    kept_draws: Annotated[int, Meta(ge=100, le=100_000)]
    evidence: bool
    moves: Literal["compiled", "stretch", "de"] = "compiled"
    target_factor: Annotated[int, Meta(ge=1, le=100)] = 5

    def longer(self, factor: int) -> "SamplerSettings":
        return replace(
            self,
            steps=factor * self.steps,
            max_steps=max(self.max_steps, factor * self.steps),
            min_ess=factor * self.min_ess,
        )

    def at(self, effort: Effort) -> "SamplerSettings":
        if self.steps > self.max_steps:
            return replace(self, steps=self.max_steps).at(effort)
        if effort == "quick":
            steps = max(8, self.steps // 2)
            return replace(
                self,
                warmup_stages=max(1, self.warmup_stages - 1),
                sweeps=max(1, self.sweeps // 2),
                steps=steps,
                max_steps=steps,
            )
        if effort == "thorough":
            return replace(
                self,
                search_sweeps=4 * self.search_sweeps,
                sweeps=3 * self.sweeps,
                warmup_steps=3 * self.warmup_steps,
                steps=3 * self.steps,
                max_steps=6 * self.max_steps,
                min_ess=4 * self.min_ess,
                max_rhat=1 + (self.max_rhat - 1) / 4,
            )
        return self


class TrainingSettings(Settings, frozen=True):
    scheme: Literal["population", "stage-one", "none"]
    start: str
    fit: tuple[str, ...]
    mass_ratios: bool
    steps: Annotated[int, Meta(ge=30, le=1_000_000)]
    chains: Annotated[int, Meta(ge=2, le=64)] = 2


class BayesianSettings(MethodSettings, frozen=True):
    """The `bayesian` section of a config. configs/bayesian.yaml explains each key."""

    model: str
    effort: Effort
    sampler: SamplerSettings
    training: TrainingSettings

    @property
    def starting_model(self) -> str:
        return self.training.start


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

    def usual_counts(self) -> Counts:
        counts, blank = super().usual_counts(), self.model.blank
        return {0: sum(counts.values()) * blank / (1 - blank)} | counts if blank else counts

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

    @property
    def compiled(self) -> list[str]:
        sampler = [f"{__name__}.sampling.{name}" for name in ("proposals", "moves")]
        return [*sampler, *self._shared, "darkworlds_cli.geometry.medians", *super().compiled]

    @property
    def compiled_for_training(self) -> list[str]:
        return [f"{__name__}.training.labelled", f"{likelihoods.__name__}.dispatch", *self._shared]

    @property
    def _shared(self) -> list[str]:
        return [
            f"{likelihoods.__name__}.{self.model.shapes.likelihood}",
            f"{__name__}.diagnostics",
            *map(module_of, self.model.profiles),
            "darkworlds_cli.lensing.prior",
            "darkworlds_cli.lensing.lens_field",
        ]


METHOD = Bayesian
