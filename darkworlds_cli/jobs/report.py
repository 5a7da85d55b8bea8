"""Gather a run's records, and its truth if given, for the page or a figure."""

import contextlib
import dataclasses
from collections.abc import Sequence

from darkworlds_cli.catalogues.samples.tables import Sample
from darkworlds_cli.competition import labels
from darkworlds_cli.errors import Failure, InputError, some
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.jobs.submit import decide_run
from darkworlds_cli.report import page
from darkworlds_cli.report.overview import Entry, Submission
from darkworlds_cli.report.panels import Regions
from darkworlds_cli.report.views import SurveyView, View, view_of
from darkworlds_cli.runs.folder import SETS, RunFolder
from darkworlds_cli.runs.records import ALL_ARRAYS
from darkworlds_cli.runs.tables import overview, read_reasons, sky_row
from darkworlds_cli.sky import Truth

_FEW_SKIES, _FINE_CELLS, _COARSE_CELLS = 20, 160, 64  # many catalogues get coarser maps


def report_page(
    runs: dict[str, RunFolder], truth: Source | None, submission: Submission | None = None
) -> str:
    """The truth belongs to the first set. So does `submission`, if that is already decided."""
    (name, first), *others = runs.items()
    config, cosmology, entries = first.config, first.config.cosmology, _entries(name, first, truth)
    answers = {entry.row["sky"]: entry.answer for entry in entries if entry.answer}
    if truth and not submission:
        with contextlib.suppress(InputError):  # a run that cannot be submitted has no such score
            submission = decide_run(first, list(answers))
    sets = {name: page.set_of_skies(entries, cosmology, submission or {})}
    sets |= {name: page.set_of_skies(_entries(name, run), cosmology, {}) for name, run in others}
    settings = {"method": config.method, "seed": config.seed}
    return page.page(sets, settings, overview([*answers.items()], config))


def sample_page(sample: Sample) -> str:
    return page.page({}, {"targets": len(sample.halos)}, sample)


def sample_picture(sample: Sample, name: str, form: str) -> bytes:
    from darkworlds_cli.report.figures import figure_bytes
    from darkworlds_cli.report.paper import sample_figure

    return figure_bytes(sample_figure(sample, name), form)


def sky_picture(run: RunFolder, sky: str, truth: Source | None, form: str) -> bytes:
    """As `png` or `pdf`."""
    from darkworlds_cli.report.figures import figure_bytes, sky_figure

    figure = sky_figure(_view(run, sky := _named(run, sky), truth=truth))
    if set_name := labels.set_of(run.plan[sky].file):
        figure.suptitle(f"{sky} of the {set_name} set", parse_math=False)
    return figure_bytes(figure, form)


def paper_picture(run: RunFolder, name: str, sky: str | None, halo: int | None, form: str) -> bytes:
    """With no sky or halo chosen, the profile of several targets is their stack."""
    from darkworlds_cli.report.figures import figure_bytes
    from darkworlds_cli.report.paper import paper_figure

    if name == "relation":
        raise InputError(f"{run.path} is a run; draw that from `darkworlds stack --by`'s folder")
    if name == "profile" and sky is None and halo is None:
        answers = [(each, saved.answer()) for each in run.plan if (saved := run.load(each))]
        if sum(len(answer.halos) for _, answer in answers if answer.is_targeted) > 1:
            return sample_picture(overview(answers, run.config), name, form)
    if sky is None and len(run.plan) > 1:
        raise InputError(f"{run.path} has several skies; choose one with --sky: {some(run.plan)}")
    view = _view(run, sky := _named(run, sky or next(iter(run.plan))))
    if halo and name == "map" and not (isinstance(view, SurveyView) and view.answer.is_targeted):
        raise InputError(f"the map of {sky} shows all its halos; leave out --halo")
    halo = halo or 1
    if name != "map" and view.answer.lenses is not None and view.answer.is_fitted(halo):
        view, halo = _view(run, sky, halo), 1
    return figure_bytes(paper_figure(view, name, halo), form)


def _named(run: RunFolder, sky: str) -> str:
    """The id of a sky that the user named in either case."""
    return next((name for name in run.plan if name.casefold() == sky.casefold()), sky)


def _view(run: RunFolder, sky: str, target: int | None = None, truth: Source | None = None) -> View:
    solved, answer, names = run.solution(sky, target)
    regions = Regions.saved(run, sky, names)
    return view_of(solved, answer, _truths(run, [sky], truth)[0], run.config.maps, regions)


def _entries(name: str, run: RunFolder, truth_file: Source | None = None) -> list[Entry]:
    skies, reasons = list(run.plan), read_reasons(run.path)
    cells = _FINE_CELLS if len(skies) <= _FEW_SKIES else _COARSE_CELLS
    entries: list[Entry] = []
    for sky, truth in zip(skies, _truths(run, skies, truth_file), strict=True):
        set_name = labels.set_of(run.plan[sky].file) or SETS.get(name)
        is_drawn = len(entries) < page.MAX_DRAWN
        saved = run.load(sky, *(ALL_ARRAYS if is_drawn else ()))
        if saved is None:
            row = sky_row(sky, Failure(reasons.get(sky, "not done yet; run the command again")))
            row["status"] = "failed" if sky in reasons else "missing"
            entries.append(Entry(row, set_name, None, truth))
            continue
        answer, row, picture = saved.answer(), sky_row(sky, saved.record), None
        if is_drawn:
            solved, answer, _ = saved.solution(sky)
            picture = page.picture(view_of(solved, answer, truth, run.config.maps), cells)
        answer = dataclasses.replace(answer, draws=None)  # the picture has what is needed of them
        entries.append(Entry(row, set_name, answer, truth, picture, saved.record.notes))
    return entries


def _truths(run: RunFolder, skies: list[str], file: Source | None) -> Sequence[Truth | None]:
    if file is None:
        return [None] * len(skies)
    return labels.truths_for([run.plan[sky].file for sky in skies], file, run.config.input.side)
