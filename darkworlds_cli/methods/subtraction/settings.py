"""The `subtraction` section of a config, and the values that training fits."""

from typing import Annotated, Literal

from msgspec import Meta

from darkworlds_cli.formats.sections import Positive, Settings
from darkworlds_cli.methods.interface import MethodSettings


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
