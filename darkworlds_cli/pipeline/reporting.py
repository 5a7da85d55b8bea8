"""Gather a run's records, and its truth if given, for the page or a figure."""

import io
from pathlib import Path

from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats import labels
from darkworlds_cli.formats.files import write_file
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.pipeline import records
from darkworlds_cli.pipeline.run_folder import Planned, RunFolder
from darkworlds_cli.pipeline.run_tables import read_reasons, sky_row
from darkworlds_cli.pipeline.workers import Failure
from darkworlds_cli.report import page
from darkworlds_cli.report.views import View
from darkworlds_cli.sky import Answer, Truth

_ARRAYS = ("galaxies", "covered", "draws", "log_prob", "subtracted")


def runs_in(path: Path) -> dict[str, RunFolder]:
    """A run folder alone, or the train and test ones that `run` wrote."""
    inner = {name: RunFolder(path / name) for name in ("train", "test")}
    return {name: run for name, run in inner.items() if run.exists} or {"all": RunFolder(path)}


def write_report(runs: dict[str, RunFolder], truth: Source | None, output: Path) -> None:
    solver = next(iter(runs.values())).solver()
    # The truth belongs to the first set: a test sky's is not known.
    sets = {
        name: _entries(run, None if index else truth)
        for index, (name, run) in enumerate(runs.items())
    }
    write_file(
        output, page.page(sets, {"method": solver.config.method, "seed": solver.config.seed})
    )


def write_figure(runs: dict[str, RunFolder], sky: str, truth: Source | None, output: Path) -> None:
    """A sky of `run`'s folder is taken from its first set."""
    from darkworlds_cli.report.figures import sky_figure

    if output.suffix.lower() not in (".png", ".pdf"):
        raise InputError(f"cannot draw a sky as {output}; give -o a name that ends in .png or .pdf")
    run = next(iter(runs.values()))
    plan = run.plan()
    sky = next((name for name in plan if name.casefold() == sky.casefold()), sky)
    if sky not in plan:
        raise InputError(f"{run.path} has no sky {sky}; its skies are {some(plan)}")
    view = _view(run, sky, plan[sky], _truths([plan[sky]], truth)[0])
    if view is None:
        raise InputError(f"{sky} failed or is not done yet; see {run.path / 'skies.csv'}")
    image = io.BytesIO()
    sky_figure(view).savefig(image, format=output.suffix[1:].lower(), dpi=100)
    write_file(output, image.getvalue())


def _entries(run: RunFolder, truth_file: Source | None) -> list[page.Entry]:
    plan, reasons = run.plan(), read_reasons(run.path)
    entries = []
    for (sky, planned), truth in zip(
        plan.items(), _truths(list(plan.values()), truth_file), strict=True
    ):
        if (saved := run.load(sky, planned)) is None:
            row = sky_row(sky, Failure(reasons.get(sky, "not done yet; run the command again")))
            entries.append(
                page.Entry(
                    row | {"status": "failed" if sky in reasons else "missing"}, None, truth, None
                )
            )
            continue
        view = _view(run, sky, planned, truth) if len(entries) < page.MAX_DRAWN else None
        entries.append(
            page.Entry(
                sky_row(sky, saved[0]), saved[0].answer, truth, page.picture(view) if view else None
            )
        )
    return entries


def _truths(plan: list[Planned], file: Source | None) -> list[Truth | None]:
    if file is None:
        return [None] * len(plan)
    return [
        *labels.labels_for([planned.file for planned in plan], labels.read_truth(file), file.name)
    ]


def _view(run: RunFolder, sky: str, planned: Planned, truth: Truth | None) -> View | None:
    if (saved := run.load(sky, planned, *_ARRAYS)) is None:
        return None
    record, arrays = saved
    answer = Answer(record.halos, record.facts, record.tables, arrays)
    return View(records.sky_of(sky, record, arrays), answer, truth)
