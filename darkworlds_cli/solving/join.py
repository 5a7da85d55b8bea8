"""A field's answer from those of its regions, which are taken one at a time."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from darkworlds_cli.answer import Answer, Diagnostics, Draws, Halo, Solution
from darkworlds_cli.catalogues.catalogue import Catalogue, Outline
from darkworlds_cli.catalogues.clusters.targets import OUTSIDE, Known, target_answer
from darkworlds_cli.catalogues.maps import blank_maps, paint, thumbnail
from darkworlds_cli.catalogues.regions import WHOLE, Tile, target_region
from darkworlds_cli.geometry import projection
from darkworlds_cli.lenses import LENS_COLUMNS, Lenses
from darkworlds_cli.sky import Array, Footprint
from darkworlds_cli.solving.plan import Field
from darkworlds_cli.solving.solve import Cutout
from darkworlds_cli.solving.solver import Solver
from darkworlds_cli.solving.spool import Spool

MOST_SIDE_BY_SIDE = 300  # targets. In a longer list, each one's draws are only in its own record
_WARNINGS_KEPT = 9


def is_heavy(field: Field) -> bool:
    """Whether its regions' answers are too many to send to a worker."""
    return field.is_survey or len(field.known.targets) > MOST_SIDE_BY_SIDE


def joining(field: Field, solutions: Iterable[Solution]) -> Callable[[], Solution]:
    """The work that joins them. Unless the field `is_heavy`, it can be sent to a worker."""
    if not field.known.targets:
        return functools.partial(_join_tiles, field, solutions)
    keeps_draws = len(field.known.targets) <= MOST_SIDE_BY_SIDE
    fits = {fit.sky.id: fit if keeps_draws else _without_draws(fit) for fit in solutions}
    if isinstance(spool := field.spool, Spool) and field.is_survey:
        whole = _outline(field, spool.galaxies - spool.repeats())
        return functools.partial(_join_targets, field.solver, whole, field.known, fits)
    return functools.partial(_join_targets, field.solver, field.cut(WHOLE), field.known, fits)


def _without_draws(fit: Solution) -> Solution:
    answer = fit.answer
    lenses = answer.typical_lenses()
    return fit._replace(answer=dataclasses.replace(answer, draws=None, lenses=lenses))


def _join_targets(
    solver: Solver, whole: Outline | Cutout, known: Known, fits: dict[str, Solution]
) -> Solution:
    """`fits` go by their regions' names. A target with no region lies outside the field."""
    sky = whole if isinstance(whole, Outline) else solver.prepare(whole.sky(), known)
    assert isinstance(sky, Catalogue)
    answers = [
        _moved(fit, sky)
        if (fit := fits.get(target_region(number)))
        else target_answer(target, solver.config.cosmology.z_lens, OUTSIDE)
        for number, target in enumerate(known.targets, 1)
    ]
    listed = tuple(target.listed or {} for target in known.targets)
    answer = dataclasses.replace(_joined(answers), listed=listed)
    if lenses := [each.lenses.values for each in answers if each.lenses is not None]:
        answer = dataclasses.replace(answer, lenses=Lenses(np.concatenate(lenses)))
    if known.centre is None:
        answer = _with_warnings(answer, [target.label for target in known.targets], answers)
    return Solution(sky, answer, tuple(fits))


def _joined(answers: Sequence[Answer]) -> Answer:
    """With a halo for each target, and the diagnostics of the worst."""
    if len(answers) == 1:
        return answers[0]
    return Answer(
        tuple(answer.halos[0] for answer in answers),
        draws=_side_by_side([answer.draws for answer in answers]),
        diagnostics=_worst([answer.diagnostics for answer in answers if answer.diagnostics]),
        profiles=tuple(answer.profiles[0] for answer in answers),
        is_targeted=True,
        likelihoods=tuple(next(iter(answer.likelihoods), None) for answer in answers),
    )


def _side_by_side(chains: list[Draws | None]) -> Draws | None:
    """A slot for each target. Longer chains are thinned to the shortest one's length."""
    if not (present := [chain for chain in chains if chain is not None]):
        return None
    steps, walkers = min(chain.log_posterior.shape for chain in present)

    def thinned(values: Array) -> Array:
        return values[np.arange(steps) * len(values) // steps]

    def joined_slots(parts: list[Array | None], *columns: int) -> Array:
        empty = np.full((steps, walkers, 1, *columns), np.nan, np.float32)
        return np.concatenate([empty if part is None else thinned(part) for part in parts], axis=2)

    names = dict.fromkeys(name for chain in present for name in chain.masses)
    return Draws(
        joined_slots([c.values if c else None for c in chains], len(LENS_COLUMNS)),
        np.sum([thinned(chain.log_posterior) for chain in present], axis=0),
        {name: joined_slots([c.masses.get(name) if c else None for c in chains]) for name in names},
    )


def _worst(each: list[Diagnostics]) -> Diagnostics | None:
    if not each:
        return None
    converged, rhat, ess, steps, acceptance = zip(*each, strict=True)
    return Diagnostics(all(converged), max(rhat), min(ess), max(steps), float(np.mean(acceptance)))


def _join_tiles(field: Field, solutions: Iterable[Solution]) -> Solution:
    sky, maps, answers, used = _outline(field, 0), None, [], 0
    for tile, (outline, answer, _) in zip(field.regions, solutions, strict=True):
        assert isinstance(tile, Tile) and isinstance(outline, Outline)
        if outline.maps:
            maps = maps or blank_maps(outline.maps, sky.origin, sky.footprint.box)
            paint(maps, tile, outline.maps)
        answers.append(_moved(Solution(outline, answer), sky))
        used += len(outline)
    halos = [
        dataclasses.replace(halo, measurements=halo.measurements | {"tile": tile.name})
        for tile, answer in zip(field.regions, answers, strict=True)
        for halo in answer.halos
    ]
    answer = Answer(_surest_first(halos, field.solver.config.survey.radius))
    answer = _with_warnings(answer, [f"tile {tile.name}" for tile in field.regions], answers)
    notes, snr = field.notes, thumbnail(maps.images["SNR"]) if maps else None
    if dropped := field.spool.galaxies - used:
        notes += (f"dropped {dropped:,} more that two files repeat, or that lie alone",)
    sky = dataclasses.replace(sky, galaxies=used, notes=notes, snr=snr, maps=maps)
    return Solution(sky, answer, tuple(tile.name for tile in field.regions))


def _surest_first(halos: list[Halo], radius: float) -> tuple[Halo, ...]:
    """Without those within `radius` arcminutes of a surer one, as where two tiles list one halo."""
    from scipy import spatial

    halos = sorted(halos, key=lambda halo: (-round(halo.row["probability"], 4), -halo.row["snr"]))
    ra, dec = (np.array([halo.row[name] for halo in halos]) for name in ("ra", "dec"))
    tree, is_kept = spatial.KDTree(projection.unit_vectors(ra, dec).T), np.ones(len(halos), bool)
    for surer, other in sorted(tree.query_pairs(math.radians(radius / 60))):
        is_kept[other] &= not is_kept[surer]
    return tuple(itertools.compress(halos, is_kept))


def _outline(field: Field, galaxies: int) -> Outline:
    """A whole survey's."""
    spool = field.spool
    assert isinstance(spool, Spool)
    footprint = Footprint(*spool.box, np.ones((1, 1), bool))
    plane = {"origin": spool.middle, "is_equal_area": True}
    return Outline.of(field.id, footprint, notes=field.notes, galaxies=galaxies, **plane)


def _moved(part: Solution, whole: Catalogue) -> Answer:
    """With x and y on the whole field's plane, in place of the region's own."""
    own, answer, _ = part
    assert isinstance(own, Catalogue)
    if (own.origin, own.is_equal_area) == (whole.origin, whole.is_equal_area):
        return answer
    x, y = whole.x_y(*own.ra_dec(answer.positions.real, answer.positions.imag))
    places = zip(answer.halos, x.tolist(), y.tolist(), strict=True)
    for lenses in (answer.draws, answer.lenses):
        if lenses is not None:
            ra, dec = own.ra_dec(lenses.x.astype(float), lenses.y.astype(float))
            lenses.x[:], lenses.y[:] = whole.x_y(ra, dec)
    halos = tuple(dataclasses.replace(halo, x=x, y=y) for halo, x, y in places)
    return dataclasses.replace(answer, halos=halos)


def _with_warnings(answer: Answer, labels: Sequence[str], parts: Sequence[Answer]) -> Answer:
    """The first few of the regions' warnings, so that a cell of skies.csv stays short."""
    pairs = zip(labels, parts, strict=True)
    warnings = [f"{label}: {warning}" for label, part in pairs for warning in part.warnings]
    if (more := len(warnings) - _WARNINGS_KEPT) > 0:
        where = "which halos.csv lists" if answer.is_targeted else "of other tiles"
        warnings[_WARNINGS_KEPT:] = [f"{more:,} more warnings, {where}"]
    return dataclasses.replace(answer, warnings=tuple(warnings))
