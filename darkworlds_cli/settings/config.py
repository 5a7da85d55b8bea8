"""Configs: a preset or a user's YAML, laid over the defaults, with flags laid over that."""

import contextlib
import functools
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta

from darkworlds_cli.answer import MAX_HALOS
from darkworlds_cli.catalogues.reading.distributions import read_distributions
from darkworlds_cli.catalogues.settings import MapSettings, SurveySettings, TargetSettings
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.galaxy_tables import Reading
from darkworlds_cli.formats.sections import Positive, Settings
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.formats.yaml_files import builtin, convert, plain, read_yaml
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.lensing.likelihoods import ShapeNoise
from darkworlds_cli.lensing.population import Family, Physical, Population, Role
from darkworlds_cli.lensing.profiles import PROFILES
from darkworlds_cli.methods import METHODS
from darkworlds_cli.methods.interface import MethodSettings
from darkworlds_cli.settings.own_code import without_code
from darkworlds_cli.settings.presets import PRESETS, locate_file, shipped
from darkworlds_cli.sky import Row

Count = Annotated[int, Meta(ge=0, le=MAX_HALOS)]
MethodName: Any = Literal[tuple(METHODS)]
_SECTIONS = {"physical": Physical, "main": Role, "faint": Role, "shapes": ShapeNoise}
_SECTIONS |= {f"families.{name}": Family for name in PROFILES}
PRIOR_HOMES = [
    ("m200", "priors.physical.mass"),
    ("c200", "priors.physical.concentration"),
    *((key, f"priors.{key}") for key in Population.__struct_fields__),
    *((key, f"priors.{at}.{key}") for at in _SECTIONS for key in _SECTIONS[at].__struct_fields__),
]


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
    targets: TargetSettings = TargetSettings()
    maps: MapSettings = MapSettings()
    survey: SurveySettings = SurveySettings()
    priors: Row = msgspec.field(default_factory=dict)  # checked once the model is known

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


class Loaded(NamedTuple):
    """A config, and the model that it asks for. A preset, or a copy of one, asks for none: it
    names the shipped result of its own training.
    """

    config: Config
    model: str | None  # which `run` and `evaluate` use without training
    start: str | None  # the same, unless the config says where training starts


def load_config(name: str | Path = "bayesian", flags: Row | None = None) -> Config:
    """`flags` are keyed by dotted paths, such as `input.shape`. None leaves a key as it is."""
    return load_config_and_model(name, flags).config


def load_config_and_model(name: str | Path, flags: Row | None = None) -> Loaded:
    path, flags = locate_file(name, PRESETS, "config"), flags or {}
    inherited, own = _layers(path)
    tree = overlay(inherited, own)
    own_config = convert(_with_distributions(tree), WholeConfig, str(path), PRIOR_HOMES)
    config = with_flags(own_config, flags)
    tree = overlay(tree, {key: flags[key] for key in METHODS.keys() & flags})
    for other in METHODS.keys() - {config.method}:
        if tree[other] != inherited[other]:
            choice = "mine.py:Name" if other == "own" else other
            raise InputError(
                f"{name}: the `{other}` section would have no effect, since the method is "
                f"{config.method}. Add `method: {choice}`, or remove that section"
            )
    before, after = inherited[config.method], tree[config.method]
    usual, training = (section.get("training") or {} for section in (before, after))
    is_preset = training != usual and after["model"] in shipped(PRESETS)
    model = None if is_preset or after["model"] == before["model"] else after["model"]
    return Loaded(config, model, model if training.get("start") == usual.get("start") else None)


def with_flags(config: Config, flags: dict[str, Any]) -> Config:
    tree = plain(config)
    for key, value in without_code(flags).items():
        if value is not None:
            value = msgspec.to_builtins(value, enc_hook=builtin)
            for part in reversed(key.split(".")):
                value = {part: value}
            tree = overlay(tree, value)
            # As an option, unlike in a config, `false` says something: that no flip is needed.
            given = value.get("input") if isinstance(value.get("input"), dict) else {}
            if False in (given.get("flip_e1"), given.get("flip_e2")):
                tree = overlay(tree, {"input": {"layout_signs": False}})
    return convert(_with_distributions(tree), WholeConfig, "options", PRIOR_HOMES)


def _with_distributions(tree: Row) -> Row:
    """A `z_source` that names a file is replaced by what that holds, so that a run records it."""
    cosmology = tree.get("cosmology")
    if not isinstance(cosmology, dict) or not isinstance(name := cosmology.get("z_source"), str):
        return tree
    with contextlib.suppress(ValueError):
        return overlay(tree, {"cosmology": {"z_source": float(name)}})
    found = read_distributions(name, Source.of(name).read())
    return overlay(tree, {"cosmology": {"z_source": found.equally_likely()}})


def _layers(path: Path) -> tuple[Row, Row]:
    """What a config file inherits from the defaults and its `preset`, and its own keys."""
    own = without_code(_read(path))
    parents = [PRESETS / f"{method}.yaml" for method in reversed(METHODS) if method != "own"]
    if (preset := own.pop("preset", None)) is not None:
        parents.append(locate_file(str(preset), PRESETS, f"preset (in {path})"))
    return functools.reduce(overlay, map(_read, parents)), own


def _read(path: Path) -> Row:
    return _read_preset(path) if path.parent == PRESETS else read_yaml(path)


@functools.cache
def _read_preset(path: Path) -> Row:
    return read_yaml(path, trusted=True)


def overlay(base: Any, top: Any, keeps_sections: bool = True) -> Any:
    """A prior of another kind replaces a whole one. With `keeps_sections`, a null removes none."""
    if not isinstance(base, dict) or not isinstance(top, dict):
        return base if top is None and keeps_sections and isinstance(base, dict) else top
    if "kind" in top and top["kind"] != base.get("kind"):
        return top
    return base | {key: overlay(base.get(key), top[key], keeps_sections) for key in top}
