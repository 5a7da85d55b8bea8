"""`report`."""

from pathlib import Path

import click

from darkworlds_cli.cli import options, printing
from darkworlds_cli.errors import InputError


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
    from darkworlds_cli.formats.sources import Source
    from darkworlds_cli.jobs import report as job
    from darkworlds_cli.jobs.outputs import Output
    from darkworlds_cli.report.page import is_written_page
    from darkworlds_cli.runs.folder import runs_in

    output = output or Path("outputs", "sky.png" if sky else "report.html")
    runs, labels = runs_in(run), Source.of(truth) if truth else None
    form = output.suffix[1:].lower()
    if sky and form in ("png", "pdf"):
        from darkworlds_cli.report.figures import is_written_figure

        destination = Output(output, "picture", is_written_figure, [truth])
        destination.write(job.sky_picture(runs, sky, labels, form))
    elif sky:
        raise InputError(f"cannot draw a sky as {output}; give -o a name that ends in .png or .pdf")
    elif form in ("html", "htm"):
        destination = Output(output, "report", is_written_page, [truth])
        destination.write(job.report_page(runs, labels))
    else:
        raise InputError(
            f"the report is a page, so -o must end in .html; use --sky ID to draw {output}"
        )
    printing.written("Report", destination, quiet)
