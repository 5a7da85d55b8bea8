"""A command's single output file. It may replace only an earlier output of the same kind."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.files import as_bytes, check_writable, contents_of, write_file
from darkworlds_cli.runs.folder import RunFolder
from darkworlds_cli.runs.state import RunState

_STANDARD_OUTPUT = 1


class Output:
    """Make it before the work starts, since it refuses a bad destination."""

    def __init__(
        self,
        path: Path,
        kind: str,
        is_earlier_output: Callable[[bytes], bool],
        inputs: Iterable[Path | str | None] = (),
    ) -> None:
        self.path, self._descriptor = path, _open_descriptor(path)
        if path.is_dir():
            raise InputError(f"{path} is a folder; give -o a file's name")
        if path.is_file() and any(Path(p).exists() and path.samefile(p) for p in inputs if p):
            raise InputError(f"{path} is one of this command's inputs; give another -o")
        self._is_stream = self._descriptor is not None or (path.exists() and not path.is_file())
        if self._is_stream:
            return
        self._target = Path(os.path.realpath(path))  # a link stays a link
        if _belongs_to_a_run(self._target, kind):
            raise InputError(f"{path} is one of a run folder's own files; give another -o")
        if (earlier := contents_of(self._target)) and not is_earlier_output(earlier):
            raise InputError(
                f"{path} exists, and is not a {kind} that darkworlds wrote; "
                "give another -o, or remove it"
            )
        if earlier and not os.access(self._target, os.W_OK):
            raise InputError(f"{path} is read-only; give another -o")
        check_writable(self._target.parent)

    @property
    def is_standard_output(self) -> bool:
        """Then messages must go elsewhere."""
        return self._descriptor == _STANDARD_OUTPUT

    def write(self, content: bytes | str) -> None:
        if not self._is_stream:
            write_file(self._target, content)
            return
        # Opened again by name, a file that the shell has open would lose its place or its contents.
        target = self.path if self._descriptor is None else os.dup(self._descriptor)
        with open(target, "wb") as stream:  # noqa: PTH123
            stream.write(as_bytes(content))


def _open_descriptor(path: Path) -> int | None:
    """The number of the open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    for _ in range(40):  # links
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    raise InputError(f"{path} is a loop of links; give another -o")


def _belongs_to_a_run(path: Path, kind: str) -> bool:
    """Even if it is not there now: the next run would replace it."""
    runs = map(RunFolder, path.parents[:2])
    return any(run.owns(path) and run.exists for run in runs) or RunState.reserves(path, kind)


def refuse_inputs_in(folder: Path, *inputs: Path | None) -> None:
    """Refuse a run folder that would write over one of the command's inputs."""
    run = RunFolder(folder.resolve())
    for path in filter(None, inputs):
        if run.path in (real := path.resolve()).parents and run.owns(real):
            raise InputError(f"{path} is an input, and {folder} would replace it; give another -o")
