"""Check that e1 and e2 refer to the right axes: not flipped, swapped or turned.

Filtered, the shapes give a complex map E + iB, in which a halo is a peak of E. Turning the shapes
by an angle turns that peak's phase by twice as much, and mirroring them spreads it out. So each
peak of |E + iB| votes for its phase, with the shapes as they are and again with them mirrored.

At known centres there is no search to allow for, so a fainter signal will do: that of their stack.
"""

import cmath
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from darkworlds_cli.errors import SettingError
from darkworlds_cli.formats.galaxy_tables import Reading
from darkworlds_cli.lensing import maps
from darkworlds_cli.sky import Array, Sky

_LEAST_PEAK = 3.0  # a peak of signal to noise ν has (ν − 3)² votes
_BELIEVABLE = 4.0  # votes, above those that noise would give
_NOISE_VOTES = 1.5  # times the root of the number of peaks
_BELIEVABLE_ALONE = 9.0  # for a competition sky's one peak, whose ν must then be 6
_BELIEVABLE_AT_CENTRES = 3.5  # ν, which noise passes on some wrong axes in one stack of 600
_APART = 12  # pixels: centres that are closer share their noise, so only one is stacked
_CLEARLY_MORE = 2.5  # times the votes for the shapes as they are
_HARMLESS_PHASE = math.radians(25)
_MARGIN, _MARGIN_SHARE = 16, 0.6  # pixels, or this share of the way from the edge to the middle


class Poll(NamedTuple):
    snr: Array
    votes: complex
    believable: float  # the fewest votes that noise would not give
    at_centres: Array = np.zeros(0)  # E + iB at those that are known


Polls = Sequence[Poll]  # of the shapes as they are, and mirrored


class CentreSums(NamedTuple):
    """The sums of E + iB at some known centres, with the shapes as they are and mirrored."""

    given: complex = 0
    mirrored: complex = 0
    centres: int = 0

    @classmethod
    def of(cls, polls: Polls) -> "CentreSums":
        given, mirrored = (complex(poll.at_centres.sum()) for poll in polls)
        return cls(given, mirrored, len(polls[0].at_centres))

    def __add__(self, other: Any) -> "CentreSums":
        return CentreSums(*map(operator.add, self, other))

    @property
    def confirms(self) -> bool:
        """Whether the shapes as they are show a halo, and better than on any other axes."""
        others = max(abs(self.given.imag), abs(self.mirrored))
        return self.given.real > max(_LEAST_PEAK * math.sqrt(self.centres), others)

    def polls(self, tries: int = 1) -> Polls:
        """Each stands or falls by its best quarter turn. The more stacks are tried, the higher
        noise reaches in one of them.
        """
        snrs = np.array(self[:2]) / math.sqrt(max(self.centres, 1))
        turns = np.exp(0.5j * math.pi * np.round(np.angle(snrs) / (math.pi / 2)))
        squares = (snrs / turns).real ** 2
        believable = _BELIEVABLE_AT_CENTRES**2 + 2 * math.log(tries)
        return [Poll(*each, believable) for each in zip(snrs, squares * turns, strict=True)]


def is_clearly_better(polls: Polls, others: Polls) -> bool:
    best, rival = (max(each, key=lambda poll: abs(poll.votes)) for each in (polls, others))
    return abs(best.votes) > max(best.believable, _CLEARLY_MORE * abs(rival.votes))


def judge(name: str, polls: Polls, reading: Reading) -> bool:
    """Refuse, with the options to use, shapes that show their halos clearly better on other axes.

    Returns whether they confirm the present axes, which faint halos do not.
    """
    given, mirrored = polls
    is_mirrored = abs(mirrored.votes) > abs(given.votes)
    snr, votes, believable, _ = mirrored if is_mirrored else given
    if abs(votes) < believable or (is_mirrored and abs(votes) < _CLEARLY_MORE * given.votes.real):
        return False
    # Noise turns a peak by about 1 / ν. Most mistakes are quarter turns, so prefer those.
    phase, highest = -cmath.phase(votes), float(np.abs(snr).max())
    quarter = round(phase / (math.pi / 2)) * math.pi / 2
    if abs(phase - quarter) < max(4 / highest, _HARMLESS_PHASE):
        phase = quarter
    if is_mirrored or phase:
        raise SettingError(
            f"{name}: the shapes look {_mistake(is_mirrored, phase)}. Another convention peaks at "
            f"S/N {highest:.1f}, and this one at {given.snr.real.max():.1f}. "
            f"Use {_advice(reading, is_mirrored, phase)}, or --no-sign-check to insist",
            setting="convention",
        )
    return True


def pixel_polls(sky: Sky) -> Polls:
    """Only the main halo votes, through a broad filter whose map is quick to make.

    It votes on E alone, so on signs but not on turns. These skies come by the thousand, and in
    about one in a hundred the main halo lies so near an edge that its peak looks turned.
    """
    snrs = (maps.snr_map(sky.with_shapes(e), 2.5 * sky.filter_core) for e in (sky.e, sky.e.conj()))
    return [Poll(s, _votes(s.ravel()[[np.abs(s).argmax()]]), _BELIEVABLE_ALONE) for s in snrs]


def catalogue_polls(sky: Sky, centres: Array) -> Polls:
    """Every peak votes. The imports are slow, and the competition's skies are spared them."""
    from scipy import ndimage

    from darkworlds_cli.lensing.matched_filter import MatchedFilter
    from darkworlds_cli.lensing.shear_grid import ShearGrid

    grid = ShearGrid.of(sky)
    matched = MatchedFilter(grid)
    # Trust falls from 1 to 0 towards the edge, where a peak is seen from one side only. There the
    # shear of a halo inside the field makes a peak on any axes, and of any phase.
    inside = ndimage.distance_transform_edt(np.pad(grid.covered, 1))[1:-1, 1:-1]
    trust = np.minimum(inside / min(_MARGIN, _MARGIN_SHARE * inside.max()), 1)
    indices = map(grid.index_of, centres[sky.footprint.contains(centres.real, centres.imag)])
    apart = {(row // _APART, column // _APART): (row, column) for row, column in indices}
    polls, places = [], tuple(np.reshape([*apart.values()], (-1, 2)).T.astype(int))
    for each in (grid, grid.with_shapes(grid.pixels.e.conj())):
        snr = matched.snr(each)
        height = np.abs(snr)
        peaks = (snr * trust)[height == ndimage.maximum_filter(height, 9)]
        # On the right axes B is pure noise. Failed measurements raise it, and make false peaks.
        b_mode = (snr * cmath.exp(-1j * cmath.phase(_votes(peaks)))).imag[trust > 0]
        peaks /= (noise := max(1.0, float(b_mode.std())))
        voters = np.count_nonzero(np.abs(peaks) > _LEAST_PEAK)
        believable = _BELIEVABLE + _NOISE_VOTES * math.sqrt(voters)
        polls.append(Poll(snr, _votes(peaks), believable, snr[places] / noise))
    return polls


def _votes(peaks: Array) -> complex:
    peaks = peaks[np.abs(peaks) > _LEAST_PEAK]
    return complex(np.sum(peaks / np.abs(peaks) * (np.abs(peaks) - _LEAST_PEAK) ** 2))


def _mistake(is_mirrored: bool, phase: float) -> str:
    quarters = phase / (math.pi / 2)
    if quarters % 2 == 0:
        return "to have a wrong sign"
    return "to have e1 and e2 swapped" if is_mirrored and quarters % 1 == 0 else "turned"


def _advice(reading: Reading, is_mirrored: bool, phase: float) -> str:
    """The options that do what the given ones did, then mirror the shapes and turn their phase."""
    given = 2 * math.radians(reading.turn) + math.pi * reading.flip_e1
    turn = round(math.degrees(phase + (-given if is_mirrored else given)) / 2) % 180
    flip_e1 = 45 < turn < 135  # negating both is a turn by 90°
    flip_e2 = flip_e1 ^ is_mirrored ^ reading.flip_e1 ^ reading.flip_e2
    turn = (turn - 90 * flip_e1 + 90) % 180 - 90
    options = {"--flip-e1": flip_e1, "--flip-e2": flip_e2, f"--turn {turn}": turn}
    advice = " ".join(option for option, is_needed in options.items() if is_needed)
    if not advice and reading.layout not in (None, "none"):  # whose own signs would apply
        advice = "--no-flip-e2"
    if not advice:
        return "no flip option and no --turn" if reading.turn else "no flip option"
    was_changed = reading.flip_e1 or reading.flip_e2 or reading.turn
    return f"{advice} as the only flip or turn" if was_changed else advice
