"""Choose a field's regions: all of it, a circle about each target, or a survey's tiles."""

import collections
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from msgspec import structs

from darkworlds_cli.catalogues.catalogue import MAX_DEGREES, MIN_GALAXIES, Galaxies
from darkworlds_cli.catalogues.clusters.targets import Known, neighbours_of
from darkworlds_cli.catalogues.regions import WHOLE, Circle, Region, Tiling, circle_about
from darkworlds_cli.errors import InputError, counted
from darkworlds_cli.geometry import projection
from darkworlds_cli.settings.config import Config
from darkworlds_cli.settings.priors import refuse_idle_priors, refuse_priors
from darkworlds_cli.solving.solve import Cutout
from darkworlds_cli.solving.solver import Solver
from darkworlds_cli.solving.spool import BUCKET, FileFacts, SkySpool, Spool

_WIDEST_POINTED, _WIDEST_FOR_ONE_TARGET = 1.0, 4.0  # degrees
_CHECKED_DEGREES = 2.0  # about one place of a survey: enough to show a wrong convention
_CHECKED_TARGETS = 40  # beyond that place


@dataclass(frozen=True)
class Field:
    """What is asked of a sky, its galaxies, and the regions that they are to be solved in."""

    id: str
    name: str  # of its file or folder, for messages
    solver: Solver
    known: Known
    spool: Spool | SkySpool
    regions: Sequence[Region] = (WHOLE,)
    checked: Sequence[Region] = (WHOLE,)  # all of it, or else a sample and then some targets
    notes: tuple[str, ...] = ()  # what was understood, for the user
    origin: projection.Origin | None = None  # of a pointed field's plane, which its regions share
    warnings: tuple[str, ...] = ()  # that its check gave

    @property
    def template(self) -> Galaxies | None:
        """How a catalogue was read."""
        return self.spool.files[0].template if isinstance(self.spool, Spool) else None

    @property
    def is_survey(self) -> bool:
        """Then it is never on one plane, or in memory at once."""
        return self.checked[0] != WHOLE

    def cut(self, region: Region) -> Cutout:
        notes = self.notes if region == WHOLE else ()
        may_be_hours = bool(self.template and self.template.may_be_hours)
        content = self.spool.fetch(region)
        return Cutout(self.id, self.name, region, content, self.origin, notes, may_be_hours)


def plan(field: Field, is_mosaic: bool = False) -> Field:
    """With its regions. Raises InputError if such galaxies cannot do what is asked."""
    if isinstance(spool := field.spool, SkySpool):
        return field
    if spool.galaxies < MIN_GALAXIES:
        raise InputError(f"{field.name} has under {MIN_GALAXIES} galaxies; check the cuts")
    _refuse_unlike(files := spool.files)
    field = replace(field, solver=_solver_for(field.solver, files[0].template))
    config, targets = field.solver.config, field.known.targets
    has_redshifts = any(file.template.z is not None for file in files)
    _check_settings(field, has_redshifts, max(file.bins for file in files))
    field = replace(field, regions=_circles(field, spool) if targets else [WHOLE])
    if not _is_survey(field.known, config, files[0].width, is_mosaic):
        origin = spool.middle if is_mosaic else files[0].middle
        _refuse_too_wide(field.name, spool, origin)
        return replace(field, notes=_notes(spool, "a pointed field"), origin=origin)

    tiling, sizes = Tiling(config.survey.tile), collections.Counter[int]()
    for file in files:
        sizes.update(file.tiles)
    place = field.known.centre or tiling.tile(min(sizes, key=lambda index: (-sizes[index], index)))
    sample = Circle(place.ra, place.dec, _CHECKED_DEGREES)
    if targets:
        notes = *_notes(spool, "a survey, with each target cut out of it"), _extent_note(spool)
        alone = (circle for circle in field.regions if len(circle.targets) == 1)
        others = (c for c in alone if not sample.reads(np.array(c.ra), np.array(c.dec)))
        checked = sample, *itertools.islice(others, _CHECKED_TARGETS)
        return replace(field, checked=checked, notes=notes)
    reason = "in a survey, whose priors follow the mass function; weigh its halos with --targets"
    refuse_priors(config, r"(?!main\.ellipticity)", reason)
    config.maps.check_size(field.name, 3600 * 1.5 * config.survey.tile)
    kind = f"a survey, and searched in {counted(len(sizes), 'tile')}"
    notes = *_notes(spool, kind), _extent_note(spool)
    if not (has_redshifts or config.cosmology.z_source):
        notes += ("no redshifts: searched at a median redshift of 1, with no masses",)
    tiles = [tiling.tile(index) for index in sorted(sizes)]
    return replace(field, regions=tiles, checked=(sample,), notes=notes)


def _solver_for(solver: Solver, read: Galaxies) -> Solver:
    """With what the file adds to the config: its layout's signs, and any n(z) of its own."""
    config = structs.replace(solver.config, input=solver.config.input.with_layout(read.layout))
    if read.distributions and not config.cosmology.z_source:
        cosmology = structs.replace(config.cosmology, z_source=read.distributions.equally_likely())
        config = structs.replace(config, cosmology=cosmology)
    return Solver(config, solver.model)


def _check_settings(field: Field, has_redshifts: bool, bins: int) -> None:
    """Raise InputError if they cannot serve this catalogue, whatever its shapes."""
    name, config, targets = field.name, field.solver.config, field.known.targets
    try:
        method, cosmology = field.solver.method.for_catalogues(), config.cosmology
    except InputError as error:
        raise InputError(f"{name} is a real catalogue, and {error}") from error
    if targets and not method.takes_priors:
        raise InputError(
            f"the {config.method} method only searches, and cannot weigh a cluster at a given "
            "centre; use the cluster config"
        )
    refuse_idle_priors(config, field.solver.model, field.known)
    lenses = [(t.z or cosmology.z_lens, t.z_source) for t in targets] or [(cosmology.z_lens, None)]
    if any(z and not own for z, own in lenses) and not (has_redshifts or cosmology.z_source):
        raise InputError(
            f"{name} has no redshifts, which a mass needs; give --z-source a file of their n(z) "
            "or their effective redshift, or every target its z_source, or name their column with "
            "--columns z=NAME"
        )
    if (given := cosmology.bins) > 1 and not 0 < bins <= given:
        raise InputError(
            f"the n(z) has {given} bins, and {name} has {bins or 'none'}; name each galaxy's with "
            "--columns bin=NAME, or give --z-source the n(z) of these galaxies"
        )
    is_peak = ("probability" in map(str.lower, target.listed or ()) for target in targets)
    if config.targets.prior is None and any(is_peak):
        raise InputError(
            "the targets have a column `probability`, so they may be a survey's candidates, whose "
            "masses the usual prior makes half as heavy again. In a config, set targets.prior to "
            "mass-function if lensing chose them, or else to broad"
        )
    if targets and config.targets.prior == "mass-function":
        refuse_priors(config, r"physical\.mass", "with targets.prior: mass-function")
        if not (all(z for z, _ in lenses) and field.solver.model.physical):
            raise InputError("the mass function needs each target's z, and the cluster config")
    if config.targets.sets_radii and not (targets and all(z for z, _ in lenses)):
        raise InputError(
            "--rmin and --rmax need a centre and its redshift; give --centre and --z-lens, "
            "or --targets"
        )


def _circles(field: Field, spool: Spool) -> list[Circle]:
    """Of the targets that may lie in the field."""
    config, targets = field.solver.config, field.known.targets
    circles = [
        circle_about(target, number, config.targets.rmax, config.cosmology)
        for number, target in enumerate(targets, 1)
    ]
    if not (inside := [*filter(spool.surrounds, circles)]):
        _refuse_hours(field.name, spool, circles)
    listed = tuple(circle.targets[0] for circle in inside)
    neighbours = neighbours_of(listed, config.targets.neighbours, config.cosmology)
    return [
        c._replace(targets=c.targets + near) for c, near in zip(inside, neighbours, strict=True)
    ]


def _refuse_hours(name: str, spool: Spool, circles: list[Circle]) -> None:
    """If no target is in the field, but one would be with either's RA in hours."""
    fixes = {}
    if spool.files[0].template.may_be_hours:
        fixes[1 / 15] = "its RA is in hours. Use --units hours"
    if all(0 <= circle.ra <= 24 for circle in circles):
        fixes[15] = "theirs is in hours. Give it in degrees, or head its column `ra [hours]`"
    for factor, fix in fixes.items():
        if any(spool.surrounds(circle._replace(ra=factor * circle.ra)) for circle in circles):
            raise InputError(f"{name} holds none of the targets, but would if {fix}")


def _is_survey(known: Known, config: Config, width: float, is_mosaic: bool) -> bool:
    if known.halos is not None or config.survey.mode == "pointed":
        return False
    if is_mosaic or config.survey.mode == "survey":
        return True
    if known.targets:
        return width > (_WIDEST_POINTED if len(known.targets) > 1 else _WIDEST_FOR_ONE_TARGET)
    return config.cosmology.z_lens is None and width > _WIDEST_POINTED


def _refuse_unlike(files: list[FileFacts]) -> None:
    """A mosaic's file without the others' calibration, weights or redshifts would bias a mass."""
    first, *others = files
    for file in others:
        if unshared := sorted(file.template.extras ^ first.template.extras):
            has, lacks = (file, first) if unshared[0] in file.template.extras else (first, file)
            raise InputError(
                f"{has.name} has {unshared[0]}, but {lacks.name} does not, and a mosaic's files "
                "must be alike; give them all the same columns, or ignore one that is not needed "
                "with --columns KEY=none"
            )


def _refuse_too_wide(name: str, spool: Spool, origin: projection.Origin) -> None:
    ra, dec = spool.places
    degrees = projection.separation(ra, dec, origin)
    if degrees[far := degrees.argmax()] > MAX_DEGREES + BUCKET:
        raise InputError(
            f"{name}: some galaxies, such as those near ({ra[far]:.1f}, {dec[far]:.1f}), are not "
            f"within {MAX_DEGREES:g} degrees of the field's middle, as a pointed field's must be; "
            "check --units, cut them with --where, or search it as a survey, with no --halos and "
            "with survey.mode set to survey"
        )


def _notes(spool: Spool, kind: str) -> tuple[str, ...]:
    taken, files = f"taken as {kind}", spool.files
    if len(files) == 1:
        return *files[0].template.notes, taken
    each = (f"{Path(file.name).name}: {note}" for file in files for note in file.template.notes)
    return f"a mosaic of {len(files):,} files, with {spool.galaxies:,} rows in use", taken, *each


def _extent_note(spool: Spool) -> str:
    (ra, dec), (_, _, width, height) = spool.middle, spool.box
    return (
        f"field: centre RA {ra:.2f}, Dec {dec:.2f}; within {width / 3600:.1f}° by "
        f"{height / 3600:.1f}°; about {spool.density / 3600:,.0f} galaxies a square arcminute"
    )
