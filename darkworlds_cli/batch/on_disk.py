"""A run folder as the place where the runner keeps its records."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field

from darkworlds_cli.answer import Solution
from darkworlds_cli.batch.runner import Key, Task
from darkworlds_cli.batch.workers import Work
from darkworlds_cli.runs import records
from darkworlds_cli.runs.folder import Plan, RunFolder
from darkworlds_cli.runs.identity import digest, identity
from darkworlds_cli.solving.solver import Solver


@dataclass
class OnDisk:
    """A `runner.Records`. Only the fields that are not done are given to the runner."""

    folder: RunFolder
    solver: Solver
    plan: Plan = field(default_factory=dict)
    done: dict[str, bytes] = field(default_factory=dict)  # those fields' records, as JSON

    def __post_init__(self) -> None:
        self._settings = digest(identity(self.solver))

    def fingerprint(self, *inputs: object) -> str:
        """It changes with anything that could change a result."""
        return digest(*inputs, self._settings)

    def holds(self, key: Key, task: Callable[[], Task]) -> bool:
        text = self.folder.regions_of(key.field).sound_record(key.region) if key.region else b""
        return bool(text) and records.parse(text).fingerprint == self.fingerprint(*task().inputs)

    def recorded(self, key: Key, task: Task) -> Work:
        inputs = self.fingerprint(*task.inputs) if key.region else self.plan[key.field].fingerprint
        return functools.partial(_recorded, task.work, inputs, self.solver)

    def save(self, key: Key, record: records.Encoded) -> None:
        if key.region:
            self.folder.regions_of(key.field).save(key.region, record)
        else:
            self.folder.save(key.field, record)
            self.done[key.field] = record.text

    def load(self, key: Key) -> Solution:
        return self.folder.regions_of(key.field).solution(key.region)


def _recorded(work: Callable[[], Solution], fingerprint: str, solver: Solver) -> records.Encoded:
    return records.encode(work(), fingerprint, solver.config.maps)
