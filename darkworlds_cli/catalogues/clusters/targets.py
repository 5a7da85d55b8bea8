"""Targets: known clusters, each to be weighed about its own centre."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from darkworlds_cli.answer import Answer, Halo
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.settings import TargetSettings
from darkworlds_cli.errors import InputError
from darkworlds_cli.geometry import projection
from darkworlds_cli.lensing.cosmology import ARCSEC, TYPICAL_Z_LENS, Cosmology
from darkworlds_cli.sky import Centre, Footprint, Row

FEWEST_FITTED = 20  # galaxies between the radii
_LEAST_ERROR = 0.05  # arcseconds: a centre that is known exactly
_NEIGHBOUR_MPC, _SAME_PLACE = 2.0, 5.0  # at the nearer of the two redshifts, and in arcseconds
_SAME_REDSHIFT, _CLEAR = 0.03, 6.0  # a neighbour is fitted within this, or above this S/N
_UNMEASURED = dict.fromkeys(("m200", "m200_low", "m200_high", "m200_upper95"))
_NO_REDSHIFT = "it has no mass, as it has no redshift; give --z-lens"


class Target(NamedTuple):
    ra: float
    dec: float
    z: float | None = None  # None is the config's z_lens
    name: str | None = None
    is_listed: bool = False  # in a file, where one that cannot be weighed is no error
    z_source: float | None = None  # of the galaxies behind it, in place of the config's
    listed: Row | None = None  # its other columns in the list, which no fit depends on

    @property
    def label(self) -> str:
        return self.name or f"the target at {self.ra:.5f}, {self.dec:.5f}"

    def mpc_per_arcsec(self, cosmology: Cosmology) -> float:
        """At a typical redshift, if it has none."""
        return float(cosmology.plane(self.z or cosmology.z_lens or TYPICAL_Z_LENS, 1.0).arcsec)


Targets = tuple[Target, ...]


class Known(NamedTuple):
    """What the user knows of a field's halos: their number, or each one's centre, or nothing."""

    halos: int | None = None
    targets: Targets = ()

    @classmethod
    def at(cls, centres: Sequence[tuple[float, float]]) -> "Known":
        """Several are a list, in which one that cannot be weighed is no mistake."""
        return cls(targets=tuple(Target(*each, is_listed=len(centres) > 1) for each in centres))

    @property
    def centre(self) -> Target | None:
        """A target that was given by itself, so that it is a mistake if it cannot be weighed."""
        return next((target for target in self.targets[:1] if not target.is_listed), None)

    @property
    def is_nothing(self) -> bool:
        return self == Known()


class Unfitted(NamedTuple):
    """Why a target has no fit."""

    status: str
    reason: str


OUTSIDE = Unfitted("outside", "it has no mass, as it lies outside the field")
TOO_FEW = Unfitted("unfitted", "it has no mass, as the catalogue has too few galaxies about it")
NONE_BEHIND = Unfitted("unfitted", "it has no mass, as no galaxy lies behind it")


def cut_out(
    sky: Catalogue, targets: Targets, settings: TargetSettings, cosmology: Cosmology
) -> Catalogue | Unfitted:
    """The galaxies to fit about the first target, with its depth. The rest are its neighbours."""
    from darkworlds_cli.catalogues.depth import depth_of, felt_efficiencies

    target, *neighbours = targets
    if not (centre := _centre_of(target, sky, settings, cosmology)):
        return OUTSIDE
    if z := target.z or cosmology.z_lens:
        radii = np.abs(sky.x + 1j * sky.y - centre.position) * cosmology.plane(z, 1.0).arcsec
        sky = sky.select((radii >= settings.rmin) & (radii <= settings.rmax))
    if len(sky) < FEWEST_FITTED:
        return TOO_FEW
    own = replace(cosmology, z_lens=None, z_source=target.z_source or cosmology.z_source)
    if not (depth := depth_of(sky, own, z)):
        return NONE_BEHIND
    sky = dataclasses.replace(sky, footprint=Footprint.around(sky.x, sky.y), depth=depth)
    centres, shows = [centre], None
    for neighbour in neighbours:
        found = _centre_of(neighbour, sky, settings, cosmology)
        if found and depth.plane:
            its_z = neighbour.z or cosmology.z_lens or depth.plane.z
            if abs(its_z - depth.plane.z) > _SAME_REDSHIFT:
                shows = shows or _shows_in(sky)
                if not shows(found.position):
                    continue
            felt = felt_efficiencies(sky, own, [depth], np.array([its_z]))[0, 0]
            found = found._replace(plane=cosmology.plane(its_z, felt)) if felt > 0 else None
        centres += [found] if found else []
    return dataclasses.replace(sky, centres=tuple(centres))


def _shows_in(sky: Catalogue) -> Callable[[complex], bool]:
    """A test of whether a halo at a position shows clearly.

    A faint halo that is only in line with a target is part of the cosmic shear, and averages out.
    Fitted, its mass would be mostly its broad prior, and be taken from the target's.
    """
    from darkworlds_cli.lensing.matched_filter import MatchedFilter
    from darkworlds_cli.lensing.shear_grid import ShearGrid

    grid = ShearGrid.of(sky)
    snr = MatchedFilter(grid).snr(grid).real
    return lambda position: snr[grid.index_of(position)] > _CLEAR


def _centre_of(
    target: Target, sky: Catalogue, settings: TargetSettings, cosmology: Cosmology
) -> Centre | None:
    """None if the catalogue does not cover it."""
    x, y = sky.x_y(target.ra, target.dec)
    if np.isnan(x) or not sky.footprint.contains(x, y):
        return None
    if not settings.centre_error:
        return Centre(complex(x, y), _LEAST_ERROR)
    offset = settings.wrong_offset / cosmology.h70 / target.mpc_per_arcsec(cosmology)
    wrong_error = math.hypot(offset, settings.centre_error)
    return Centre(complex(x, y), settings.centre_error, settings.wrong_share, wrong_error)


def target_answer(target: Target, z_lens: float | None, fit: Answer | Unfitted) -> Answer:
    """Its one halo says which target it is, and how far to trust it. With no fit it is at NaN."""
    z, rhat, ess = target.z or z_lens, None, None
    if isinstance(fit, Unfitted):
        place = {"ra": target.ra, "dec": target.dec}
        halo = Halo(math.nan, math.nan, math.nan, measurements=place | _UNMEASURED)
        status, fit = fit.status, Answer((halo,), warnings=(fit.reason,), profiles=([],))
    else:
        status = "ok" if fit.converged else "unconverged"
        fit = fit if z else dataclasses.replace(fit, warnings=(_NO_REDSHIFT, *fit.warnings))
    if fit.diagnostics:
        rhat, ess = fit.diagnostics.rhat, fit.diagnostics.ess
    trust = {"status": status, "rhat": rhat, "ess": ess, "warnings": fit.facts.get("warnings")}
    given = {"given_ra": target.ra, "given_dec": target.dec}
    row = {"name": target.name, "z": z} | fit.halos[0].measurements | given | trust
    return dataclasses.replace(fit.with_measurements([row]), is_targeted=True)


def refuse_one_z_source(name: str, targets: Targets, cosmology: Cosmology) -> None:
    """An effective redshift is right for lenses at only one distance."""
    lenses = {z for each in targets if not each.z_source and (z := each.z or cosmology.z_lens)}
    if not cosmology.effective_z or len(lenses) < 2:
        return
    from darkworlds_cli.catalogues.depth import mass_misfit

    if mass_misfit(cosmology, sorted(lenses)) > 1.1:
        raise InputError(
            f"{name} has targets from z = {min(lenses):g} to {max(lenses):g}, and one effective "
            "redshift for all would move some masses by over 10%. Give --z-source a file of the "
            "galaxies' n(z), or give the list a column z_source"
        )


def neighbours_of(targets: Targets, most: int, cosmology: Cosmology) -> list[Targets]:
    """For each, the nearest others that are close enough to change its mass.

    Each target has a fit of its own, with at most so many, so the cost stays bounded however
    crowded a list is. A second row at a target's own place is the same cluster, and no neighbour.
    """
    if len(targets) < 2 or not most:
        return [()] * len(targets)
    from scipy import spatial

    vectors = projection.unit_vectors(*np.transpose([target[:2] for target in targets])).T / ARCSEC
    reach = [_NEIGHBOUR_MPC / cosmology.h70 / each.mpc_per_arcsec(cosmology) for each in targets]
    nearest = spatial.KDTree(vectors).query(vectors, min(2 * most + 2, len(targets)))
    found = []
    for index, (gaps, others) in enumerate(zip(*nearest, strict=True)):
        kept = [index]
        for gap, other in zip(gaps, others, strict=True):
            is_new = np.linalg.norm(vectors[kept] - vectors[other], axis=1).min() > _SAME_PLACE
            kept += [other] if gap < max(reach[index], reach[other]) and is_new else []
        found.append(tuple(targets[other] for other in kept[1 : most + 1]))
    return found
