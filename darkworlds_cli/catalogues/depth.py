"""How strongly a catalogue's galaxies are lensed, from what is known of their redshifts."""

import numpy as np
from scipy import special

from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.lensing import cosmic_shear
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.sky import Array, Depth

TYPICAL_Z_LENS, TYPICAL_MEDIAN_Z = 0.3, 1.0  # where they are not known
_PHOTOMETRIC_SPREAD = 0.1
_Z_BINS = np.linspace(0, 2.5, 61) ** 2

# Equally likely redshifts from n(z) ∝ z² exp(−(z / z₀)^1.5) (Smail et al. 1995), over their median.
_TYPICAL_Z = special.gammaincinv(2, (np.arange(41) + 0.5) / 41) ** (2 / 3)
_TYPICAL_Z /= np.median(_TYPICAL_Z)


def has_redshifts(sky: Catalogue, cosmology: Cosmology) -> bool:
    """Of the sources, for each or for all."""
    return bool(cosmology.z_source) or (sky.z is not None and bool(np.isfinite(sky.z).any()))


def depth_of(sky: Catalogue, cosmology: Cosmology, z_lens: float | None) -> Depth | None:
    """None if no galaxy is behind the lens. It has a `plane` if both redshifts are known."""
    z = z_lens or min(TYPICAL_Z_LENS, (cosmology.z_source or np.inf) / 2)
    if cosmology.z_source or not has_redshifts(sky, cosmology):
        found = _of_typical_sources(cosmology, z)
    else:
        found = _of_each_galaxy(sky, cosmology, z)
    if found is None:
        return None
    mean, efficiency, spread, power = found
    plane = cosmology.plane(z_lens, mean) if z_lens and has_redshifts(sky, cosmology) else None
    return Depth(efficiency, spread, power, plane)


_Found = tuple[float, Array | float, float, Array]  # the mean β, then the fields of a Depth


def _of_each_galaxy(sky: Catalogue, cosmology: Cosmology, z_lens: float) -> _Found | None:
    """A galaxy whose redshift is unknown counts as the average one."""
    assert sky.z is not None
    is_known = np.isfinite(sky.z)
    z, weight = sky.z[is_known], sky.weight[is_known]
    beta = cosmology.efficiency(z_lens, z)
    if not (mean := float(np.average(beta, weights=weight))):
        return None
    efficiency = np.ones(len(sky))
    efficiency[is_known] = beta / mean
    # The halos' shear is measured by Σ wβe / Σ wβ², so that sum's cosmic shear is what matters.
    bins = np.minimum(np.sqrt(np.maximum(z, 0)) / np.sqrt(_Z_BINS[1]), len(_Z_BINS) - 2).astype(int)
    shares = np.bincount(bins, weight * beta, len(_Z_BINS) - 1) * mean / (weight @ beta**2)
    power = cosmic_shear.power_of(cosmology, (_Z_BINS[1:] + _Z_BINS[:-1]) / 2, shares)
    return mean, efficiency, _PHOTOMETRIC_SPREAD, power


def _of_typical_sources(cosmology: Cosmology, z_lens: float) -> _Found | None:
    """The usual spread of redshifts, at the depth whose mean β is that of `z_source`."""
    median = TYPICAL_MEDIAN_Z
    if cosmology.z_source:
        if not (mean := float(cosmology.efficiency(z_lens, cosmology.z_source))):
            return None
        medians = z_lens * np.geomspace(0.5, 30 / z_lens, 100)
        means = cosmology.efficiency(z_lens, medians[:, None] * _TYPICAL_Z).mean(1)
        median = float(np.interp(mean, means, medians))
    z = median * _TYPICAL_Z
    beta = cosmology.efficiency(z_lens, z)
    power = cosmic_shear.power_of(cosmology, z, np.full(len(z), 1 / len(z)))
    mean = mean if cosmology.z_source else float(beta.mean())
    return mean, 1.0, min(float(beta.std() / beta.mean()), 0.9), power
