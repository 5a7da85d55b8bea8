"""Model files: the values that `train` learns and `infer` or `subtract` use."""

from pathlib import Path
from typing import Any

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.files import write_file
from darkworlds_cli.formats.yaml_files import convert, read_yaml, yaml_text
from darkworlds_cli.methods import METHODS
from darkworlds_cli.methods.interface import Training
from darkworlds_cli.presets import MODELS, locate_file
from darkworlds_cli.sky import Row

FORMAT = 1


def load_model(name: str | Path | None, method: str) -> Any:
    """With no name, the defaults of the method's type of model."""
    if name is None:
        return model_from({}, method, f"the config's {method}.model")
    path = locate_file(name, MODELS, "model")
    content = read_yaml(path, trusted=path.parent == MODELS)
    if "values" not in content:
        raise InputError(f"{path} is not a model file; give one that `darkworlds train` wrote")
    check_format(content, FORMAT, path)
    if content.get("method") != method:
        raise InputError(
            f"{path} is a {content.get('method')} model, but the config's method is {method}; "
            "give the config that it was trained with"
        )
    return model_from(content["values"], method, str(path))


def model_from(values: Any, method: str, name: str) -> Any:
    return convert(values, METHODS[method].model_type, name)


def check_format(content: Row, known: int, path: Path) -> None:
    if content.get("format") != known:
        raise InputError(
            f"{path} has format {content.get('format')}, and this darkworlds reads format {known}; "
            "upgrade darkworlds"
        )


def save_model(path: Path, training: Training, method: str) -> None:
    summary = [
        {
            key: float(f"{value:.4g}") if isinstance(value, float) else value
            for key, value in row.items()
        }
        for row in training.summary
    ]
    content = {"format": FORMAT, "method": method, "values": training.model}
    write_file(path, yaml_text(content | {"training": training.facts, "summary": summary}))
