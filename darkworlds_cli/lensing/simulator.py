"""Labelled skies drawn from a population."""

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.lens_field import LensField
from darkworlds_cli.lensing.likelihoods import ShapeNoise, load_likelihood
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.lensing.prior import Prior
from darkworlds_cli.sky import Array, Footprint, Sky, Truth


def simulate(
    name: str, model: Population, halos: int, galaxies: int, side: float, rng: np.random.Generator
) -> tuple[Sky, Truth]:
    """A usual, square sky with that many halos and galaxies."""
    prior = Prior.of(model.usual)
    lenses = prior.lenses(prior.draw(_scatter(halos, side, rng)[None], rng))[0]
    lenses = lenses[np.argsort(-lenses.mass, kind="stable")]
    reference = np.average(lenses.positions, weights=lenses.mass) if halos else 0
    sky = observe(name, lenses, model.shapes, galaxies, side, rng)
    return sky, Truth(lenses.positions, complex(reference))


def observe(
    name: str,
    lenses: Lenses,
    noise: ShapeNoise,
    galaxies: int,
    side: float,
    rng: np.random.Generator,
) -> Sky:
    """Galaxies seen through the given lenses. Those that are hidden are replaced by others."""
    draw_shapes = load_likelihood(noise.likelihood).simulate
    assert draw_shapes is not None

    def sky_of(places: Array, e: Array) -> Sky:
        return Sky(name, places.real, places.imag, e, np.ones(len(e)), Footprint.square(side))

    kept = np.empty((2, 0), complex)
    for _ in range(100):
        places = _scatter(galaxies + 100, side, rng)
        kappa, gamma = LensField.of(sky_of(places, np.zeros_like(places)), lenses)
        e = draw_shapes(kappa, gamma, noise, rng)
        kept = np.hstack([kept, np.array([places, e])[:, np.abs(e) < 0.99999]])
        if kept.shape[1] >= galaxies:
            return sky_of(*kept[:, :galaxies])
    raise InputError("the model's halos are so strong that they hide the whole field; weaken them")


def _scatter(size: int, side: float, rng: np.random.Generator) -> Array:
    return side * (rng.random(size) + 1j * rng.random(size))
