"""What is known of a sample."""

from dataclasses import dataclass, field

from darkworlds_cli.sky import Row

TABLES = ("sample", "relation", "halos", "draws", "stacked_profile", "covariance")


@dataclass
class Sample:
    """Each of TABLES is a list of rows, which docs/samples.md describes."""

    by: str | None = None  # the column of the relation and the bins
    sample: list[Row] = field(default_factory=list)
    relation: list[Row] = field(default_factory=list)
    halos: list[Row] = field(default_factory=list)
    draws: list[Row] = field(default_factory=list)
    stacked_profile: list[Row] = field(default_factory=list)
    covariance: list[Row] = field(default_factory=list)
    band: list[Row] = field(default_factory=list)  # the relation's mean mass along the column
    notes: list[str] = field(default_factory=list)

    @property
    def most_stacked(self) -> int:
        return max((ring["targets"] for ring in self.stacked_profile), default=0)

    @property
    def points(self) -> list[Row]:
        """The bins that can be set against the relation."""
        return [row for row in self.sample if "median" in row]

    def label(self, row: Row) -> str:
        """Of a row of `sample`."""
        if row["low"] is None:
            return "all"
        end = "or more" if row["high"] is None else f"to {row['high']:g}"
        return f"{self.by} {row['low']:g} {end}"

    def stacks(self) -> dict[str, list[Row]]:
        """Each bin's rings, under a title."""
        titles = {row["bin"]: f": {self.label(row)}" for row in self.sample if self.by}
        found: dict[int, list[Row]] = {}
        for ring in self.stacked_profile:
            found.setdefault(ring["bin"], []).append(ring)
        return {
            f"Stack of {max(ring['targets'] for ring in rings):,}{titles.get(number, '')}": rings
            for number, rings in found.items()
        }
