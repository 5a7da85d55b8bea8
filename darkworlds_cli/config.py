"""Configs: a preset or a user's YAML, laid over the defaults, with flags laid over that."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from darkworlds_cli.answer import MAX_HALOS
from darkworlds_cli.formats.galaxy_tables import Reading
from darkworlds_cli.formats.yaml_files import convert, read_yaml
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.methods import METHODS
from darkworlds_cli.methods.interface import MethodSettings
from darkworlds_cli.presets import PRESETS, locate_file
from darkworlds_cli.settings import Positive, Settings

Count = Annotated[int, Meta(ge=0, le=MAX_HALOS)]
MethodName: Any = Literal[tuple(METHODS)]


class Config(Settings, frozen=True):
    """The keys that all methods share. configs/bayesian.yaml explains them."""

    method: MethodName
    seed: Annotated[int, Meta(ge=0, lt=2**63 - 1)]
    jobs: Annotated[int, Meta(ge=1)] | None
    counts: Annotated[tuple[Count, ...], Meta(min_length=1)] | None
    count_odds: Positive
    max_training_skies: Annotated[int, Meta(ge=1, le=3000)]
    input: Reading
    cosmology: Cosmology

    @property
    def section(self) -> MethodSettings:
        """The chosen method's."""
        return getattr(self, self.method)


# A config has every method's section too, so that changing `method` is enough to change the
# method. An old run folder's config lacks the sections of later methods.
WholeConfig: Any = msgspec.defstruct(
    "WholeConfig",
    [(name, method.settings_type, None) for name, method in METHODS.items()],
    bases=(Config,),
    module=__name__,
    frozen=True,
)


def load_config(name: str | Path = "bayesian", flags: dict[str, Any] | None = None) -> Config:
    """`flags` are keyed by dotted paths, such as `input.shape`. None leaves a key as it is."""
    path = locate_file(name, PRESETS, "config")
    layers = [*(PRESETS / f"{method}.yaml" for method in reversed(METHODS)), path]
    contents = {layer: read_yaml(layer, trusted=layer.parent == PRESETS) for layer in set(layers)}
    if (preset := contents[path].pop("preset", None)) is not None:
        layers.insert(-1, locate_file(preset, PRESETS, f"preset (in {path})"))
        contents.setdefault(layers[-2], read_yaml(layers[-2]))
    tree: dict[str, Any] = {}
    for layer in layers:
        tree = _overlay(tree, contents[layer])
    convert(tree, WholeConfig, str(path))
    for key, value in (flags or {}).items():
        if value is not None:
            for part in reversed(key.split(".")):
                value = {part: value}
            tree = _overlay(tree, value)
    return convert(tree, WholeConfig, "options")


def _overlay(base: Any, top: Any) -> Any:
    if not isinstance(base, dict) or not isinstance(top, dict | None):
        return top
    return base | {key: _overlay(base.get(key), value) for key, value in (top or {}).items()}
