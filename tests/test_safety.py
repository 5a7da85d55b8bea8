"""A stateful property test: commands, mixed with edits to the inputs and damage to the run folder.

After every command, no foreign file has changed; exit 2 has changed nothing; and exit 0 has left
the same bytes as a fresh run on those inputs.
"""

import functools
import shutil
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from support import darkworlds, snapshot

CONFIG = "method: subtraction\nsubtraction: {cells: 8, training: {fit: [thresholds]}}\n"
JOBS = {
    "run": ("run", "data"),
    "train": ("subtract", "data/Train_Skies"),
    "test": ("subtract", "data/Test_Skies"),
}
OPTIONS = [(), (), (), ("--overwrite",), ("--seed", 2), ("--halos", "auto"), ("--halos", 4)]
FOLDERS = ["out", "out", "out", "other", "data/Test_Skies", "mine", "mine/notes.txt"]
FILES = [
    "new.csv",
    "new.yaml",
    "mine/notes.txt",
    "link",
    "config.yaml",
    "data/Training_halos.csv",
    "data/Train_Skies/Training_Sky1.csv",
    "out/test/halos.csv",
    "out/model.yaml",
    "out/submission.csv",
    "data",
]
pick = st.integers(0, 1000)


@functools.cache
def pristine():
    with tempfile.TemporaryDirectory() as folder:
        darkworlds("simulate", "-o", folder, "--skies", 4, "--test-skies", 3, "--galaxies", 60)
        return {
            f"data/{name}": data for name, data in snapshot(Path(folder)).items() if ".csv" in name
        }


class Commands(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp())
        self.root, self.foreign = self.scratch / "work", {}
        mine = {
            "config.yaml": CONFIG.encode(),
            "mine/notes.txt": b"mine",
            "mine/halos.csv": b"mine",
        }
        for name, data in (pristine() | mine).items():
            self.put(name, data)
        (self.root / "link").symlink_to("data/Test_haloCounts.csv")

    def teardown(self):
        shutil.rmtree(self.scratch)

    def put(self, name, data):
        """As the user. None removes the file."""
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        self.foreign[name] = data
        path.unlink(missing_ok=True) if data is None else path.write_bytes(data)

    def call(self, arguments, output):
        """Run a command, check the first two properties, and return its exit code."""
        before = snapshot(self.root)
        status = darkworlds(*arguments, "-o", self.root / output, status=None).exit_code
        after = snapshot(self.root)
        assert {name: after.get(name) for name in self.foreign} == self.foreign
        assert status in (0, 1, 2)
        assert status != 2 or after == before
        return status

    def fresh(self, arguments):
        """What the command makes of a copy of the user's files, with no history."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            darkworlds(*arguments, "-o", Path(folder, "fresh"))
            made = Path(folder, "fresh")
            return snapshot(made) if made.is_dir() else made.read_bytes()

    @initialize(job=st.sampled_from(["run", "run", "test"]))
    def start(self, job):
        self.last = job, (), "out"
        self.again()

    @rule(
        job=st.sampled_from(list(JOBS)),
        options=st.sampled_from(OPTIONS),
        output=st.sampled_from(FOLDERS),
    )
    def solve(self, job, options, output):
        command, skies = JOBS[job]
        arguments = command, self.root / skies, "-c", self.root / "config.yaml", *options
        if self.call(arguments, output) == 0:
            self.last = job, options, output
            found, expected = snapshot(self.root / output), self.fresh(arguments)
            assert {name: found.get(name) for name in expected} == expected
            ours = ("draws/", "train/", "test/") if job == "run" else ("draws/",)
            assert {name for name in found if name.startswith(ours)} <= set(expected)

    @rule(overwrite=st.booleans())
    def again(self, overwrite=False):
        job, options, output = self.last
        kept = [option for option in options if option != "--overwrite"]
        self.solve(job, (*kept, "--overwrite") if overwrite else kept, output)

    @rule(command=st.sampled_from(["submit", "train"]), output=st.sampled_from(FILES))
    def write_one_file(self, command, output):
        arguments = "submit", self.root / "out"
        if command == "train":
            arguments = "train", self.root / "data/Train_Skies", "-c", self.root / "config.yaml"
            arguments += "--truth", self.root / "data/Training_halos.csv"
        if self.call(arguments, output) == 0:
            assert (self.root / output).read_bytes() == self.fresh(arguments)
            if output.startswith(("data", "link")):  # it took the place of a missing input
                (self.root / output).resolve().unlink()

    @rule(index=pick, edit=st.sampled_from(["shorten", "shorten", "empty", "remove", "copy"]))
    def edit_an_input(self, index, edit):
        name, data = sorted(pristine().items())[index % len(pristine())]
        if edit == "copy":
            self.put("data/Test_Skies/extra.csv", data)
        else:
            shorter = data[: data.rindex(b"\n", 0, -1) + 1]
            self.put(name, {"shorten": shorter, "empty": b"", "remove": None}[edit])
        self.again()

    @rule(data=st.sampled_from([None, b""]))
    def lose_the_test_skies(self, data):
        for name in pristine():
            if "Test_Skies" in name:
                self.put(name, data)
        self.again()

    @rule()
    def restore_the_inputs(self):
        for name, data in (pristine() | {"data/Test_Skies/extra.csv": None}).items():
            self.put(name, data)
        self.again()

    @rule(indices=st.lists(pick, min_size=1, max_size=4), keep=st.sampled_from([0, 0.3, 0.9, None]))
    def damage_the_run(self, indices, keep):
        paths = sorted(path for path in (self.root / "out").rglob("*") if path.is_file())
        for path in {paths[index % len(paths)] for index in indices if paths}:
            data = path.read_bytes()
            path.unlink() if keep is None else path.write_bytes(data[: int(keep * len(data))])
        self.again()


TestCommands = Commands.TestCase
TestCommands.settings = settings(
    max_examples=10, stateful_step_count=12, suppress_health_check=list(HealthCheck)
)
