"""The `bayesian` section of a config. configs/bayesian.yaml explains each key."""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from darkworlds_cli.formats.sections import Positive, Settings
from darkworlds_cli.methods.interface import MethodSettings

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
    model: str
    effort: Effort
    sampler: SamplerSettings
    training: TrainingSettings

    @property
    def starting_model(self) -> str:
        return self.training.start
