"""Cosmic shear: the lensing by all the other matter along the line of sight.

It is taken as a Gaussian random field. Its power spectrum is held as a sum of Gaussians,
C(k) = Σ A exp(−k²s² / 2), whose correlation functions have a closed form. A `power` is those
amplitudes A, one for each of the widths s. Angles are in arcseconds.
"""

import math

import numpy as np
from scipy import interpolate, optimize, special

from darkworlds_cli.lensing.cosmology import ARCSEC, LIGHT, Cosmology
from darkworlds_cli.sky import Array

_WIDTHS = np.geomspace(3, 8000, 10)

# log₁₀ of the matter power spectrum in Mpc³, [z, k], from CAMB's halofit with H₀ = 70, Ωₘ = 0.3 and
# σ₈ = 0.81. scripts/matter_power.py prints it.
_REDSHIFTS, _LOG_WAVENUMBERS = (0.0, 0.5, 1.0, 2.0, 4.0), np.linspace(-3, 3, 13)
_LOG_MATTER_POWER = [
    [4.2, 4.61, 4.85, 4.59, 4.02, 3.39, 2.89, 2.14, 1.16, 0.03, -1.19, -2.41, -3.64],
    [3.98, 4.39, 4.63, 4.37, 3.8, 3.09, 2.53, 1.79, 0.79, -0.36, -1.6, -2.84, -4.08],
    [3.77, 4.19, 4.43, 4.17, 3.59, 2.82, 2.19, 1.51, 0.53, -0.62, -1.86, -3.1, -4.34],
    [3.45, 3.86, 4.1, 3.85, 3.26, 2.41, 1.65, 1.01, 0.13, -0.98, -2.21, -3.44, -4.66],
    [3.02, 3.43, 3.67, 3.42, 2.82, 1.91, 0.95, 0.17, -0.56, -1.51, -2.64, -3.77, -4.91],
]
_matter_power = interpolate.RectBivariateSpline(_REDSHIFTS, _LOG_WAVENUMBERS, _LOG_MATTER_POWER)


def power_of(cosmology: Cosmology, z: Array, weights: Array) -> Array:
    """Of the sum of the shears of sources at redshifts z, with these weights. This is Limber's
    C(ℓ) = ∫ dχ [1.5 Ωₘ (H₀/c)² (1 + z) Σ weight·β]² P(ℓ / χ, z).
    """
    edges = np.linspace(0, 2, 41) ** 2
    slabs, k = (edges[1:] + edges[:-1]) / 2, np.geomspace(0.5 / _WIDTHS[-1], 1 / _WIDTHS[0], 40)
    kernel = 1.5 * cosmology.matter * (cosmology.hubble / LIGHT) ** 2 * (1 + slabs)
    kernel *= cosmology.cosmic_shear * cosmology.efficiency(slabs[:, None], z) @ weights
    wavenumbers = k / ARCSEC / cosmology.distance(slabs)[:, None]
    matter = 10 ** _matter_power.ev(slabs[:, None], np.log10(wavenumbers))
    spectrum = kernel**2 * np.diff(cosmology.distance(edges)) @ matter / ARCSEC**2
    if not spectrum.all():
        return np.zeros(0)
    terms = np.exp(-((k[:, None] * _WIDTHS) ** 2) / 2) / spectrum[:, None]
    return optimize.nnls(terms, np.ones(len(k)), maxiter=1000)[0]


def spectrum(power: Array, k: Array) -> Array:
    """C(k), in square arcseconds."""
    terms = (a * np.exp(-((k * s) ** 2) / 2) for a, s in zip(power, _WIDTHS, strict=False))
    return sum(terms, np.zeros_like(k))


def variance(power: Array, blur: Array) -> Array:
    """Of one component, averaged over Gaussian windows of these mean squared radii."""
    return np.sum(power / (_WIDTHS[: len(power)] ** 2 + blur[:, None]), axis=1) / (2 * math.tau)


def covariance(power: Array, places: Array, blur: Array) -> Array:
    """Of the shear at complex places, shaped [place, component, place, component].

    Each is averaged over a Gaussian window whose mean squared radius is `blur`. For one term, and
    with t = r² / 2s² at the separation r·exp(iφ), the correlation functions are
    ξ₊ = A exp(−t) / 2πs² and ξ₋ = A (exp(−t) (1 + 4/t + 6/t²) + 2/t − 6/t²) / 2πs².
    """
    gaps = places[:, None] - places
    squares, windows = gaps.real**2 + gaps.imag**2, (blur[:, None] + blur) / 2
    plus, minus = np.zeros((2, *gaps.shape))
    for amplitude, width in zip(power, _WIDTHS, strict=False):
        breadth = width**2 + windows
        height, t = amplitude / (math.tau * breadth), squares / (2 * breadth)
        near, over_t = np.exp(-np.minimum(t, 50)), 1 / np.maximum(t, 0.003)
        far = near + over_t * (4 * near + 2 + 6 * over_t * (near - 1))
        plus += height * near
        minus += height * np.where(t > 0.003, far, t * t / 12)  # the formula cancels near 0
    turned = minus * (gaps**2 / (squares + 1e-30)) ** 2
    blocks = [[plus + turned.real, turned.imag], [turned.imag, plus - turned.real]]
    return np.array(blocks).transpose(2, 0, 3, 1) / 2


def ring_covariance(power: Array, edges: Array) -> Array:
    """Of the mean tangential shear in the whole rings between these radii.

    That is ∫ k dk C(k) J₂(kr) J₂(kr′) / 2π, with each J₂ averaged over its ring.
    """
    k = np.geomspace(0.02 / edges[-1], 1.0, 400)
    x = edges[:, None] * k
    rings = 2 * np.diff(-2 * special.j0(x) - x * special.j1(x), axis=0) / np.diff(x**2, axis=0)
    return rings * (k**2 * math.log(k[1] / k[0]) * spectrum(power, k) / math.tau) @ rings.T
