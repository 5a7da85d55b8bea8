"""The `survey` section of a config. configs/bayesian.yaml explains each key."""

from typing import Annotated, Literal

from msgspec import Meta

from darkworlds_cli.settings import Settings


class SurveySettings(Settings, frozen=True):
    mode: Literal["auto", "survey", "pointed"] = "auto"
    tile: Annotated[float, Meta(ge=0.5, le=4)] = 2.0  # degrees
    mass: Annotated[float, Meta(ge=2e13, le=2e15)] = 1e14
    radius: Annotated[float, Meta(ge=0.5, le=5)] = 2.0  # arcminutes
    least_probability: Annotated[float, Meta(ge=0.01, le=1)] = 0.1
    sampled_probability: Annotated[float, Meta(ge=0, le=1)] = 0.9
