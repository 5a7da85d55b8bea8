"""The `targets`, `maps` and `survey` sections of a config. configs/bayesian.yaml has each key."""

from typing import Annotated, Literal

from msgspec import Meta

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.sections import Positive, Settings

MAX_MAP_PIXELS = 4096  # along a side

Mpc = Annotated[float, Meta(ge=0, le=100)]


class TargetSettings(Settings, frozen=True):
    rmin: Mpc = 0.0
    rmax: Mpc = 5.0
    centre_error: Annotated[float, Meta(ge=0, le=120)] = 10.0
    wrong_share: Annotated[float, Meta(ge=0, lt=1)] = 0.25
    wrong_offset: Annotated[float, Meta(gt=0, le=2)] = 0.3
    neighbours: Annotated[int, Meta(ge=0, le=4)] = 3
    prior: Literal["broad", "mass-function"] | None = None
    members: bool = True

    def __post_init__(self) -> None:
        if self.rmin >= self.rmax:
            raise ValueError(f"rmin must be below rmax, which is {self.rmax:g}")

    @property
    def sets_radii(self) -> bool:
        return (self.rmin, self.rmax) != (TargetSettings().rmin, TargetSettings().rmax)


class MapSettings(Settings, frozen=True):
    resolution: Annotated[float, Meta(gt=0, le=600)] | None = None
    smoothing: Positive | None = None

    def smoothing_for(self, spacing: float, pixel: float) -> float:
        return self.smoothing or max(3 * spacing, pixel)

    def check_size(self, name: str, side: float) -> None:
        if self.resolution and side / self.resolution > MAX_MAP_PIXELS:
            raise InputError(
                f"{name}: its maps would be over the limit of {MAX_MAP_PIXELS:,} pixels a side; "
                f"raise maps.resolution to {side / MAX_MAP_PIXELS + 0.05:.1f} or more"
            )


class SurveySettings(Settings, frozen=True):
    mode: Literal["auto", "survey", "pointed"] = "auto"
    tile: Annotated[float, Meta(ge=0.5, le=4)] = 2.0  # degrees
    mass: Annotated[float, Meta(ge=2e13, le=2e15)] = 1e14
    radius: Annotated[float, Meta(ge=0.5, le=5)] = 2.0  # arcminutes
    least_probability: Annotated[float, Meta(ge=0.01, le=1)] = 0.1
    sampled_probability: Annotated[float, Meta(ge=0, le=1)] = 0.9
