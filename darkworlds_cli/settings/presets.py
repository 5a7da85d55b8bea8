"""The configs and models that come with the package."""

from pathlib import Path

from darkworlds_cli.errors import InputError

_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside the package; a checkout has them beside it.
PRESETS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
MODELS = PRESETS / "models"


def shipped(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.yaml"))


def locate_file(name: str | Path, folder: Path, what: str) -> Path:
    """A user's file, or a shipped one by name."""
    if str(name) in shipped(folder):
        return folder / f"{name}.yaml"
    if not Path(name).exists():
        raise InputError(
            f"no {what} {name}; give a YAML file, or one of {', '.join(shipped(folder))}"
        )
    return Path(name)
