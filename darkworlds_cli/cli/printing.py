"""Results as text, for standard output."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from darkworlds_cli.errors import counted, some

if TYPE_CHECKING:
    from darkworlds_cli.answer import Answer
    from darkworlds_cli.catalogues.samples.tables import Sample
    from darkworlds_cli.jobs.locate import Batch
    from darkworlds_cli.jobs.outputs import Output

Row = dict[str, Any]

_HALOS_SHOWN, _WARNINGS_SHOWN = 15, 10
_FACTS = {
    "acceptance": "Acceptance rate",
    "rhat": "R-hat",
    "log_evidence": "Log marginal likelihood",
}


def table(rows: list[Row]) -> str:
    columns = list(
        dict.fromkeys(key for row in rows for key, value in row.items() if value is not None)
    )
    lines = [columns, *([_cell(row.get(column)) for column in columns] for row in rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip()
        for line in lines
    )


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.1f}" if 1000 <= abs(value) < 1e7 else f"{value:.4g}"
    return "" if value is None else str(value)


def posterior(summary: list[Row], facts: Row) -> None:
    if summary:
        click.echo(table(summary))
    lines = [f"{label}: {facts[key]:.3f}" for key, label in _FACTS.items() if key in facts]
    if summary and "efficiency" in summary[0]:
        values = [row["efficiency"] for row in summary]
        lines.insert(
            1,
            f"Efficiency: min {min(values):.3f}, mean {sum(values) / len(values):.3f}, "
            f"max {max(values):.3f}",
        )
    if lines:
        click.echo("\n".join(lines))


def written(message: str, output: "Output", quiet: bool) -> None:
    """Say where a file went, but never inside it."""
    if not quiet:
        click.echo(f"{message}: {output.path}", err=output.is_standard_output)


def interval(figure: Row, form: str) -> str:
    return f"{figure['value']:{form}} [{figure['low']:{form}}, {figure['high']:{form}}]"


def answers(result: "Batch", shows_sampler: bool) -> None:
    """A single sky's whole answer, or the first halos of a batch of catalogues."""
    has_catalogues = result.has_catalogues
    if len(result.plan) == 1:
        for _, found in result.answers():
            _answer(found, shows_sampler or not has_catalogues)
    elif has_catalogues:
        _halos({"sky": sky} | row for sky, found in result.answers() for row in _rows(found))
    if result.sample.sample:
        click.echo(
            "\nTheir mean mass, in sample.csv. The mean of their own m200 would be too high:"
        )
        sample(result.sample)
        sample_warnings(result.sample)


def sample(found: "Sample") -> None:
    from darkworlds_cli.report import readable

    click.echo(table(readable.mean_masses(found)))
    if found.relation:
        click.echo(f"\nM200 = amplitude × ({found.by} / pivot)^slope, with scatter in ln M200:")
        click.echo(table(readable.relation(found)))


def sample_warnings(found: "Sample") -> None:
    for note in found.notes:
        click.echo(f"Warning: {note}", err=True)


def _answer(found: "Answer", shows_sampler: bool) -> None:
    _halos(_rows(found))
    if counts := found.count_probabilities:
        listed = ", ".join(f"{count}: {probability:.2f}" for count, probability in counts.items())
        click.echo(f"The probability of each count: {listed}")
    if found.summary and shows_sampler:
        click.echo()
        posterior(list(found.summary), found.facts)


def _rows(found: "Answer") -> Iterator[Row]:
    from darkworlds_cli.report.readable import summary

    for number, halo in enumerate(found.halos, 1):
        yield {"halo": number} | (summary(halo.row) if "ra" in halo.row else halo.row)


def _halos(rows: Iterator[Row]) -> None:
    shown = list(itertools.islice(rows, _HALOS_SHOWN))
    click.echo(table(shown) if shown else "No halo found.")
    if more := sum(1 for _ in rows):
        click.echo(f"halos.csv lists all {len(shown) + more:,}")


def score(figures: Row) -> None:
    click.echo(
        f"score {figures['score']:.5f} = F {figures['F']:.3f} / 1000 "
        f"+ G {figures['G']:.5f}, on {counted(figures['skies'], 'sky', 'skies')}"
    )
    groups = {f"{n}-halo skies": row for n, row in figures["by_count"].items()}
    groups |= {f"{role} halos": row for role, row in figures["by_role"].items()}
    rows = [
        {
            "": name,
            "halos": row["halos"],
            "F": f"{row['F']:.1f}",
            "median": f"{row['median']:.1f}",
            "G": f"{row['G']:.3f}",
        }
        for name, row in groups.items()
    ]
    click.echo(table(rows))


def batch(result: "Batch", quiet: bool) -> None:
    """How a run ended. Failures go to standard error, quiet or not."""
    path, failed = result.folder.path, result.failed
    if not quiet:
        unconverged, warnings, halos, targets = [], [], 0, 0
        for sky, found in result.answers():
            unconverged += [] if found.converged else [sky]
            warnings += [f"Warning: {sky}: {warning}" for warning in found.warnings]
            halos += sum(map(found.is_fitted, range(1, len(found.halos) + 1)))
            targets += len(found.halos) if found.is_targeted else 0
        fitted = f"Fitted {_share(halos, targets, 'target')}"
        outcome = fitted if targets else f"Found {counted(halos, 'halo')}"
        if (total := len(result.plan)) > 1:
            nouns = ("catalogue",) if result.has_catalogues else ("sky", "skies")
            outcome = f"Solved {_share(total - len(failed), total, *nouns)}, and {outcome.lower()}"
        click.echo(f"{outcome}: {path / 'halos.csv'}")
        if len(warnings) > _WARNINGS_SHOWN:
            warnings[_WARNINGS_SHOWN:] = [f"skies.csv has all {len(warnings):,} warnings"]
        for warning in warnings:
            click.echo(warning, err=True)
        if unconverged:
            click.echo(
                f"The sampler did not converge for {some(unconverged, 3)}, as skies.csv shows. "
                + _how_to_converge(result.solver.config.section)
            )
    if failed:
        click.echo(f"{some(failed, 5)} failed; {path / 'skies.csv'} says why", err=True)


def _share(part: int, whole: int, *nouns: str) -> str:
    return (f"{part:,} of " if part < whole else "") + counted(whole, *nouns)


def _how_to_converge(settings: Any) -> str:
    effort = getattr(settings, "effort", None)
    if effort == "quick":
        return "The quick effort stops early: for more, add --effort standard --overwrite"
    if effort == "standard":
        return "To sample longer, add --effort thorough --overwrite"
    return "To sample longer, raise bayesian.sampler.max_steps in a config, and add --overwrite"
