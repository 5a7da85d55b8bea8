"""Find what would make a field's answer wrong, before any of it is sampled."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from darkworlds_cli.catalogues.catalogue import MAX_DEGREES, Catalogue, on_plane
from darkworlds_cli.catalogues.clusters.targets import Known, Unfitted, cut_out
from darkworlds_cli.catalogues.regions import WHOLE
from darkworlds_cli.competition.reading import check_field
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.galaxy_tables import TooFewError
from darkworlds_cli.geometry import projection
from darkworlds_cli.lensing import conventions
from darkworlds_cli.lensing.conventions import CentreSums
from darkworlds_cli.settings.priors import refuse_idle_priors
from darkworlds_cli.sky import Sky
from darkworlds_cli.solving.plan import Field
from darkworlds_cli.solving.solve import Cutout
from darkworlds_cli.solving.solver import Solver

_UNCONFIRMED = (
    "its halos are too faint to confirm the axes of e1 and e2, and on wrong axes a mass is far "
    "too low; check them on a heavy cluster from the same source"
)


class Checked(NamedTuple):
    notes: tuple[str, ...] = ()  # a whole field's, with what only its plane shows
    confirms_axes: bool = False  # its shapes show that e1 and e2 were read rightly
    stack: CentreSums = CentreSums()  # of its targets, if no peak was clear enough to judge by


def check(solver: Solver, cutouts: Sequence[Cutout], known: Known, fields: int) -> Checked:
    """Raise InputError if solving this one of so many `fields` would be a mistake.

    The first cutout is the field, or a sample of it. Any others are some of its targets' circles.
    """
    first, reading = cutouts[0], solver.config.input
    try:
        sky = first.sky()
    except TooFewError:
        if first.region == WHOLE or known.centre:
            raise
        return Checked()
    notes = sky.notes if first.region == WHOLE else ()
    if not isinstance(sky, Catalogue):
        return Checked(notes, check_pixel_sky(solver, first.name, sky, known))
    _check_catalogue(solver, first, sky, known)
    if not reading.check_signs:
        return Checked(notes)
    polls = _polls(solver, sky, known)
    _refuse_hours(solver, first, polls)
    if conventions.judge(first.name, polls, reading):
        return Checked(notes, confirms_axes=True)
    stack = CentreSums.of(polls)
    for cutout in cutouts[1:]:
        with contextlib.suppress(TooFewError):
            own = Known(targets=cutout.region.targets[:1])
            stack += CentreSums.of(_polls(solver, cutout.sky(), own))
    conventions.judge(first.name, stack.polls(fields), reading)
    return Checked(notes, stack.confirms, stack)


def unconfirmed(field: Field, is_confirmed_by_others: bool) -> tuple[str, ...]:
    """The warnings for a catalogue whose own shapes do not confirm its axes.

    Raises InputError if its layout's signs are in doubt, and nothing else settles them.
    """
    read, reading = field.template, field.solver.config.input
    if not read or not reading.check_signs:
        return ()
    if read.layout and read.needs_confirming and not is_confirmed_by_others:
        flips = " ".join(f"--flip-{key}" for key in read.layout.flip) or "--no-flip-e2"
        raise InputError(
            f"{field.name}: the signs of the layout {read.layout.name} are unconfirmed, and its "
            f"halos are too faint to show them. Find them from a heavy cluster in the same survey, "
            f"and state them: {flips} is what the layout expects"
        )
    flipped = {key for key in ("e1", "e2") if getattr(reading, f"flip_{key}")}
    is_as_laid_out = read.layout and flipped == set(read.layout.flip) and not reading.turn
    return () if read.layout and read.layout.sign_confirmed and is_as_laid_out else (_UNCONFIRMED,)


def check_pixel_sky(solver: Solver, name: str, sky: Sky, known: Known) -> bool:
    """Returns whether its shapes confirm the axes that they were read on."""
    config, method = solver.config, solver.method
    if config.cosmology.z_lens or config.cosmology.z_source or known.targets:
        raise InputError(
            f"{name} is in pixels, so it has no masses; leave out the redshifts and targets"
        )
    check_field(name, sky, config.input, method.length_scale)
    refuse_idle_priors(config, solver.model, known)
    method.check(solver.count_prior(method, known.halos))
    reading = config.input
    return reading.check_signs and conventions.judge(name, conventions.pixel_polls(sky), reading)


def _check_catalogue(solver: Solver, cutout: Cutout, sky: Catalogue, known: Known) -> None:
    from darkworlds_cli.catalogues.depth import depth_of

    name, config, method = cutout.name, solver.config, solver.method_for(sky)
    method.check(solver.count_prior(method, 1 if known.targets else known.halos))
    if cutout.region == WHOLE:
        config.maps.check_size(name, max(sky.footprint.box[2:]))
    if (z := config.cosmology.z_lens) and not depth_of(sky, config.cosmology, z):
        raise InputError(f"{name} has no galaxy behind z = {z:g}; check that redshift")
    centre = known.centre
    if centre and isinstance(cut_out(sky, (centre,), config.targets, config.cosmology), Unfitted):
        raise InputError(
            f"{name} has too few galaxies about {centre.label}. The field's middle is at "
            f"{sky.origin[0]:.5f}, {sky.origin[1]:.5f}; check the centre, --rmin and --rmax"
        )


def _polls(solver: Solver, sky: Sky, known: Known) -> conventions.Polls:
    assert isinstance(sky, Catalogue)
    x, y = sky.x_y(*np.reshape([target[:2] for target in known.targets], (-1, 2)).T)
    return conventions.catalogue_polls(solver.prepare(sky, known), (x + 1j * y)[np.isfinite(x)])


def _refuse_hours(solver: Solver, cutout: Cutout, in_degrees: conventions.Polls) -> None:
    """A sparse field in hours passes for a strip in degrees, but its halos show far less well."""
    if not cutout.may_be_hours:
        return
    galaxies = cutout.galaxies()
    if 2 * np.ptp(galaxies.ra) * np.cos(np.radians(galaxies.dec[0])) > np.ptp(galaxies.dec):
        return
    ra, dec = 15 * galaxies.ra, galaxies.dec
    is_near = projection.separation(ra, dec, projection.centre(ra, dec)) < MAX_DEGREES / 2
    stretched = dataclasses.replace(galaxies, ra=ra).select(is_near)
    in_hours = _polls(solver, on_plane(cutout.id, cutout.name, stretched), Known())
    if conventions.is_clearly_better(in_hours, in_degrees):
        raise InputError(
            f"{cutout.name}: RA has no stated unit, and its halos show far better with RA in "
            "hours. Use --units hours, or --units degrees to insist"
        )
