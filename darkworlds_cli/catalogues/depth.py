"""How strongly a catalogue's galaxies are lensed, from what is known of their redshifts."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from scipy import special

from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.lensing import cosmic_shear
from darkworlds_cli.lensing.cosmology import TYPICAL_Z_LENS, Cosmology
from darkworlds_cli.sky import Array, Depth

_PHOTOMETRIC_SPREAD = 0.1
_Z_STEPS = np.linspace(0, 6, 1201)  # a galaxy's redshift is rounded to one of these
_SAMPLE = 5000
_MASS_POWER = 1.35  # M200 goes about as the shear over β, to this power

# Equally likely redshifts from n(z) ∝ z² exp(−(z / z₀)^1.5) (Smail et al. 1995), with the median 1.
TYPICAL_Z = special.gammaincinv(2, (np.arange(41) + 0.5) / 41) ** (2 / 3)
TYPICAL_Z /= np.median(TYPICAL_Z)


def _sources(sky: Catalogue, cosmology: Cosmology, z_lens: float) -> tuple[Array, Array | None]:
    """Galaxies in groups that share an n(z): all of them, a bin's, or those of one redshift.

    Returns [group, equally likely redshift], and each galaxy's group, or −1 if that is unknown.
    The second is None if there is only one group.
    """
    if isinstance(distributions := cosmology.z_source, tuple):
        return np.array(distributions), sky.bin if len(distributions) > 1 else None
    if not has_each_redshift(sky, cosmology):
        return _typical_redshifts(cosmology, z_lens)[None], None
    assert sky.z is not None
    steps = np.rint(np.minimum(sky.z, _Z_STEPS[-1]) / _Z_STEPS[1])
    return _Z_STEPS[:, None], np.nan_to_num(steps, nan=-1).astype(int)


def has_each_redshift(sky: Catalogue, cosmology: Cosmology) -> bool:
    """Or each galaxy's bin, which also tells the near ones from the far."""
    if cosmology.z_source:
        return isinstance(cosmology.z_source, tuple) and len(cosmology.z_source) > 1
    return sky.z is not None and bool(np.isfinite(sky.z).any())


def has_redshifts(sky: Catalogue, cosmology: Cosmology) -> bool:
    """Of the sources, for each or for all."""
    return bool(cosmology.z_source) or has_each_redshift(sky, cosmology)


def depth_of(sky: Catalogue, cosmology: Cosmology, z_lens: float | None) -> Depth | None:
    """None if no galaxy is behind the lens. It has a `plane` if both redshifts are known.

    A galaxy whose redshift is unknown counts as the average one.
    """
    z, group = _sources(sky, cosmology, lens := z_lens or _typical_z_lens(cosmology))
    betas = cosmology.efficiency(lens, z)
    weights = np.ones(1) if group is None else np.bincount(group + 1, sky.weight, len(z) + 1)[1:]
    beta = betas.mean(1)
    mean = float(np.average(beta, weights=weights))
    if not mean or (cosmology.effective_z or np.inf) <= lens:
        return None
    # The halos' shear is measured by Σ wβe / Σ wβ², so that sum's cosmic shear is what matters.
    shares = weights * beta * mean / (weights @ beta**2) / z.shape[1]
    power = cosmic_shear.power_of(cosmology, z.ravel(), shares.repeat(z.shape[1]))
    spread = float(np.sqrt(weights @ (beta * betas.var(1)) / (weights @ beta**3)))
    efficiency = 1.0 if group is None else np.append(beta / mean, 1)[group]
    depth = Depth(efficiency, min(spread, 0.9) or _PHOTOMETRIC_SPREAD, power)
    if z_lens and has_redshifts(sky, cosmology):
        return dataclasses.replace(depth, plane=cosmology.plane(z_lens, mean))
    return depth


def felt_efficiencies(sky: Catalogue, cosmology: Cosmology, depths: list[Depth], z: Array) -> Array:
    """The β of lenses at each z, as galaxies that are weighted for each depth feel it: [depth, z].

    With weights w and efficiencies b, that is Σ wbβ / Σ wb².
    """
    plane = depths[0].plane
    lens = plane.z if plane else cosmology.z_lens or _typical_z_lens(cosmology)
    sources, group = _sources(sky, cosmology, lens)
    beta = cosmology.efficiency(z[:, None, None], sources).mean(2).T  # [group, z]
    if group is None:
        return np.tile(beta, (len(depths), 1))
    sample = np.flatnonzero(group >= 0)
    sample = sample[:: len(sample) // _SAMPLE + 1]
    relative = np.array([depth.efficiency[sample] for depth in depths])
    weighted = relative * sky.weight[sample]
    return weighted @ beta[group[sample]] / ((weighted * relative).sum(1, keepdims=True) + 1e-30)


def mass_misfit(cosmology: Cosmology, z_lenses: Sequence[float]) -> float:
    """The factor by which one effective redshift skews these lenses' masses against each other.

    The galaxies are taken to have the usual n(z), for which it is right at the middle lens.
    """
    z = np.array(z_lenses)
    sources = _typical_redshifts(cosmology, float(np.median(z)))
    true = cosmology.efficiency(z[:, None], sources).mean(1)
    ratios = cosmology.efficiency(z, cosmology.effective_z or 0) / (true + 1e-9) + 1e-9
    return float(ratios.max() / ratios.min()) ** _MASS_POWER


def _typical_redshifts(cosmology: Cosmology, z_lens: float) -> Array:
    """The usual spread of redshifts, at the depth whose mean β is that of any effective one."""
    if not cosmology.effective_z:
        return TYPICAL_Z
    medians = z_lens * np.geomspace(0.5, 30 / z_lens, 100)
    means = cosmology.efficiency(z_lens, medians[:, None] * TYPICAL_Z).mean(1)
    wanted = cosmology.efficiency(z_lens, cosmology.effective_z)
    return np.exp(np.interp(wanted, means, np.log(medians))) * TYPICAL_Z


def _typical_z_lens(cosmology: Cosmology) -> float:
    return min(TYPICAL_Z_LENS, (cosmology.effective_z or np.inf) / 2)
