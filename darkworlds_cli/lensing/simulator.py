"""Labelled skies drawn from a population."""

import numpy as np

from darkworlds_cli.lensing import fields
from darkworlds_cli.lensing.lenses import MASS, positions_of
from darkworlds_cli.lensing.population import Population, Shapes
from darkworlds_cli.lensing.prior import Prior
from darkworlds_cli.sky import Array, Field, Sky, Truth


def simulate(
    name: str, model: Population, halos: int, galaxies: int, side: float, rng: np.random.Generator
) -> tuple[Sky, Truth]:
    """A square sky with that many halos and galaxies."""
    prior = Prior.of(model)
    lenses = prior.lenses(prior.draw(_scatter(halos, side, rng)[None], rng))[0]
    lenses = lenses[np.argsort(-lenses[:, MASS], kind="stable")]
    positions = positions_of(lenses)
    reference = np.average(positions, weights=lenses[:, MASS]) if halos else 0
    return observe(name, lenses, model.shapes, galaxies, side, rng), Truth(
        positions, complex(reference)
    )


def observe(
    name: str, lenses: Array, shapes: Shapes, galaxies: int, side: float, rng: np.random.Generator
) -> Sky:
    """Galaxies seen through the given lenses."""

    def sky_of(places: Array, e: Array) -> Sky:
        return Sky(name, places.real, places.imag, e, np.ones(len(e)), Field.square(side))

    kept = np.empty((2, 0), complex)
    for _ in range(100):
        places = _scatter(galaxies + 100, side, rng)
        e = _lensed_shapes(sky_of(places, np.zeros_like(places)), lenses, shapes, rng)
        kept = np.hstack([kept, np.array([places, e])[:, np.abs(e) < 0.99999]])
        if kept.shape[1] >= galaxies:
            return sky_of(*kept[:, :galaxies])
    raise ValueError("the model's halos are so strong that they hide the whole field")


def _scatter(size: int, side: float, rng: np.random.Generator) -> Array:
    return side * (rng.random(size) + 1j * rng.random(size))


def _lensed_shapes(sky: Sky, lenses: Array, shapes: Shapes, rng: np.random.Generator) -> Array:
    """NaN for the galaxies that a critical curve hides."""
    size = len(sky)
    source = shapes.sigma * (rng.standard_normal(size) + 1j * rng.standard_normal(size))
    kappa, gamma = fields.convergence_and_shear(sky, lenses)
    if shapes.likelihood == "linear":
        return gamma + source
    shear = np.abs(gamma)
    depth = kappa + shear
    soft = np.hypot(1 - depth, shapes.spread * depth) + 1e-12
    k = (1 - depth + soft) / 2 + shear
    source += shapes.spread * gamma / (soft * (k + shear)) * rng.standard_normal(size)
    e = (k * source + gamma) / (k + gamma.conj() * source)

    t = np.clip((shapes.hole_edge - depth) / shapes.hole_blur, -1, 1)
    seen = rng.random(size) < 0.5 + 0.75 * t - 0.25 * t**3
    stray = np.sqrt(rng.random(size)) * np.exp(2j * np.pi * rng.random(size))
    is_stray = rng.random(size) < np.where(seen, shapes.outliers, shapes.leak)
    return np.where(is_stray, stray, np.where(seen, e, np.nan))
