"""Gather a run's records, and its truth if given, for the page or a figure."""

import dataclasses
from collections.abc import Sequence

from darkworlds_cli.competition import labels
from darkworlds_cli.errors import Failure, InputError, some
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.report import page
from darkworlds_cli.report.views import view_of
from darkworlds_cli.runs.folder import Planned, RunFolder
from darkworlds_cli.runs.records import ALL_ARRAYS
from darkworlds_cli.runs.tables import read_reasons, sky_row
from darkworlds_cli.sky import Truth


def report_page(runs: dict[str, RunFolder], truth: Source | None) -> str:
    config = next(iter(runs.values())).solver().config
    # The truth belongs to the first set: a test sky's is not known.
    sets = {
        name: _entries(run, None if index else truth)
        for index, (name, run) in enumerate(runs.items())
    }
    return page.page(sets, {"method": config.method, "seed": config.seed})


def sky_picture(runs: dict[str, RunFolder], sky: str, truth: Source | None, form: str) -> bytes:
    """As `png` or `pdf`. A sky of `run`'s folder is taken from its first set."""
    from darkworlds_cli.report.figures import figure_bytes, sky_figure

    run = next(iter(runs.values()))
    plan = run.plan()
    sky = next((name for name in plan if name.casefold() == sky.casefold()), sky)
    if sky not in plan:
        raise InputError(f"{run.path} has no sky {sky}; its skies are {some(plan)}")
    if (saved := run.load(sky, plan[sky], *ALL_ARRAYS)) is None:
        raise InputError(f"{sky} failed or is not done yet; see {run.path / 'skies.csv'}")
    view = view_of(saved.sky(sky), saved.answer(), _truths(run, [plan[sky]], truth)[0])
    return figure_bytes(sky_figure(view), form)


def _entries(run: RunFolder, truth_file: Source | None) -> list[page.Entry]:
    plan, reasons = run.plan(), read_reasons(run.path)
    truths = _truths(run, list(plan.values()), truth_file)
    entries: list[page.Entry] = []
    for (sky, planned), truth in zip(plan.items(), truths, strict=True):
        is_drawn = len(entries) < page.MAX_DRAWN
        saved = run.load(sky, planned, *(ALL_ARRAYS if is_drawn else ()))
        if saved is None:
            row = sky_row(sky, Failure(reasons.get(sky, "not done yet; run the command again")))
            row["status"] = "failed" if sky in reasons else "missing"
            entries.append(page.Entry(row, None, truth, None))
            continue
        answer = saved.answer()
        picture = page.picture(view_of(saved.sky(sky), answer, truth)) if is_drawn else None
        answer = dataclasses.replace(
            answer, draws=None
        )  # the picture has all that is needed of them
        entries.append(page.Entry(sky_row(sky, saved.record), answer, truth, picture))
    return entries


def _truths(run: RunFolder, plan: list[Planned], file: Source | None) -> Sequence[Truth | None]:
    if file is None:
        return [None] * len(plan)
    names = [planned.file for planned in plan]
    return labels.truths_for(names, file, run.solver().config.input.side)
