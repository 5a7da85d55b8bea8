"""What a method finds in one sky."""

import dataclasses
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from darkworlds_cli.lenses import Lenses, X, Y
from darkworlds_cli.sky import Array, Row, Sky

MAX_HALOS = 5
HALO_COLUMNS = ("x", "y", "strength", "r68", "r95")

Counts = dict[int, float]  # the probability of each allowed number of halos


@dataclass(frozen=True)
class Halo:
    """Lengths are in the sky's unit. `r68` and `r95` enclose that share of the posterior."""

    x: float
    y: float
    strength: float
    r68: float | None = None
    r95: float | None = None
    measurements: dict[str, float] = dataclasses.field(default_factory=dict)  # such as ra or m200

    @property
    def position(self) -> complex:
        return complex(self.x, self.y)

    @property
    def row(self) -> Row:
        """As in halos.csv."""
        return {name: getattr(self, name) for name in HALO_COLUMNS} | self.measurements

    @classmethod
    def from_row(cls, row: Row) -> "Halo":
        measurements = dict(row)
        usual = {name: measurements.pop(name) for name in HALO_COLUMNS}
        return cls(**usual, measurements=measurements)


@dataclass(frozen=True)
class Draws(Lenses):
    """Lenses drawn from the posterior, shaped [step, walker, slot]. An empty slot holds NaN."""

    log_posterior: Array  # [step, walker]

    def with_count(self, count: int) -> Lenses:
        """The draws that have this many halos, shaped [draw, halo]."""
        draws = self.reshape(-1, self.shape[-1])
        return draws[np.isfinite(draws.x).sum(1) == count, :count]


class Diagnostics(NamedTuple):
    """How far a chain can be trusted. `rhat` and `ess` are those of its worst quantity."""

    converged: bool
    rhat: float
    ess: float  # the effective sample size
    steps: int
    acceptance: float


class Round(NamedTuple):
    """The halo that one round of subtraction found."""

    x: float
    y: float
    strength: float


class Subtracted(NamedTuple):
    """What one round took from the shapes: `fraction` of the halo of this core at x, y."""

    x: float
    y: float
    core: float
    fraction: float


@dataclass(frozen=True)
class Answer:
    """The halos, and whatever else the method knows about them."""

    halos: tuple[Halo, ...]
    count_probabilities: Counts | None = None  # if the count was inferred
    draws: Draws | None = None
    diagnostics: Diagnostics | None = None
    expected_error: float | None = None  # the posterior's mean distance from halo to answer
    log_evidence: float | None = None
    summary: tuple[Row, ...] = ()  # the posterior's table, a row for each quantity
    rounds: tuple[Round, ...] = ()
    subtracted: tuple[Subtracted, ...] = ()
    reserves: tuple[complex, ...] = ()  # with no draws: where further halos would be, in order
    # The API's: the sky that was solved, if a config had the given one read in another way.
    reread_sky: Sky | None = dataclasses.field(default=None, repr=False)

    @property
    def positions(self) -> Array:
        """As complex x + iy."""
        return np.array([halo.position for halo in self.halos], complex)

    @property
    def converged(self) -> bool:
        """A method that does not sample has nothing to converge."""
        return self.diagnostics is None or self.diagnostics.converged

    @property
    def facts(self) -> Row:
        """As in skies.csv."""
        facts: Row = {}
        if counts := self.count_probabilities:
            facts = {f"p{n}": counts.get(n, 0.0) for n in range(max(*counts, 3) + 1)}
        if self.expected_error is not None:
            facts["expected_error"] = self.expected_error
        if self.diagnostics is not None:
            facts |= self.diagnostics._asdict()
        if self.log_evidence is not None:
            facts["log_evidence"] = self.log_evidence
        return facts

    @classmethod
    def from_rows(cls, halos: list[Row], facts: Row) -> "Answer":
        """The inverse of `Halo.row` and `facts`."""
        counts = {int(key[1:]): p for key, p in facts.items() if re.fullmatch(r"p\d+", key) and p}
        diagnostics = [facts[key] for key in Diagnostics._fields if key in facts]
        return cls(
            tuple(map(Halo.from_row, halos)),
            counts or None,
            diagnostics=Diagnostics(*diagnostics) if diagnostics else None,
            expected_error=facts.get("expected_error"),
            log_evidence=facts.get("log_evidence"),
        )

    def matched_lenses(self) -> Lenses:
        """The draws that have the answer's count, shaped [draw, halo] in the answer's order."""
        if self.draws is None:
            raise ValueError("this answer was not sampled, so it has no draws")
        return self.draws.with_count(len(self.halos))

    def matched_draws(self) -> Array:
        """`matched_lenses` as a plain array [draw, halo, LENS_COLUMNS]."""
        return self.matched_lenses().values

    def typical_lenses(self) -> Lenses:
        """One lens for each halo: at the answer's position, with the draws' median for all else."""
        values = np.median(self.matched_draws(), axis=0).astype(float)
        values[:, X], values[:, Y] = self.positions.real, self.positions.imag
        return Lenses(values)
