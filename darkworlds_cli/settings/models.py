"""Model files: the values that `train` learns and `infer` or `subtract` use."""

from pathlib import Path
from typing import Any

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.yaml_files import convert, parse_yaml, read_yaml, yaml_text
from darkworlds_cli.methods import METHODS
from darkworlds_cli.methods.interface import Training
from darkworlds_cli.settings.migration import MODEL_FORMAT, current_file
from darkworlds_cli.settings.presets import MODELS, locate_file
from darkworlds_cli.sky import Row

_WRITTEN_KEYS = ["format", "method", "values", "training", "summary"]


def load_model(name: str | Path | None, method: str) -> Any:
    """With no name, the defaults of the method's type of model."""
    if name is None:
        return model_from({}, method, f"the config's {method}.model")
    path = locate_file(name, MODELS, "model")
    return model_in(read_yaml(path, trusted=path.parent == MODELS), method, str(path))


def model_in(content: Row, method: str, name: str) -> Any:
    """From a whole model file's keys."""
    if "values" not in content:
        raise InputError(f"{name} is not a model file; give one that `darkworlds train` wrote")
    content = current_file(content, MODEL_FORMAT, name)
    if content.get("method") != method:
        raise InputError(
            f"{name} is a {content.get('method')} model, but the config's method is {method}; "
            "give the config that it was trained with"
        )
    return model_from(content["values"], method, name)


def model_from(values: Any, method: str, name: str) -> Any:
    return convert(values, METHODS[method].model_type, name)


def model_text(training: Training, method: str) -> str:
    summary = [
        {key: float(f"{v:.4g}") if isinstance(v, float) else v for key, v in row.items()}
        for row in training.summary
    ]
    values = MODEL_FORMAT, method, training.model, training.facts, summary
    return yaml_text(dict(zip(_WRITTEN_KEYS, values, strict=True)))


def is_written_model(data: bytes) -> bool:
    """Whether `model_text` wrote this. A model written by hand has no training or summary."""
    try:
        return data.startswith(b"format: ") and list(parse_yaml(data, "")) == _WRITTEN_KEYS
    except InputError:
        return False
