"""Bytes in and out: within limits, and whole or not at all."""

import bz2
import contextlib
import gzip
import hashlib
import importlib.util
import io
import json
import lzma
import os
import re
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from darkworlds_cli.errors import OUT_OF_ROOM, InputError

MAX_FILE_BYTES = 8 * 2**30
MAX_STREAM_BYTES = 2**30  # of what must be read to learn its size: a pipe, or a packed file
INSTALL_ADVICE = 'in the checkout, run pip install ".[astro]"'
_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside the package; a checkout has them beside it.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
_PACKINGS: dict[str, tuple[str, Callable[..., Any]]] = {
    "gz": ("gzip", gzip.open),
    "xz": ("xz", lzma.open),
    "bz2": ("bzip2", bz2.open),
}
_PARTIAL = re.compile(r"\.darkworlds-\d+\.part")


def read_limited(stream: IO[bytes], name: str, limit: int = MAX_STREAM_BYTES) -> bytes:
    data = io.BytesIO()
    while block := stream.read(2**17):  # asking for the whole limit would allocate all of it
        data.write(block)
        check_size(data.tell(), name, limit)
    return data.getvalue()


def check_size(size: int, name: str, limit: int = MAX_STREAM_BYTES) -> None:
    if size > limit:
        most = f"{limit // 2**30} GB" if limit >= 2**30 else f"{limit // 2**20} MB"
        raise InputError(f"{name} is over the limit of {most}; cut it down or split it")


def read_file(path: Path, limit: int = MAX_STREAM_BYTES) -> bytes:
    if is_partitioned(path):
        return _joined_partitions(path, limit)
    try:
        with path.open("rb") as stream:
            check_size(size := os.fstat(stream.fileno()).st_size, str(path), limit)
            if size:
                return stream.read()
            return read_limited(stream, str(path), min(limit, MAX_STREAM_BYTES))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error


def is_partitioned(path: Path) -> bool:
    """Whether it is a folder that holds one Parquet table, such as a.parquet/ or a/tract=9813/."""
    pattern = "**/*.parquet" if path.suffix == ".parquet" else "*=*/**/*.parquet"
    return os.path.isdir(path) and any(path.glob(pattern))  # noqa: PTH112, which never raises


def _joined_partitions(folder: Path, limit: int) -> bytes:
    """As one Parquet file, in which the folders' names have become columns."""
    if not importlib.util.find_spec("pyarrow"):
        raise InputError(f"{folder} is in Parquet format, which needs pyarrow; {INSTALL_ADVICE}")
    from pyarrow import ArrowException, parquet

    try:
        dataset = parquet.ParquetDataset(folder)
        check_size(sum(Path(file).stat().st_size for file in dataset.files), str(folder), limit)
        parquet.write_table(dataset.read(), data := io.BytesIO())
    except (ArrowException, OSError) as error:
        raise InputError(f"{folder} is not one Parquet table ({error}); write it again") from error
    return data.getvalue()


def unpacked(data: bytes, name: str, limit: int = MAX_STREAM_BYTES) -> bytes:
    if (suffix := name.lower().rpartition(".")[2]) not in _PACKINGS:
        return data
    kind, opened = _PACKINGS[suffix]
    try:
        return read_limited(opened(io.BytesIO(data)), f"{name}, unpacked,", limit)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{name} is not a whole {kind} file ({error}); pack it again") from error


def text_of(data: bytes, name: str) -> str:
    text = data.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(
            f"{name} is not UTF-8 text (it may be UTF-16, a workbook or an archive); "
            'unpack it, or save it as UTF-8, which a spreadsheet calls "CSV UTF-8"'
        )
    return text


def write_file(path: Path, content: bytes | str) -> None:
    """Write beside the target, then rename, so that a reader never sees half a file.

    A symbolic link is replaced, and what it points to is left alone.
    """
    partial = path.parent / f".darkworlds-{os.getpid()}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(as_bytes(content))
        partial.replace(path)
    except BaseException as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def as_bytes(content: bytes | str) -> bytes:
    return content.encode(errors="replace") if isinstance(content, str) else content


def contents_of(path: Path, most: int = MAX_FILE_BYTES) -> bytes:
    """The start of a file that darkworlds may have written. Empty if there is no such file."""
    if not path.is_file():
        return b""
    with path.open("rb") as stream:
        return stream.read(min(most, path.stat().st_size))


def digest(*parts: Any) -> str:
    """A short hash of bytes, and of anything that JSON can hold."""
    hashed = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        hashed.update(data)
    return hashed.hexdigest()[:24]


def update_file(path: Path, content: bytes | str) -> None:
    """Write the file unless it holds just this already."""
    if contents_of(path) != as_bytes(content):
        write_file(path, content)


def check_writable(path: Path) -> None:
    """Refuse, before any work, a folder in which files could not be made."""
    existing = next(
        folder for folder in (path, *path.absolute().parents) if os.path.lexists(folder)
    )
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        if error.errno in OUT_OF_ROOM:
            raise
        raise InputError(
            f"cannot write in {existing}: {error.strerror}; "
            "check its permissions, or give another -o"
        ) from error


def remove_partial_files(folder: Path) -> None:
    """Clear up after a writer that was killed. Only for a folder whose lock we hold."""
    for path in folder.glob(".darkworlds-*.part"):
        if _PARTIAL.fullmatch(path.name):
            path.unlink(missing_ok=True)


def remove_if_empty(*folders: Path) -> None:
    for folder in folders:
        with contextlib.suppress(OSError):
            folder.rmdir()
