"""A user's own code, which a config names as `mine.py:Name` or `package.module:Name`."""

import functools
import importlib
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.files import digest, read_file


class Code(NamedTuple):
    value: Any
    name: str  # by which any process on this machine can find it
    digest: str  # which changes when it is edited


def load_code(name: str) -> Code:
    """This runs the file. So it is for a name that a config gave, never a run folder or a model."""
    place, _, attribute = name.rpartition(":")
    if not place:
        raise InputError(f"{name} names no code; write FILE.py:NAME or PACKAGE.MODULE:NAME")
    is_file = place.endswith(".py")
    path = Path(place).resolve()
    if str(folder := path.parent) not in sys.path:  # for what it imports from beside itself
        sys.path.append(str(folder))
    try:
        module = _run(path, _digest(path)) if is_file else importlib.import_module(place)
        version = digest(attribute, _digest(Path(module.__file__ or "")))
        return Code(
            getattr(module, attribute), f"{path if is_file else place}:{attribute}", version
        )
    except Exception as error:
        raise InputError(f"cannot load {name}: {described(error)}") from error


def described(error: Exception) -> str:
    """With the line of the user's code that raised it, if it was theirs."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if not re.search("darkworlds_cli|importlib", f.filename)]
    line = f" ({theirs[0].filename}, line {theirs[0].lineno})" if theirs else ""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}{line}"


@functools.cache
def _run(path: Path, version: str) -> ModuleType:
    module = sys.modules[f"{path.stem}_{version}"] = ModuleType(f"{path.stem}_{version}")
    module.__file__ = str(path)
    exec(compile(read_file(path), path, "exec"), vars(module))
    return module


def _digest(path: Path) -> str:
    """Of the file, of the Python files beside it that it names, and so on."""
    files, contents, beside = [path], [], sorted(path.parent.glob("*.py"))
    for file in files:
        contents.append(read_file(file))
        words = re.findall(rb"\w+", contents[-1])
        files += [other for other in beside if other.stem.encode() in words and other not in files]
    return digest(*contents)
