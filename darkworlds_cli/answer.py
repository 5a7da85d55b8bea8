"""What a method finds in one sky."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.lenses import NFW, Lenses
from darkworlds_cli.sky import Array, Row, Sky

MAX_HALOS = 5
MASS_NAMES = ("m200", "m500", "m200m", "r200", "c200")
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
    measurements: Row = field(default_factory=dict)  # such as ra or m200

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
        for name in ("x", "y", "strength"):  # JSON holds NaN as None
            usual[name] = math.nan if usual[name] is None else usual[name]
        return cls(**usual, measurements=measurements)


@dataclass(frozen=True)
class Draws(Lenses):
    """Lenses drawn from the posterior, shaped [step, walker, slot]. An empty slot holds NaN."""

    log_posterior: Array  # [step, walker]
    # Given redshifts, each of MASS_NAMES, shaped [step, walker, slot].
    masses: dict[str, Array] = field(default_factory=dict)

    @property
    def counts(self) -> Array:
        """[step, walker]"""
        return np.isfinite(self.x).sum(2)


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
    warnings: tuple[str, ...] = ()  # what the user should know before trusting it
    profiles: tuple[list[Row], ...] = ()  # a catalogue's: the shear in rings about each halo
    is_targeted: bool = False  # its halos are the user's targets; one with no fit is at NaN
    listed: tuple[Row, ...] = ()  # each target's other columns in the user's list
    likelihoods: tuple[Any, ...] = ()  # each target's, of its mass, for a sample's fit; or None
    lenses: Lenses | None = None  # of a list that is too long to keep its draws: `typical_lenses`
    neighbours: Lenses | None = None  # the typical lenses of those fitted together with a target
    # The API's: the sky as it was solved, with its weights calibrated, and its `Regions`.
    solved_sky: Sky | None = field(default=None, repr=False, compare=False)
    regions: Any = field(default=None, repr=False, compare=False)

    @property
    def positions(self) -> Array:
        """As complex x + iy."""
        return np.array([halo.position for halo in self.halos], complex)

    def is_fitted(self, halo: int) -> bool:
        """Whether there is such a halo, counting from 1, and it has a position."""
        return 0 < halo <= len(self.halos) and math.isfinite(self.halos[halo - 1].x)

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
        if self.warnings:
            facts["warnings"] = " | ".join(self.warnings)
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
            warnings=tuple(facts["warnings"].split(" | ")) if "warnings" in facts else (),
        )

    def with_measurements(self, rows: Iterable[Row]) -> "Answer":
        """With a row for each halo, in place of its present measurements."""
        pairs = zip(self.halos, rows, strict=True)
        return replace(self, halos=tuple(replace(halo, measurements=row) for halo, row in pairs))

    def matched_lenses(self) -> Lenses:
        """The draws that have the answer's count, shaped [draw, halo] in the answer's order."""
        draws, matched = self.matched()
        return draws[matched]

    def matched_masses(self) -> dict[str, Array]:
        """The same draws' masses, by name."""
        draws, matched = self.matched()
        return {name: values[matched] for name, values in draws.masses.items()}

    def matched(self) -> tuple[Draws, tuple[Array, slice]]:
        """All the draws, and the index that picks those of the answer's count."""
        if self.draws is None:
            raise InputError(
                "this answer has no draws. Subtraction and surveys keep none, and in a long list "
                "each target has its own, as in run.answer(id, target=1)"
            )
        count = np.isfinite(self.positions).sum()
        return self.draws, (self.draws.counts == count, slice(len(self.halos)))

    def in_order(self, order: Array) -> "Answer":
        """With the halos, their draws and their numbers in the summary in this order."""
        draws, (chosen, _) = self.matched()
        values = draws.values.copy()
        values[chosen, : len(order)] = values[chosen][:, order]
        halos = tuple(self.halos[index] for index in order)
        numbers = {str(old + 1): str(new + 1) for new, old in enumerate(order)}
        summary = tuple(
            row | {"parameter": re.sub(r"\d$", lambda old: numbers[old[0]], row["parameter"])}
            for row in self.summary
        )
        draws = Draws(values, draws.log_posterior)
        return replace(self, halos=halos, draws=draws, summary=summary)

    def matched_draws(self) -> Array:
        """`matched_lenses` as a plain array [draw, halo, LENS_COLUMNS]."""
        return self.matched_lenses().values

    def typical_lenses(self) -> Lenses:
        """One lens for each halo that has one: at its position, and with its draws' medians."""
        if self.lenses is not None:
            return self.lenses
        if self.draws is not None:
            lenses = self.matched_lenses().typical()
        else:
            lenses = Lenses.zeros(len(self.halos))
            lenses.strength[:] = [halo.strength for halo in self.halos]
            lenses.radius[:] = [halo.measurements.get("radius", np.nan) for halo in self.halos]
            lenses.profile[:] = NFW
        lenses.x[:], lenses.y[:] = self.positions.real, self.positions.imag
        return lenses[np.isfinite(lenses.radius)]


def rows_of(columns: dict[str, Array]) -> list[Row]:
    """A table's rows, of plain Python values."""
    cells = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in cells]


def with_listed(rows: list[Row], listed: Sequence[Row]) -> list[Row]:
    """Rows of halos.csv with the user's columns too. Where ours has a name, theirs has a prefix."""
    taken = {"sky", "halo", *itertools.chain(*rows)}
    return [
        row | {f"listed_{name}" if name in taken else name: cell for name, cell in cells.items()}
        for row, cells in zip(rows, listed or [{}] * len(rows), strict=True)
    ]


class Solution(NamedTuple):
    """What a record holds: a field or a region as it was solved, and its answer."""

    sky: Sky
    answer: Answer
    regions: tuple[str, ...] = ()  # the names of those that it was joined from
