"""The configs and models that come with the package."""

from pathlib import Path

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.files import CONFIGS

PRESETS = CONFIGS
MODELS = PRESETS / "models"


def shipped(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.yaml"))


def locate_file(name: str | Path, folder: Path, what: str) -> Path:
    """A user's file, or a shipped one by name."""
    if str(name) in shipped(folder):
        return folder / f"{name}.yaml"
    if not Path(name).exists():
        raise InputError(
            f"no {what} {name}: there is no file {Path(name).absolute()}. Give a path from the "
            f"folder in which the command runs, or one of {', '.join(shipped(folder))}"
        )
    return Path(name)
