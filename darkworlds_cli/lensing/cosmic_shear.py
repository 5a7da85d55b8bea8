"""Cosmic shear: the lensing by all the other matter along the line of sight.

It is taken as a Gaussian random field. Its power spectrum is held as a sum of Gaussians,
C(k) = Σ A exp(−k²s² / 2), whose correlation functions have a closed form. A `power` is those
amplitudes A, one for each of the widths s. Angles are in arcseconds.
"""

import math

import numpy as np
from scipy import optimize, special

from darkworlds_cli.lensing.cosmology import ARCSEC, LIGHT, Cosmology
from darkworlds_cli.lensing.matter_power import nonlinear_power
from darkworlds_cli.sky import Array

_WIDTHS = np.geomspace(3, 8000, 10)


def power_of(cosmology: Cosmology, z: Array, weights: Array) -> Array:
    """Of the sum of the shears of sources at redshifts z, with these weights. This is Limber's
    C(ℓ) = ∫ dχ [1.5 Ωₘ (H₀/c)² (1 + z) Σ weight·β]² P(ℓ / χ, z).
    """
    edges = np.expm1(np.linspace(0, 1.75, 51) ** 2)  # redshifts up to 20
    slabs, k = (edges[1:] + edges[:-1]) / 2, np.geomspace(0.5 / _WIDTHS[-1], 1 / _WIDTHS[0], 40)
    kernel = 1.5 * cosmology.matter * (cosmology.hubble / LIGHT) ** 2 * (1 + slabs)
    kernel *= cosmology.cosmic_shear * cosmology.efficiency(slabs[:, None], z) @ weights
    wavenumbers = k / ARCSEC / cosmology.distance(slabs)[:, None]
    matter = nonlinear_power(cosmology, wavenumbers / cosmology.h70, slabs[:, None])
    matter *= 2 * math.pi**2 / wavenumbers**3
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


def ring_filters(edges: Array, k: Array) -> Array:
    """J₂(kr) averaged over the rings between radii [..., edge], shaped [..., ring, k]."""
    x = edges[..., None] * k
    return 2 * np.diff(-2 * special.j0(x) - x * special.j1(x), axis=-2) / np.diff(x**2, axis=-2)


def ring_covariance(power: Array, edges: Array) -> Array:
    """Of the mean tangential shear in the whole rings between these radii.

    That is ∫ k dk C(k) J₂(kr) J₂(kr′) / 2π, with each J₂ averaged over its ring.
    """
    k = np.geomspace(0.02 / edges[-1], 1.0, 400)
    rings = ring_filters(edges, k)
    return rings * (k**2 * math.log(k[1] / k[0]) * spectrum(power, k) / math.tau) @ rings.T
