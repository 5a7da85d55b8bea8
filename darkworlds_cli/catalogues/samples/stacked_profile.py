"""The mean ΔΣ of many targets in rings, its covariance, and a fit to it."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse, spatial, special

from darkworlds_cli.answer import rows_of
from darkworlds_cli.catalogues.clusters.shear_profiles import RINGS, edges_in_mpc
from darkworlds_cli.catalogues.settings import TargetSettings
from darkworlds_cli.catalogues.surveys import mass_function
from darkworlds_cli.geometry import projection
from darkworlds_cli.lensing import cosmic_shear
from darkworlds_cli.lensing.cosmology import ARCSEC, Cosmology
from darkworlds_cli.lensing.masses import nfw_scales
from darkworlds_cli.lensing.profiles import load_profile
from darkworlds_cli.sky import Array, Row

_WAVENUMBERS = np.geomspace(5e-5, 0.5, 96)  # radians an arcsecond
_MOST_PAIRS = 60_000  # of overlapping targets. If there are more, some stand for the rest
_SIMULATED, _ANGLES = 600, 8
_BLURS = np.array([0, 0.5, 1]).reshape(-1, 1, 1, 1)  # shares of `centre_error`


class StackedProfile:
    """Arrays are [target, ring]. A target's weight in a ring is its inverse variance there."""

    def __init__(
        self,
        rows: Sequence[Row],
        profiles: Sequence[list[Row]],
        cosmology: Cosmology,
        settings: TargetSettings,
    ) -> None:
        """`rows` are the targets' own in halos.csv."""
        self._cosmology, self._settings, self._profiles = cosmology, settings, profiles
        self._z = np.array([row["z"] for row in rows])
        places = [[row.get(f"given_{name}", row[name]) for row in rows] for name in ("ra", "dec")]
        self._places = projection.unit_vectors(*np.array(places)).T / ARCSEC
        weights = self._column("delta_sigma_error", np.inf) ** -2
        self._weights = weights / (weights.sum(0) + 1e-300)
        # In solar masses a square parsec: each target's ΔΣ for a shear of 1.
        self._sigma_crit = np.array([p[0]["delta_sigma_error"] / p[0]["error"] for p in profiles])

    def _column(self, name: str, missing: float = 0.0) -> Array:
        values = np.full((len(self._profiles), RINGS), missing)
        for target, rings in zip(values, self._profiles, strict=True):
            target[[ring["ring"] - 1 for ring in rings]] = [r.get(name, missing) for r in rings]
        return values

    def _mean(self, name: str, missing: float = 0.0) -> Array:
        return (self._weights * self._column(name, missing)).sum(0)

    def tables(
        self, m200: Array, wrong_share: float, rng: np.random.Generator
    ) -> tuple[list[Row], list[Row]]:
        """A row for each ring that holds a galaxy, and one for each pair of such rings.

        The fit is the mean profile of halos with masses like `m200`, and that share of wrong
        centres. Its height is fitted by least squares, and so is how far the right centres are
        off, which rounds the innermost rings.
        """
        rings = np.flatnonzero(self._weights.any(0))
        radii, signal = self._mean("radius_mpc")[rings], self._mean("delta_sigma")[rings]
        weights, cross = self._weights[:, rings], self._mean("delta_sigma_cross")[rings]
        tried = self._simulated(radii, m200, wrong_share, rng)
        covariance = self.noise_covariance()[np.ix_(rings, rings)]
        covariance += np.cov(tried[1].T) * (weights.T @ weights)
        shapes = tried.mean(1)
        filters = np.linalg.solve(covariance, shapes.T).T
        height_errors = np.vecdot(filters, shapes) ** -0.5
        best = int(np.argmax(filters @ signal * height_errors))
        shape, height_error = shapes[best], height_errors[best]
        height = filters[best] @ signal * height_error**2
        misfit = signal - height * shape
        columns = {
            "ring": rings + 1,
            "targets": (weights > 0).sum(0),
            "galaxies": self._column("galaxies").sum(0)[rings].astype(int),
            "radius_mpc": radii,
            "delta_sigma": signal,
            "delta_sigma_cross": cross,
            "delta_sigma_fit": height * shape,
            "delta_sigma_error": np.sqrt(covariance.diagonal()),
            "delta_sigma_fit_error": height_error * np.abs(shape),
            "boost": self._mean("boost", 1.0)[rings],
            "chi2": np.full(len(rings), misfit @ np.linalg.solve(covariance, misfit)),
        }
        ring, other = np.meshgrid(rings + 1, rings + 1, indexing="ij")
        pairs = {"ring": ring, "other_ring": other, "covariance": covariance}
        return rows_of(columns), rows_of({name: each.ravel() for name, each in pairs.items()})

    def noise_covariance(self) -> Array:
        """Of shape noise and cosmic shear, which targets share where they overlap.

        For a spectrum C, rings a and b about targets i and j, a distance d apart, have the
        covariance ∫ k dk C(k) J₂(kθᵢₐ) J₂(kθⱼᵦ) J₀(kd) / 2π. Each ring's factor is scaled to its
        own known variance, so only the spectrum's form counts: flat, or that of typical sources.
        """
        redshifts, kinds = np.unique(self._z.round(2).clip(0.01), return_inverse=True)
        edges = edges_in_mpc(self._settings) / self._cosmology.plane(redshifts[:, None], 1).arcsec
        k, (first, second, gaps, share) = _WAVENUMBERS, self._overlaps(2 * edges[kinds, -1])
        typical = cosmic_shear.power_of(self._cosmology, np.ones(1), np.ones(1))
        spectra = np.array([np.ones(len(k)), cosmic_shear.spectrum(typical, k) + 1e-60])
        filters = cosmic_shear.ring_filters(edges, k)[..., None, :] * (k * np.sqrt(spectra))
        filters /= np.linalg.norm(filters, axis=-1, keepdims=True)  # [redshift, ring, source, k]
        shapes, total = self._column("shape_error"), self._column("error")
        errors = np.stack([shapes, np.sqrt((total**2 - shapes**2).clip(0))], -1)
        errors *= (self._weights * self._sigma_crit[:, None])[..., None]
        own, shared = np.zeros((2, RINGS, RINGS))
        near = sparse.coo_array((gaps, (first, second)), (len(kinds),) * 2)
        for index, wavenumber in enumerate(k):
            factors = errors * filters[kinds, ..., index]
            own += factors[..., 1].T @ factors[..., 1]
            near.data = special.j0(wavenumber * gaps) / share
            others = (near @ factors.reshape(len(kinds), -1)).reshape(factors.shape)
            shared += np.tensordot(factors, others, ([0, 2], [0, 2]))
        own += np.diag((errors[..., 0] ** 2).sum(0))
        # Targets that tile a field cancel its noise, which so few pairs cannot show reliably.
        scale = np.sqrt(np.outer(own.diagonal(), own.diagonal())) + 1e-150
        sizes, modes = np.linalg.eigh((shared + shared.T) / 2 / scale)
        return own + modes * sizes.clip(0) @ modes.T * scale

    def _overlaps(self, reach: Array) -> tuple[Array, Array, Array, float]:
        """Pairs of targets within `reach`, their distances, and their share of all such pairs."""
        tree, most = spatial.KDTree(self._places), float(np.median(reach))
        stride = int(tree.count_neighbors(tree, most) - tree.n) // _MOST_PAIRS + 1
        some = spatial.KDTree(self._places[::stride])
        pairs = some.sparse_distance_matrix(tree, most, output_type="ndarray")
        pairs = pairs[stride * pairs["i"] != pairs["j"]]
        return stride * pairs["i"], pairs["j"], pairs["v"], some.n / tree.n

    def _simulated(
        self, radii: Array, m200: Array, wrong_share: float, rng: np.random.Generator
    ) -> Array:
        """[blur, halo, ring]: the ΔΣ of NFW halos' reduced shear, about their listed centres."""
        odds = self._weights.sum(1)
        chosen = rng.choice(len(odds), (_SIMULATED, 1, 1), p=odds / odds.sum())
        z, sigma_crit, settings = self._z[chosen], self._sigma_crit[chosen], self._settings
        m200 = np.quantile(m200, (np.arange(_SIMULATED) + 0.5) / _SIMULATED)[:, None, None]
        c200 = mass_function.random_concentration(self._cosmology, m200, z, rng)
        plane = self._cosmology.plane(z, 1.0)._replace(sigma_crit=1e12 * sigma_crit)
        strength, radius = nfw_scales(m200, c200, plane)
        is_wrong = rng.random(z.shape) < wrong_share
        wrong = is_wrong * settings.wrong_offset / plane.h70 / plane.arcsec
        offsets = np.hypot(_BLURS * settings.centre_error, wrong) * rng.rayleigh(1, z.shape)
        turns = np.exp(1j * np.pi * (np.arange(_ANGLES) + 0.5) / _ANGLES)  # one of two like halves
        places = radii[:, None] / plane.arcsec * turns - offsets
        mean, shear = strength / radius * load_profile("nfw").exact(np.abs(places) / radius)
        reduced = shear / np.maximum(1 - mean + shear, shear)  # no shape is longer than a line
        return (sigma_crit * reduced * np.cos(2 * np.angle(places / turns))).mean(-1)
