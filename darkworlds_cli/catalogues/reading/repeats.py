"""Find the rows that repeat a galaxy, as where chips or tiles overlap.

Copies of one galaxy lie close together and have like shapes. True neighbours may lie as close, but
their shapes are unrelated. So close pairs are grouped by separation, and a group is taken to hold
copies only if its shapes agree far more often than chance allows.
"""

import numpy as np

from darkworlds_cli.sky import Array

_EDGES = np.array([1e-4, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0])  # of the groups, in arcseconds
_REACH = _EDGES[-1] / 3600
_MOST_BETWEEN = 6  # rows of a strip that may lie between two copies


def repeated(ra: Array, dec: Array, e: Array) -> Array:
    """A mask of every copy but the first of each galaxy. Positions are in degrees."""
    return first_copies(ra, dec, e) != np.arange(len(e))


def first_copies(ra: Array, dec: Array, e: Array) -> Array:
    """For each row, the first that holds its galaxy."""
    from scipy import sparse

    first, second, arcsec = close_pairs(ra, dec)
    unrelated = np.sort(np.abs(np.subtract(*np.random.default_rng(0).choice(e, (2, 2000)))))
    difference = np.abs(e[first] - e[second])
    chance = np.searchsorted(unrelated, difference) / len(unrelated)  # of agreeing so well
    group = np.searchsorted(_EDGES, arcsec)
    limits = np.array([_limit(chance[group == index]) for index in range(len(_EDGES))])
    limits[0] = max(limits[0], 0.05)  # at the very same place, one like pair is enough
    is_copy = (chance <= limits[group]) | (difference < 1e-6)
    links = sparse.coo_array((is_copy[is_copy], (first[is_copy], second[is_copy])), (len(e),) * 2)
    _, galaxy = sparse.csgraph.connected_components(links, directed=False)
    return np.unique(galaxy, return_index=True)[1][galaxy]


def _limit(chance: Array) -> float:
    """The chance up to which one group's pairs are copies. For true neighbours it is uniform."""
    pairs, alike = len(chance), np.count_nonzero(chance < 0.25)
    if alike <= max(0.4 * pairs, pairs / 4 + 4 * np.sqrt(pairs * 3 / 16)):  # 4σ of a binomial
        return -np.inf
    neighbours = 2 * np.count_nonzero(chance > 0.5)
    if neighbours < pairs / 50:
        return np.inf
    # The limit that takes the most copies, less the true neighbours that it takes with them.
    ranked = np.sort(chance)
    return float(ranked[np.argmax(np.arange(pairs) - 2 * neighbours * ranked)])


def close_pairs(ra: Array, dec: Array) -> tuple[Array, Array, Array]:
    """The rows of each pair within reach, and its separation in arcseconds.

    Rows are sorted by RA within strips of Dec, which is several times quicker than a k-d tree.
    A pair that one set of strips divides lies within a strip of a second, staggered set.
    """
    strips = np.floor(dec / _REACH)
    window = min(_REACH / np.cos(np.radians(np.abs(dec).max())), 1.0)  # in RA
    pairs = []
    for stagger in (0, 1):
        key = 400 * np.floor((strips + stagger) / 2) + ra
        order = np.argsort(key)
        key, left = key[order], np.arange(len(key))
        for step in range(1, _MOST_BETWEEN + 2):
            left = left[left + step < len(key)]
            left = left[key[left + step] - key[left] <= window]
            pair = np.stack([order[left], order[left + step]])
            pairs.append(pair[:, strips[pair[0]] // 2 != strips[pair[1]] // 2] if stagger else pair)
    first, second = np.concatenate(pairs, axis=1)
    east = (ra[first] - ra[second]) * np.cos(np.radians(dec[first]))
    arcsec = 3600 * np.hypot(east, dec[first] - dec[second])
    is_close = arcsec < _EDGES[-1]
    return first[is_close], second[is_close], arcsec[is_close]
