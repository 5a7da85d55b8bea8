"""What a folder's earlier run left, and the changes that must not happen to it unasked."""

from urllib.parse import unquote

from darkworlds_cli.answer import MAX_HALOS
from darkworlds_cli.competition.labels import are_of_different_sets
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.runs import records
from darkworlds_cli.runs.folder import SETTINGS, Plan, RunFolder
from darkworlds_cli.runs.identity import Fingerprints, identity, refuse_changes
from darkworlds_cli.solving.solver import Solver


class EarlierRun:
    """Any of its files may be missing or damaged."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder, self.plan = folder, folder.saved_plan()
        self.solver = folder.saved_solver()
        self._fingerprints = Fingerprints(self.solver) if self.solver else None

    def record(self, sky: str) -> str | None:
        """As JSON, if the whole file is sound."""
        saved = records.read(self.folder.record_path(sky), verify=True)
        return saved and saved[0]

    def was_given_a_count(self, data: bytes, fingerprint: str, now: Fingerprints) -> bool:
        """Whether this fingerprint is of these bytes with a known count."""
        return any(
            fingerprints.of(data, count) == fingerprint
            for fingerprints in filter(None, (now, self._fingerprints))
            for count in range(MAX_HALOS + 1)
        )

    def refuse_other_settings(self, solver: Solver, model_may_differ: bool) -> None:
        if not self.plan and not self.folder.record_paths():
            return
        if self.solver is None and model_may_differ:  # `run` keeps its own note of the settings
            return
        if self.solver is None:
            raise InputError(
                f"{self.folder.path / SETTINGS} is damaged, and no saved sky fits this command. "
                "Give the earlier command, another -o, or --overwrite to start again"
            )
        before, now = identity(self.solver), identity(solver)
        if model_may_differ:
            before["model"] = now["model"]
        refuse_changes(self.folder.path, before, now)

    def refuse_lost_skies(self, plan: Plan, unsolved_too: bool) -> None:
        """Refuse a plan that would drop a saved result or, if `unsolved_too`, any earlier sky."""
        folder = self.folder
        if self.plan:
            lost = [
                earlier.file
                for sky, earlier in self.plan.items()
                if sky not in plan or are_of_different_sets(earlier.file, plan[sky].file)
                if unsolved_too or folder.record_path(sky).exists()
            ]
        else:
            kept = set(map(folder.record_path, plan))
            lost = [unquote(path.stem) for path in folder.record_paths() if path not in kept]
        if lost:
            raise InputError(
                f"{folder.path} holds a run of skies that are not among these: {some(lost, 3)}. "
                "Put them back, give another -o, or --overwrite to start again without them"
            )
