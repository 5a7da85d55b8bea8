"""How strongly a catalogue's galaxies are lensed, from what is known of their redshifts."""

import dataclasses

import numpy as np
from scipy import special

from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.lensing import cosmic_shear
from darkworlds_cli.lensing.cosmology import TYPICAL_Z_LENS, Cosmology
from darkworlds_cli.sky import Array, Depth

_PHOTOMETRIC_SPREAD = 0.1
_Z_STEPS = np.linspace(0, 6, 1201)  # a galaxy's redshift is rounded to one of these
_SAMPLE = 5000

# Equally likely redshifts from n(z) ∝ z² exp(−(z / z₀)^1.5) (Smail et al. 1995), with the median 1.
TYPICAL_Z = special.gammaincinv(2, (np.arange(41) + 0.5) / 41) ** (2 / 3)
TYPICAL_Z /= np.median(TYPICAL_Z)


def has_each_redshift(sky: Catalogue, cosmology: Cosmology) -> bool:
    return not cosmology.z_source and sky.z is not None and bool(np.isfinite(sky.z).any())


def has_redshifts(sky: Catalogue, cosmology: Cosmology) -> bool:
    """Of the sources, for each or for all."""
    return bool(cosmology.z_source) or has_each_redshift(sky, cosmology)


def depth_of(sky: Catalogue, cosmology: Cosmology, z_lens: float | None) -> Depth | None:
    """None if no galaxy is behind the lens. It has a `plane` if both redshifts are known."""
    z = z_lens or _typical_z_lens(cosmology)
    if has_each_redshift(sky, cosmology):
        mean, depth = _of_each_galaxy(sky, cosmology, z)
    else:
        mean, depth = _of_typical_sources(cosmology, z)
    if depth and z_lens and has_redshifts(sky, cosmology):
        return dataclasses.replace(depth, plane=cosmology.plane(z_lens, mean))
    return depth


def felt_efficiencies(sky: Catalogue, cosmology: Cosmology, depths: list[Depth], z: Array) -> Array:
    """The β of lenses at each z, as galaxies that are weighted for each depth feel it: [depth, z].

    With weights w and efficiencies b, that is Σ wbβ / Σ wb².
    """
    if not has_each_redshift(sky, cosmology):
        sources = _typical_redshifts(cosmology, cosmology.z_lens or _typical_z_lens(cosmology))
        return np.tile(cosmology.efficiency(z[:, None], sources).mean(1), (len(depths), 1))
    assert sky.z is not None
    sample = np.flatnonzero(np.isfinite(sky.z))
    sample = sample[:: len(sample) // _SAMPLE + 1]
    relative = np.array([depth.efficiency[sample] for depth in depths])
    weighted = relative * sky.weight[sample]
    felt = weighted @ cosmology.efficiency(z, sky.z[sample, None])
    return felt / ((weighted * relative).sum(1, keepdims=True) + 1e-30)


def _of_each_galaxy(
    sky: Catalogue, cosmology: Cosmology, z_lens: float
) -> tuple[float, Depth | None]:
    """Also the mean β. A galaxy whose redshift is unknown counts as the average one."""
    assert sky.z is not None
    is_known = np.isfinite(sky.z)
    steps = np.rint(np.minimum(np.where(is_known, sky.z, 0), _Z_STEPS[-1]) / _Z_STEPS[1]).astype(
        int
    )
    weights = np.bincount(steps, sky.weight * is_known, len(_Z_STEPS))
    beta = cosmology.efficiency(z_lens, _Z_STEPS)
    if not (mean := float(np.average(beta, weights=weights))):
        return 0.0, None
    # The halos' shear is measured by Σ wβe / Σ wβ², so that sum's cosmic shear is what matters.
    power = cosmic_shear.power_of(cosmology, _Z_STEPS, weights * beta * mean / (weights @ beta**2))
    return mean, Depth(np.where(is_known, (beta / mean)[steps], 1), _PHOTOMETRIC_SPREAD, power)


def _of_typical_sources(cosmology: Cosmology, z_lens: float) -> tuple[float, Depth | None]:
    """Also the mean β."""
    z = _typical_redshifts(cosmology, z_lens)
    beta = cosmology.efficiency(z_lens, z)
    mean = cosmology.efficiency(z_lens, cosmology.z_source) if cosmology.z_source else beta.mean()
    if not mean or not beta.any():
        return 0.0, None
    power = cosmic_shear.power_of(cosmology, z, np.full(len(z), 1 / len(z)))
    return float(mean), Depth(1.0, min(float(beta.std() / beta.mean()), 0.9), power)


def _typical_redshifts(cosmology: Cosmology, z_lens: float) -> Array:
    """The usual spread of redshifts, at the depth whose mean β is that of any `z_source`."""
    if not cosmology.z_source:
        return TYPICAL_Z
    medians = z_lens * np.geomspace(0.5, 30 / z_lens, 100)
    means = cosmology.efficiency(z_lens, medians[:, None] * TYPICAL_Z).mean(1)
    return np.interp(cosmology.efficiency(z_lens, cosmology.z_source), means, medians) * TYPICAL_Z


def _typical_z_lens(cosmology: Cosmology) -> float:
    return min(TYPICAL_Z_LENS, (cosmology.z_source or np.inf) / 2)
