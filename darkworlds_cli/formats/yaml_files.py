"""YAML files, in and out, and errors that say what a key allows."""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect
from ruamel.yaml import YAML, YAMLError, events

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.files import read_file, text_of, unpacked

MAX_BYTES, MAX_DEPTH, MAX_VALUES = 2**20, 20, 100_000

_NULL = "tag:yaml.org,2002:null"

Target = TypeVar("Target")
Homes = Sequence[tuple[str, str]]  # names, each with the dotted key where it belongs


def read_yaml(path: Path, trusted: bool = False) -> dict[str, Any]:
    """`trusted` spares the package's own files the pass that checks limits."""
    data = unpacked(read_file(path, MAX_BYTES), str(path), MAX_BYTES)
    return parse_yaml(data, str(path), trusted)


def parse_yaml(data: bytes, path: str, trusted: bool = False) -> dict[str, Any]:
    text = text_of(data, path)
    yaml = YAML(typ="safe")
    try:
        if not trusted:
            _check_limits(path, yaml.parse(text))
        content = YAML(typ="safe").load(text)
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise InputError(f"{place}: {problem}; write `key: value`, indented with spaces") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `key: value` lines")
    return content


def _check_limits(path: str, stream: Any) -> None:
    depth = 0
    for index, event in enumerate(stream):
        depth += isinstance(event, events.CollectionStartEvent)
        depth -= isinstance(event, events.CollectionEndEvent)
        place = f"{path}, line {event.start_mark.line + 1}"
        if isinstance(event, events.AliasEvent):  # a few of them can expand to gigabytes
            raise InputError(f"{place}: aliases are not allowed; write the value out")
        if depth > MAX_DEPTH or index > MAX_VALUES:
            raise InputError(
                f"{place}: over the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values; "
                "is this the right file?"
            )


def yaml_text(content: Any) -> str:
    yaml, text = YAML(), io.StringIO()  # of its dumpers, this one keeps the keys' order
    yaml.width, yaml.default_flow_style = 100, None
    yaml.representer.add_representer(
        type(None), lambda representer, _: representer.represent_scalar(_NULL, "null")
    )
    yaml.dump(plain(content), text)
    return text.getvalue()


def plain(content: Any) -> Any:
    """As dicts, lists and scalars, the way a file gives it back."""
    return msgspec.json.decode(msgspec.json.encode(content, enc_hook=builtin))


def builtin(value: Any) -> Any:
    """A user's values may be NumPy's. Anything else becomes text, for `convert` to refuse."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def dotted_keys(content: dict[Any, Any]) -> Iterator[str]:
    """The path to each value. A prior that states its kind is one value."""
    for key, value in content.items():
        is_section = isinstance(value, dict) and "kind" not in value
        yield from (f"{key}.{inner}" for inner in dotted_keys(value)) if is_section else [str(key)]


def as_written(key: str) -> str:
    """A dotted key, as a config holds it."""
    return f"`{key.replace('.', ': {')}: ...{'}' * key.count('.')}`"


def convert(content: Any, target: type[Target], name: str, homes: Homes = ()) -> Target:
    """An error that finds one of the `homes`' names in a wrong place points to the right one."""
    try:
        return msgspec.convert(content, target, strict=False)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at ")
        keys = re.findall(r"\.(\w+)|\[", path)
        kind: Any = inspect.type_info(target)
        found = content
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
            kind = _stated(_child(kind, key), found)
        place, strays = ".".join(filter(None, keys)), {}
        if unknown := re.search(r"unknown field `(.*)`", problem):
            known = {kind.tag_field, *(field.name for field in kind.fields)}
            section = found or {unknown[1]: None}  # the path does not lead into a dict's entry
            strays = {key: value for key, value in section.items() if key not in known}
            problem = "unknown keys" if len(strays) > 1 else "unknown key"
            place = ", ".join(f"{place}.{key}".lstrip(".") for key in strays)
        elif "got `object`" in problem:
            strays = {keys[-1]: found}
        if unknown or "missing required" in problem or "`key`" in path:
            problem += f"; allowed: {_allowed_keys(kind)}"
        elif problem.startswith(("Expected", "Invalid")):  # else our own check gave the fix
            problem += f"; allowed: {_allowed_values(kind)}"
        words = {*".".join(dotted_keys(strays)).split(".")}
        shared = {home: len(words & {*home.split(".")}) for word, home in homes if word in words}
        if meant := [as_written(home) for home in shared if shared[home] == max(shared.values())]:
            problem += f". Did you mean {' or '.join(meant)}?"
        raise InputError(": ".join(filter(None, [name, place, problem]))) from error


def _child(kind: Any, key: str) -> Any:
    for option in getattr(kind, "types", [kind]):
        for field in getattr(option, "fields", []):
            if field.name == key:
                return field.type
    return getattr(kind, "item_type", None) or getattr(kind, "value_type", kind)


def _stated(kind: Any, content: Any) -> Any:
    """Of a union of sections, the one that the content is: that of its `kind`, if it has one."""
    tag = content.get("kind") if isinstance(content, dict) else None
    options = (each for each in getattr(kind, "types", []) if isinstance(each, inspect.StructType))
    return next((option for option in options if option.tag in (None, tag)), kind)


def _allowed_keys(kind: Any) -> str:
    if isinstance(kind, inspect.UnionType):
        return " or ".join(filter(None, map(_allowed_keys, kind.types)))
    if isinstance(kind, inspect.StructType):
        keys = ", ".join(field.name for field in kind.fields)
        return f"kind {kind.tag} with {keys}" if kind.tag else keys
    return _allowed_values(kind.key_type) if isinstance(kind, inspect.DictType) else ""


def _allowed_values(kind: Any) -> str:
    if isinstance(kind, inspect.UnionType):
        return " or ".join(map(_allowed_values, kind.types))
    if isinstance(kind, inspect.StructType) and kind.tag:
        return f"kind {kind.tag}"
    if isinstance(kind, inspect.StructType | inspect.DictType):
        return "a section of `key: value` lines"
    if isinstance(kind, inspect.LiteralType):
        return ", ".join(map(str, kind.values))
    if isinstance(kind, inspect.IntType | inspect.FloatType):
        bounds = {">": kind.gt, ">=": kind.ge, "<": kind.lt, "<=": kind.le}
        limits = " and ".join(f"{sign} {v:g}" for sign, v in bounds.items() if v is not None)
        return f"{'a whole' if isinstance(kind, inspect.IntType) else 'a'} number {limits}".strip()
    if isinstance(kind, inspect.CollectionType):
        return f"a list, each item {_allowed_values(kind.item_type)}"
    return {inspect.BoolType: "true or false", inspect.NoneType: "null"}.get(type(kind), "text")
