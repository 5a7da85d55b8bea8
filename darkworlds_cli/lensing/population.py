"""What halos and galaxies are like before any are seen: the Bayesian model's values."""

from typing import Annotated, Literal

from msgspec import Meta

from darkworlds_cli.lensing.distributions import Distribution, Fixed, Positive, Settings

Power = Annotated[float, Meta(ge=-3, le=3)]
Chance = Annotated[float, Meta(ge=0, lt=1)]


class Family(Settings, frozen=True):
    """A halo of mass M has strength·M^strength_power, and size·radius·M^radius_power."""

    share: Positive = 1.0
    strength: Positive = 1.0
    strength_power: Power = 1.0
    radius: Positive = 1.0
    radius_power: Power = 0.0


class Role(Settings, frozen=True):
    """The main halo, or a faint one. `ellipticity` is the standard deviation of a and b."""

    mass: Distribution
    size: Distribution = Fixed(1.0)
    ellipticity: Annotated[float, Meta(ge=0, le=0.2)] = 0.0


class Shapes(Settings, frozen=True):
    """How a galaxy's shape follows from the field on it. docs/model.md has the formulas."""

    likelihood: Literal["source", "linear", "measured"]
    sigma: Positive = 1.0
    spread: Annotated[float, Meta(ge=0, le=0.5)] = 0.0
    outliers: Chance = 0.0
    hole_edge: Annotated[float, Meta(ge=0.7, le=2)] = 1.0
    hole_blur: Annotated[float, Meta(gt=0, le=0.6)] = 0.001
    leak: Chance = 0.0
    tails: Annotated[float, Meta(gt=2, le=100)] = 30.0


class Population(Settings, frozen=True):
    """Each sky draws one family for all its halos. Without `faint`, all halos are like `main`."""

    families: Annotated[dict[Literal["isothermal", "nfw", "flat-core"], Family], Meta(min_length=1)]
    main: Role
    shapes: Shapes
    faint: Role | None = None

    @property
    def roles(self) -> tuple[Role, Role]:
        return self.main, self.faint or self.main
