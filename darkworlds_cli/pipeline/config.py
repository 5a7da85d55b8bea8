"""Configs: a preset or a user's YAML, laid over the defaults, with flags laid over that."""

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from darkworlds_cli.bayes.settings import Bayesian
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.labels import MAX_HALOS
from darkworlds_cli.formats.skies import Reading
from darkworlds_cli.formats.yaml_files import convert, read_yaml
from darkworlds_cli.lensing.distributions import Positive, Settings
from darkworlds_cli.subtraction.settings import Subtraction

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the presets inside the package; a checkout has them beside it.
PRESETS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"

Method = Literal["bayesian", "subtraction"]
Redshift = Annotated[float, Meta(gt=0, le=20)]


class Cosmology(Settings, frozen=True):
    z_lens: Redshift | None
    z_source: Redshift | None
    hubble: Positive
    matter: Annotated[float, Meta(gt=0, le=1)]

    def __post_init__(self) -> None:
        if (self.z_lens is None) != (self.z_source is None):
            raise ValueError("give both --z-lens and --z-source, or neither")
        if self.z_lens and self.z_source and self.z_source <= self.z_lens:
            raise ValueError("z_source must be above z_lens")


class Config(Settings, frozen=True):
    """Holds both methods' sections, so that changing `method` is enough to change the method."""

    method: Method
    seed: Annotated[int, Meta(ge=0, lt=2**63 - 1)]
    jobs: Annotated[int, Meta(ge=1)] | None
    counts: Annotated[tuple[Annotated[int, Meta(ge=0, le=MAX_HALOS)], ...], Meta(min_length=1)]
    count_odds: Positive
    max_training_skies: Annotated[int, Meta(ge=1, le=3000)]
    input: Reading
    cosmology: Cosmology
    bayesian: Bayesian
    subtraction: Subtraction

    @property
    def section(self) -> Bayesian | Subtraction:
        return self.bayesian if self.method == "bayesian" else self.subtraction

    def count_prior(self, given: int | None = None) -> dict[int, float]:
        odds = {n: self.count_odds**n for n in sorted(self.counts if given is None else [given])}
        return {n: value / sum(odds.values()) for n, value in odds.items()}


def locate_file(name: str | Path, folder: Path, what: str) -> Path:
    """A user's file, or a shipped one by name."""
    shipped = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    if str(name) in shipped:
        return shipped[str(name)]
    if not Path(name).exists():
        raise InputError(f"no {what} {name}; give a YAML file, or one of {', '.join(shipped)}")
    return Path(name)


def load_config(name: str | Path = "bayesian", flags: dict[str, Any] | None = None) -> Config:
    """`flags` are keyed by dotted paths, such as `input.shape`. None leaves a key as it is."""
    path = locate_file(name, PRESETS, "config")
    layers = [PRESETS / "subtraction.yaml", PRESETS / "bayesian.yaml", path]
    contents = {layer: read_yaml(layer, trusted=layer.parent == PRESETS) for layer in set(layers)}
    if (preset := contents[path].pop("preset", None)) is not None:
        layers.insert(2, locate_file(preset, PRESETS, f"preset (in {path})"))
        contents.setdefault(layers[2], read_yaml(layers[2]))
    tree: dict[str, Any] = {}
    for layer in layers:
        tree = _overlay(tree, contents[layer])
    convert(tree, Config, str(path))
    for key, value in (flags or {}).items():
        if value is not None:
            for part in reversed(key.split(".")):
                value = {part: value}
            tree = _overlay(tree, value)
    return convert(tree, Config, "options")


def _overlay(base: Any, top: Any) -> Any:
    if not isinstance(base, dict) or not isinstance(top, dict | None):
        return top
    return base | {key: _overlay(base.get(key), value) for key, value in (top or {}).items()}
