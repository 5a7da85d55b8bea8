"""Find the files in folders and zips."""

import functools
import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.files import check_size, read_file, read_limited

MAX_ZIP_BYTES = 16 * 2**30
RUN_MARKER = "run.yaml"

_TABLE = re.compile(r"(.+)\.(csv|tsv|txt|dat|cat|fits?)(\.gz)?", re.IGNORECASE | re.DOTALL)
_NOT_SKIES = re.compile(r"readme.*|licen[cs]e.*|.*benchmark|(sample_?)?submission", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Source:
    """A file, on disk or in a zip."""

    name: str
    read: Callable[[], bytes]

    @classmethod
    def of(cls, path: Path | str) -> "Source":
        return cls(str(path), functools.partial(_read_path, str(path)))


def _read_path(path: str) -> bytes:
    return read_file(Path(path))


def stem(name: str) -> str:
    name = name.replace(os.sep, "/").rpartition("/")[2]
    return (match[1] if (match := _TABLE.fullmatch(name)) else name).strip()


def natural_order(name: str) -> list[str]:
    """Sky2 before Sky10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(24), name.casefold()), name]


def walk(paths: Iterable[Path]) -> Iterator[Source]:
    """Files that are named, and every table in the folders and zips that are."""
    for path in paths:
        if path.is_dir():
            yield from _walk_folder(path)
        elif not path.exists():
            raise InputError(f"{path} does not exist; check the path")
        elif path.suffix.lower() == ".zip":
            yield from _walk_zip(str(path), path)
        else:
            yield Source.of(path)


def _is_clutter(part: str) -> bool:
    return part.startswith((".", "~$")) or part == "__MACOSX"


def _is_wanted(name: str) -> bool:
    return bool(_TABLE.fullmatch(name)) and not _NOT_SKIES.fullmatch(stem(name))


def _walk_folder(root: Path) -> Iterator[Source]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}; check its permissions")

    seen = set()
    for folder, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        if RUN_MARKER in names or (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not _is_clutter(name))
        for name in sorted(name for name in names if not _is_clutter(name)):
            path = f"{folder}{os.sep}{name}"
            if _is_wanted(name):
                yield Source.of(path)
            elif name.lower().endswith(".zip") and name[:-4] not in folders:
                yield from _walk_zip(path, Path(path))


def _walk_zip(name: str, file: Path | io.BytesIO) -> Iterator[Source]:
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, OSError) as error:
        raise InputError(f"cannot open {name} as a zip ({error}); pack it again") from error
    check_size(
        sum(member.file_size for member in archive.infolist()), f"{name}, unpacked,", MAX_ZIP_BYTES
    )
    for member in archive.infolist():
        path = PurePosixPath(member.filename.replace("\\", "/"))
        if member.is_dir() or any(map(_is_clutter, path.parts)):
            continue
        source = Source(f"{name}/{path}", functools.partial(_read_member, archive, member, name))
        if _is_wanted(path.name):
            yield source
        elif path.suffix.lower() == ".zip" and isinstance(file, Path):  # Kaggle nests them once
            yield from _walk_zip(source.name, io.BytesIO(source.read()))


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> bytes:
    name = f"{name}/{member.filename}"
    check_size(member.file_size, name)
    try:
        with archive.open(member) as stream:
            return read_limited(stream, name)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError) as error:
        raise InputError(f"cannot unpack {name} ({error}); pack it again") from error
