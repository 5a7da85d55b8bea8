"""What a Bayesian config sets, beside the model."""

from typing import Annotated, Literal

from msgspec import Meta

from darkworlds_cli.lensing.distributions import Positive, Settings

Steps = Annotated[int, Meta(ge=1, le=100_000)]


class Sampler(Settings, frozen=True):
    """A step is one of emcee's, in which every walker tries each move `sweeps` times."""

    ensembles: Annotated[int, Meta(ge=2, le=32)] = 4
    walkers: Annotated[int, Meta(ge=3, le=64)] = 3
    sweeps: Annotated[int, Meta(ge=1, le=1000)] = 3
    warmup_stages: Annotated[int, Meta(ge=1, le=20)] = 2
    warmup_sweeps: Steps = 12
    steps: Annotated[int, Meta(ge=8, le=100_000)] = 20
    max_steps: Steps = 320
    min_ess: Positive = 100
    max_rhat: Annotated[float, Meta(gt=1)] = 1.05
    kept_draws: Annotated[int, Meta(ge=100, le=100_000)] = 600
    evidence: bool = False

    def __post_init__(self) -> None:
        if self.max_steps < self.steps:
            raise ValueError("max_steps must be at least steps")


class Trainer(Settings, frozen=True):
    """`fit` names the model's values to learn, such as `shapes.sigma`."""

    scheme: Literal["population", "stage-one"] = "population"
    fit: tuple[str, ...] = ()
    mass_ratios: bool = False
    steps: Annotated[int, Meta(ge=20, le=1_000_000)] = 800
