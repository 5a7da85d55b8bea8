"""Bytes in and out: within limits, and whole or not at all."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from darkworlds_cli.errors import InputError

MAX_FILE_BYTES = 256 * 2**20
_PARTIAL = re.compile(r"\.darkworlds-\d+\.part")


def read_limited(
    stream: IO[bytes] | gzip.GzipFile, name: str, limit: int = MAX_FILE_BYTES
) -> bytes:
    data = stream.read(2**17)  # asking for the whole limit would allocate it for every small file
    if len(data) == 2**17:
        data += stream.read(limit + 1 - len(data))
    check_size(len(data), name, limit)
    return data


def check_size(size: int, name: str, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise InputError(
            f"{name} is over the limit of {limit // 2**20} MB; cut it down or split it"
        )


def read_file(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as stream:
            check_size(os.fstat(stream.fileno()).st_size, str(path), limit)
            return read_limited(stream, str(path), limit)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error


def unpacked(data: bytes, name: str, limit: int = MAX_FILE_BYTES) -> bytes:
    if not name.lower().endswith(".gz"):
        return data
    try:
        return read_limited(gzip.GzipFile(fileobj=io.BytesIO(data)), f"{name}, unpacked,", limit)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is not a whole gzip file ({error}); pack it again") from error


def text_of(data: bytes, name: str) -> str:
    text = data.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(
            f"{name} is not UTF-8 text (it may be UTF-16, or a workbook); "
            'save it as UTF-8, which a spreadsheet calls "CSV UTF-8"'
        )
    return text


def write_file(path: Path, content: bytes | str | Iterable[str]) -> None:
    """Write beside the target, then rename, so that a reader never sees half a file."""
    if path.is_symlink() and path.is_file():
        path = path.resolve()  # replace what the link points to, not the link
    partial = path.parent / f".darkworlds-{os.getpid()}.part"
    pieces = [content] if isinstance(content, bytes | str) else content
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout: nothing to replace
            partial = path
        elif not path.parent.is_dir():
            path.parent.mkdir(parents=True)
        with partial.open("wb") as stream:
            stream.writelines(
                p.encode(errors="replace") if isinstance(p, str) else p for p in pieces
            )
        if partial != path:
            partial.replace(path)
    except BaseException as error:
        if partial != path and partial.exists():
            partial.unlink()
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def remove_partial_files(folder: Path) -> None:
    """Clear up after a writer that was killed. Only for a folder whose lock we hold."""
    for path in folder.glob(".darkworlds-*.part"):
        if _PARTIAL.fullmatch(path.name):
            path.unlink()
