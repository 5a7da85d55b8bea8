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
    "--figure",
    type=click.Choice(["map", "profile", "concentration", "relation"]),
    help="Draw one figure of a catalogue or a stack for a paper, to PNG or PDF.",
)
@click.option(
    "--halo",
    type=click.IntRange(1),
    metavar="N",
    help="The halo to draw. For a map, a target that was cut from a survey.  [default: 1]",
)
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    help="[default: outputs/report.html, outputs/sky.png or outputs/FIGURE.png]",
)
@options.quiet
def report(
    run: Path,
    truth: Path | None,
    sky: str | None,
    figure: str | None,
    halo: int | None,
    output: Path | None,
    quiet: bool,
) -> None:
    """Show a run or a stack as one HTML page that works offline, or draw a figure.

    \b
    Examples:
      darkworlds report outputs/test -o outputs/report.html
      darkworlds report outputs/test --sky Sky3 -o outputs/sky3.png
      darkworlds report outputs/a1703 --figure profile -o outputs/profile.pdf
    """
    from darkworlds_cli.competition.labels import truth_in
    from darkworlds_cli.jobs import report as job
    from darkworlds_cli.jobs.outputs import Output
    from darkworlds_cli.jobs.stack import is_stack, read_stack
    from darkworlds_cli.report.page import is_written_page
    from darkworlds_cli.runs.folder import runs_in

    if halo and not figure:
        raise InputError("--halo needs a --figure, such as --figure profile")
    if truth and figure:
        raise InputError("a figure for a paper shows no truth; leave out --truth")
    sample = read_stack(run) if is_stack(run) else None
    if sample and (truth or sky or halo):
        raise InputError(f"{run} is a stack, which takes only --figure; give the run's folder")
    drawing = figure or ("sky" if sky else None)
    output = output or Path("outputs", f"{drawing}.png" if drawing else "report.html")
    runs, labels = runs_in(run), truth_in(truth) if truth else None
    form = output.suffix[1:].lower()
    if drawing and form in ("png", "pdf"):
        from darkworlds_cli.report.figures import is_written_figure

        destination = Output(output, "picture", is_written_figure, [truth])
        first = next(iter(runs.values()))  # of `run`'s two sets
        if sample and figure:
            destination.write(job.sample_picture(sample, figure, form))
        elif figure:
            destination.write(job.paper_picture(first, figure, sky, halo, form))
        elif sky:
            destination.write(job.sky_picture(first, sky, labels, form))
    elif drawing:
        raise InputError(
            f"cannot draw a {drawing} as {output}; give -o a name that ends in .png or .pdf"
        )
    elif form in ("html", "htm"):
        destination = Output(output, "report", is_written_page, [truth])
        destination.write(job.sample_page(sample) if sample else job.report_page(runs, labels))
    else:
        raise InputError(
            "the report is a page, so -o must end in .html; "
            f"use --sky ID or --figure to draw {output}"
        )
    printing.written("Report", destination, quiet)
