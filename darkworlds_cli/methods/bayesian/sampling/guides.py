"""The distributions that proposals draw from, fitted to a sky and to its earlier draws."""

import math
from typing import NamedTuple

import numpy as np

from darkworlds_cli.compiled.arrays import Cube, Matrix, Vector
from darkworlds_cli.compiled.fastmath import below, count_below, weighted_choice
from darkworlds_cli.compiled.wrappers import kernel
from darkworlds_cli.lensing.prior import FAMILY, HALO_WIDTH, MAIN, Z_MASS, Prior, slot_start
from darkworlds_cli.methods.bayesian.posterior import cell_value
from darkworlds_cli.sky import Array, Box, Sky

# Shares of the likelihood raised to these powers. The flatter ones find a second mode beside a
# dominant one, and keep the proposal's tails wider than the posterior's.
_POWERS, _SHARES = np.array([0.9, 0.45, 0.0]), np.array([0.6, 0.3, 0.1])
_FADE = 0.1  # the weight of each map, against the next one's

_VISITED, _VISITED_SHARE = 96, 0.35
_VISITED_SPACINGS = 0.3  # half the side of the square about each, in galaxy spacings
_NARROW = 0.15  # half of the time the square is this much smaller, to fit a sharp mode

_ARC_GALAXIES, _ARC_SHARE = 12, 0.25
# A site is a rectangle on each side of its galaxy: this far off, and this wide, in Einstein radii.
_NEAR, _FAR, _WIDTH = 0.85, 1.85, 0.6
_X, _Y, _AXIS_X, _AXIS_Y, _PROBABILITY = range(5)  # a galaxy's place and minor axis, and its share

_POSITION_TAILS, _OTHER_TAILS = 2, 8  # ν, which must be even
_PRIOR_DRAWS = 30  # how many draws' worth of trust a family puts in the pooled, diagonal fit


class PositionProposal(NamedTuple):
    """Where to propose a halo: a density over the footprint that is high wherever one would fit.

    It is a mixture of three parts:

    - Matched-filter maps, which show the posterior's broad modes.
    - Arc sites: tiny modes beside very elongated galaxies, where a faint halo would draw a round
      source out into that arc.
    - Visited positions, where walkers have already been, so that what one finds, all can reach.
    """

    density: Matrix  # [y, x]: of the maps' part, per unit area
    cumulative: Vector  # the running total of those cells' probabilities
    arc_sites: Matrix  # [site, the five columns above]
    visited_positions: Matrix  # [(x, y), position]
    reach: float  # half the side of the square about a visited position

    @classmethod
    def of(cls, snr_maps: list[Array], residual: Sky) -> "PositionProposal":
        """From signal-to-noise maps, of which the last counts most, and the last one's shapes."""
        probabilities = np.zeros(snr_maps[0].shape)
        for snr in snr_maps:
            # The likelihood, integrated over a positive strength, goes roughly like this.
            log_odds = snr + np.maximum(snr - 1, 0) ** 2 / 2
            probabilities = probabilities * _FADE + _tempered(log_odds)
        probabilities /= probabilities.sum()
        box_area = residual.footprint.width * residual.footprint.height
        return cls(
            probabilities * (probabilities.size / box_area),
            probabilities.cumsum(),
            _arc_sites(residual),
            np.zeros((2, 0)),
            _VISITED_SPACINGS * residual.spacing,
        )

    def with_visits(self, positions: Array) -> "PositionProposal":
        """With an even sample of these earlier draws [draw, (x, y)] as its visited positions."""
        chosen = np.arange(size := min(len(positions), _VISITED)) * len(positions) // max(size, 1)
        return self._replace(visited_positions=np.ascontiguousarray(positions[chosen].T))


def _tempered(log_odds: Array) -> Array:
    odds = np.exp(_POWERS[:, None] * (log_odds.ravel() - log_odds.max()))
    return (_SHARES / odds.sum(1) @ odds).reshape(log_odds.shape)


def _arc_sites(sky: Sky) -> Array:
    squares = np.abs(sky.e) ** 2
    chosen = np.argsort(-squares, kind="stable")[:_ARC_GALAXIES]
    axes = np.exp(0.5j * np.angle(-sky.e[chosen]))
    odds = _tempered(squares[chosen] / (squares.mean() + 1e-12))
    return np.column_stack([sky.x[chosen], sky.y[chosen], axes.real, axes.imag, odds / odds.sum()])


@kernel
def draw_position(
    proposal: PositionProposal, box: Box, einstein_radius: float
) -> tuple[float, float]:
    """An Einstein radius of 0 leaves the arc sites out."""
    if proposal.visited_positions.shape[1] and np.random.random() < _VISITED_SHARE:
        return _draw_visited(proposal.visited_positions, proposal.reach)
    if einstein_radius > 0 and np.random.random() < _ARC_SHARE:
        return _draw_arc_site(proposal.arc_sites, einstein_radius)
    return _draw_from_maps(proposal, box)


@kernel
def position_density(
    proposal: PositionProposal, box: Box, einstein_radius: float, x: float, y: float
) -> float:
    """The density with which `draw_position` gives this point."""
    density = cell_value(proposal.density, box, x, y)
    if einstein_radius > 0:
        density += _ARC_SHARE * (_arc_density(proposal.arc_sites, einstein_radius, x, y) - density)
    if proposal.visited_positions.shape[1]:
        visited = _visited_density(proposal.visited_positions, proposal.reach, x, y)
        density += _VISITED_SHARE * (visited - density)
    return density


@kernel
def _draw_from_maps(proposal: PositionProposal, box: Box) -> tuple[float, float]:
    cell = count_below(proposal.cumulative[:-1], np.random.random())
    (left, bottom, width, height), (rows, columns) = box, proposal.density.shape
    return (
        left + width * (cell % columns + np.random.random()) / columns,
        bottom + height * (cell // columns + np.random.random()) / rows,
    )


@kernel
def _draw_arc_site(sites: Array, einstein_radius: float) -> tuple[float, float]:
    site = sites[weighted_choice(sites[:, _PROBABILITY])]
    side = einstein_radius if np.random.random() < 0.5 else -einstein_radius
    along = side * (_NEAR + (_FAR - _NEAR) * np.random.random())
    across = side * _WIDTH * (np.random.random() - 0.5)
    return (
        site[_X] + along * site[_AXIS_X] - across * site[_AXIS_Y],
        site[_Y] + along * site[_AXIS_Y] + across * site[_AXIS_X],
    )


@kernel
def _arc_density(sites: Array, einstein_radius: float, x: float, y: float) -> float:
    probability, shrink = 0.0, 1 / einstein_radius
    for i in range(len(sites)):
        dx, dy = (x - sites[i, _X]) * shrink, (y - sites[i, _Y]) * shrink
        along = abs(dx * sites[i, _AXIS_X] + dy * sites[i, _AXIS_Y])
        across = abs(dy * sites[i, _AXIS_X] - dx * sites[i, _AXIS_Y])
        is_inside = (across < _WIDTH / 2) & (along > _NEAR) & (along < _FAR)
        probability += sites[i, _PROBABILITY] * is_inside
    return probability / (2 * (_FAR - _NEAR) * _WIDTH * einstein_radius**2)


@kernel
def _draw_visited(visited: Array, reach: float) -> tuple[float, float]:
    index, reach = below(visited.shape[1]), reach * (_NARROW if below(2) else 1)
    return (
        visited[_X, index] + reach * (2 * np.random.random() - 1),
        visited[_Y, index] + reach * (2 * np.random.random() - 1),
    )


@kernel
def _visited_density(visited: Array, reach: float, x: float, y: float) -> float:
    near = nearer = 0
    for i in range(visited.shape[1]):
        dx, dy = abs(x - visited[_X, i]), abs(y - visited[_Y, i])
        near += (dx < reach) & (dy < reach)
        nearer += (dx < reach * _NARROW) & (dy < reach * _NARROW)
    return (near + nearer / _NARROW**2) / (visited.shape[1] * 8 * reach * reach)


class StudentProposal(NamedTuple):
    """For each family, a heavy-tailed distribution fitted to the strongest halo's draws so far.

    With mean μ and Cholesky factor L, a draw is μ + L·t. The position's two numbers of t follow one
    Student's t, and the rest another with lighter tails: a halo may stray far while its mass and
    shape stay ordinary. In d dimensions, Student's t is z·√(ν / χ²), with a density that goes as (1
    + |t|² / ν)^(−(ν + d) / 2).
    """

    means: Matrix  # [family, HALO_WIDTH]
    roots: Cube  # [family, HALO_WIDTH, HALO_WIDTH]: Cholesky factors
    inverse_roots: Cube
    shares: Vector  # [family]

    @classmethod
    def of(cls, prior: Prior, families: Array, halos: Array) -> "StudentProposal":
        """From draws of one halo [draw, HALO_WIDTH], and the family of each."""
        centre = np.sort(halos, axis=0)[len(halos) // 2]
        gaps = (halos - centre) * prior.varies[MAIN]
        # A few draws in another mode must not stretch this one, so far draws weigh little.
        typical = np.sort(gaps**2, axis=0)[len(halos) * 2 // 3] + 1e-12
        weights = 1 / (1 + (gaps**2 / typical).sum(1) / 30) ** 2
        weights = weights * (
            families % prior.usual_families == np.arange(prior.usual_families)[:, None]
        )
        totals = weights.sum(1) + _PRIOR_DRAWS
        means = weights @ gaps / totals[:, None]
        moments = (weights[:, None] * gaps.T) @ gaps + _PRIOR_DRAWS * np.diag(typical)
        covariances = moments / totals[:, None, None] - means[:, None] * means[..., None]
        roots = np.linalg.cholesky(covariances)
        shares = totals - _PRIOR_DRAWS + 0.05 * len(halos)
        return cls(centre + means, roots, np.linalg.inv(roots), shares / shares.sum())

    @classmethod
    def unfitted(cls) -> "StudentProposal":
        matrices = np.zeros((0, HALO_WIDTH, HALO_WIDTH))
        return cls(np.zeros((0, HALO_WIDTH)), matrices, matrices, np.zeros(0))


class Guides(NamedTuple):
    """All that the proposals draw from. It stays fixed for a run of steps."""

    main: PositionProposal
    faint: PositionProposal
    student: StudentProposal
    archive: Matrix  # earlier draws [draw, number]


@kernel
def draw_student(student: StudentProposal, varies: Array, state: Array, slot: int) -> None:
    """A new family, and new values for those of a halo's numbers that vary."""
    family = weighted_choice(student.shares)
    state[FAMILY] += family - state[FAMILY] % len(student.shares)  # the sky's make-up stays
    stretches = _stretch(_POSITION_TAILS), _stretch(_OTHER_TAILS)
    halo = state[slot_start(slot) :]
    for row in range(HALO_WIDTH):
        if varies[row]:
            halo[row] = student.means[family, row]
    for column in range(HALO_WIDTH):
        if varies[column]:
            step = stretches[int(column >= Z_MASS)] * np.random.standard_normal()
            for row in range(column, HALO_WIDTH):
                halo[row] += student.roots[family, row, column] * step


@kernel
def student_log_density(student: StudentProposal, varies: Array, state: Array, slot: int) -> float:
    """The log density with which `draw_student` gives this state, up to a constant."""
    family, halo = int(state[FAMILY]) % len(student.shares), state[slot_start(slot) :]
    position, others, dimensions, height = 0.0, 0.0, 0, student.shares[family]
    for row in range(HALO_WIDTH):
        if varies[row]:
            whitened = 0.0
            for column in range(row + 1):
                gap = halo[column] - student.means[family, column]
                whitened += student.inverse_roots[family, row, column] * gap * varies[column]
            if row < Z_MASS:
                position += whitened * whitened
            else:
                others, dimensions = others + whitened * whitened, dimensions + 1
            height *= student.inverse_roots[family, row, row]
    of_position = _log_student(position, 2, _POSITION_TAILS)
    return math.log(height) + of_position + _log_student(others, dimensions, _OTHER_TAILS)


@kernel
def _stretch(tails: int) -> float:
    """√(ν / χ²). −2 ln of a product of ν / 2 uniform numbers is χ²."""
    product = 1.0
    for _ in range(tails // 2):
        product *= 1 - np.random.random()
    return math.sqrt(tails / (1e-12 - 2 * math.log(product)))


@kernel
def _log_student(squares: float, dimensions: int, tails: int) -> float:
    return -(tails + dimensions) / 2 * math.log(1 + squares / tails)
