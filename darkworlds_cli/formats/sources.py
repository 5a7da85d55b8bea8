"""Find the tables in folders and zips."""

import functools
import hashlib
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.files import (
    MAX_FILE_BYTES,
    check_size,
    is_partitioned,
    read_file,
    read_limited,
)

MAX_ZIP_BYTES, MAX_ZIP_DEPTH = 16 * 2**30, 5

_SUFFIXES = "csv|tsv|txt|dat|cat|fits?|ldac|ecsv|vot|votable|hdf5|hdf|h5|parquet|parq|pq"
_TABLE = re.compile(rf"(.+)\.({_SUFFIXES})(\.gz|\.xz|\.bz2)?", re.IGNORECASE | re.DOTALL)
# What the zip module and its decompressors raise for a damaged or unsupported archive.
ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    RuntimeError,
    EOFError,
    OSError,
    ValueError,
)


@dataclass(frozen=True, slots=True)
class Source:
    """A file, on disk or in a zip."""

    name: str
    read: Callable[[], bytes]
    place: str = ""  # the same for two names of one file, and only for those
    found_in: Path | None = None  # the folder or zip that was searched, unless the user named it
    parts: tuple["Source", ...] = ()  # of a mosaic

    @classmethod
    def of(cls, path: Path | str) -> "Source":
        """A file that is read once, so it may be a pipe."""
        return cls(str(path), functools.partial(read_file, Path(path)), os.path.realpath(path))

    @classmethod
    def on_disk(cls, path: Path | str, found_in: Path | None = None) -> "Source":
        """A file that may be read again, or that nobody may be writing to if it is a pipe."""
        read = functools.partial(_read_regular, str(path))
        return cls(str(path), read, os.path.realpath(path), found_in)

    @classmethod
    def mosaic(cls, name: str, parts: Iterable["Source"]) -> "Source":
        """Many files as one. Reading it gives only their digests, which change when they do."""
        files = tuple(parts)

        def read() -> bytes:
            return b"".join(hashlib.sha256(part.read()).digest() for part in files)

        return cls(name, read, parts=files)

    def suits(self, reader: Callable[["Source"], object]) -> bool:
        """Whether the reader takes it without complaint."""
        try:
            reader(self)
        except InputError:
            return False
        return True


def _read_regular(path: str) -> bytes:
    return read_file(_regular(Path(path)), MAX_FILE_BYTES)


def _regular(path: Path) -> Path:
    if os.path.exists(path) and not (path.is_file() or is_partitioned(path)):  # noqa: PTH110
        raise InputError(
            f"{path} is a pipe or a device, not a file; remove it, or save it as a file"
        )
    return path


def stem(name: str) -> str:
    """A file's name without its folders, or a table's suffixes."""
    name = name.replace(os.sep, "/").rpartition("/")[2]
    return (match[1] if (match := _TABLE.fullmatch(name)) else name).strip()


def natural_order(name: str) -> list[str]:
    """Sky2 before Sky10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(24), name.casefold()), name]


def is_collection(path: Path) -> bool:
    """Whether it is a folder or a zip to search."""
    return not is_partitioned(path) if path.is_dir() else path.suffix.lower() == ".zip"


def walk(paths: Iterable[Path]) -> Iterator[Source]:
    """Files that are named, and every table in the folders and zips that are."""
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist; check the path")
        if not is_collection(path):
            yield Source.on_disk(path)
        else:
            yield from _walk_folder(path) if path.is_dir() else _walk_zip(path, path)


def _is_clutter(part: str) -> bool:
    return part.startswith((".", "~$")) or part == "__MACOSX"


def _walk_folder(root: Path) -> Iterator[Source]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}; check its permissions")

    seen = set()
    for folder, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not _is_clutter(name))
        for name in [name for name in folders if is_partitioned(Path(folder, name))]:
            folders.remove(name)
            yield Source.on_disk(Path(folder, name), root)
        for name in sorted(name for name in names if not _is_clutter(name)):
            path = f"{folder}{os.sep}{name}"
            if _TABLE.fullmatch(name):
                yield Source.on_disk(path, root)
            elif name.lower().endswith(".zip") and name[:-4] in folders:
                _check_unpacked(Path(path), root)
            elif name.lower().endswith(".zip"):
                yield from _walk_zip(Path(path), root)


def _check_unpacked(path: Path, root: Path) -> None:
    """A zip beside a folder of its name is passed over, so the folder must hold its tables."""
    folder = path.with_suffix("")
    unpacked = {stem(file.name) for file in folder.rglob("*")}
    packed = (stem(source.name) for source in _walk_zip(path, root))
    if lacking := [name for name in packed if name not in unpacked]:
        raise InputError(
            f"{path} holds {some(lacking, 3)}, which the folder {folder} beside it lacks; "
            "unpack it again, or move one of the two away"
        )


def _walk_zip(outermost: Path, root: Path) -> Iterator[Source]:
    """A zip and the zips inside it, which share one limit on their unpacked size."""
    size = 0

    def tables(name: str, place: str, file: Path | io.BytesIO, depth: int) -> Iterator[Source]:
        nonlocal size
        if depth > MAX_ZIP_DEPTH:
            raise InputError(f"{name} is over the limit of {MAX_ZIP_DEPTH} zips deep; unpack it")
        try:
            archive = zipfile.ZipFile(file)
        except ZIP_ERRORS as error:
            raise InputError(f"cannot open {name} as a zip ({error}); pack it again") from error
        size += sum(member.file_size for member in archive.infolist())
        check_size(size, f"{outermost}, unpacked,", MAX_ZIP_BYTES)
        for index, member in enumerate(archive.infolist()):
            path = PurePosixPath(member.filename.replace("\\", "/"))
            if member.is_dir() or any(_is_clutter(part) and part != ".." for part in path.parts):
                continue
            read = functools.partial(_read_member, archive, member, name)
            source = Source(f"{name}/{path}", read, f"{place}/{index}", root)
            if _TABLE.fullmatch(path.name):
                yield source
            elif path.suffix.lower() == ".zip":
                yield from tables(source.name, source.place, io.BytesIO(read()), depth + 1)

    return tables(str(outermost), os.path.realpath(outermost), _regular(outermost), 1)


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> bytes:
    name = f"{name}/{member.filename}"
    check_size(member.file_size, name)
    try:
        with archive.open(member) as stream:
            return read_limited(stream, name)
    except ZIP_ERRORS as error:
        raise InputError(f"cannot unpack {name} ({error}); pack it again") from error
