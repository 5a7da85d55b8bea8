"""`report`."""

from pathlib import Path

import click

from darkworlds_cli.cli import options


@click.command()
@click.argument("run", type=options.PATH)
@options.truth(required=False)
@click.option(
    "--sky", metavar="ID", help="Draw one sky to PNG or PDF, with traces and a corner plot."
)
@click.option(
    "-o", "--output", type=options.PATH, help="[default: outputs/report.html, or outputs/sky.png]"
)
@options.quiet
def report(
    run: Path, truth: Path | None, sky: str | None, output: Path | None, quiet: bool
) -> None:
    """Show a run as one HTML page that works offline.

    \b
    Examples:
      darkworlds report outputs/test -o outputs/report.html
      darkworlds report outputs/test --sky Sky3 -o outputs/sky3.png
    """
    from darkworlds_cli.errors import InputError
    from darkworlds_cli.formats.sources import Source
    from darkworlds_cli.jobs import report as job
    from darkworlds_cli.runs.folder import runs_in

    output = output or Path("outputs", "sky.png" if sky else "report.html")
    options.protect(output, truth)
    runs, labels = runs_in(run), Source.of(truth) if truth else None
    if sky:
        job.write_figure(runs, sky, labels, output)
    elif output.suffix.lower() in (".html", ".htm"):
        job.write_report(runs, labels, output)
    else:
        raise InputError(
            f"the report is a page, so -o must end in .html; use --sky ID to draw {output}"
        )
    if not quiet:
        click.echo(f"Report: {output}")
