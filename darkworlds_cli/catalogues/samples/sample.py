"""From targets' answers to a sample's tables."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from darkworlds_cli.answer import Answer, rows_of, with_listed
from darkworlds_cli.catalogues.clusters.measurements import DETECTION, intervals
from darkworlds_cli.catalogues.samples import population
from darkworlds_cli.catalogues.samples.likelihood import Curve
from darkworlds_cli.catalogues.samples.population import MASSES, Fit, fit_population
from darkworlds_cli.catalogues.samples.stacked_profile import StackedProfile
from darkworlds_cli.catalogues.samples.tables import Sample
from darkworlds_cli.catalogues.settings import TargetSettings
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.sky import Array, Row

MOST_BINS = 30
_FEWEST_AVERAGED = 10  # targets with a likelihood. Of fewer, a run gives only the stack

Answers = Iterable[tuple[str, Answer]]  # each with its sky's id


class Member(NamedTuple):
    """A target, with what the sample needs of its answer."""

    sky: str
    halo: int
    row: Row  # as in halos.csv
    listed: Row
    likelihood: Sequence[Sequence] | None
    profile: list[Row]

    @property
    def label(self) -> str:
        return self.row.get("name") or f"target {self.halo} of {self.sky}"

    @property
    def has_profile(self) -> bool:
        return bool(self.row.get("m200") and self.profile and "delta_sigma" in self.profile[0])


def _members(answers: Answers) -> list[Member]:
    return [
        Member(sky, number, halo.row, listed or {}, likelihood, profile or [])
        for sky, answer in answers
        if answer.is_targeted
        for number, (halo, listed, likelihood, profile) in enumerate(
            itertools.zip_longest(answer.halos, answer.listed, answer.likelihoods, answer.profiles),
            1,
        )
    ]


class _Weighed(NamedTuple):
    """Some targets' hierarchical fit, and their stack's rows."""

    fit: Fit
    rings: list[Row]
    pairs: list[Row]

    @property
    def significance(self) -> float:
        """That of the stack's fit, which is linear in the shapes, and allows for overlaps."""
        fits = (ring["delta_sigma_fit"] / ring["delta_sigma_fit_error"] for ring in self.rings)
        return max(next(fits, 0.0), 0.0)

    @property
    def is_detected(self) -> bool:
        return self.significance >= DETECTION


@dataclass(frozen=True)
class Stacker:
    cosmology: Cosmology
    settings: TargetSettings
    seed: int

    def overview(self, answers: Sequence[tuple[str, Answer]]) -> Sample:
        """What a run says of all its targets."""
        if sum(bool(each) for _, one in answers for each in one.likelihoods) >= _FEWEST_AVERAGED:
            return self.weigh(answers)
        members = _members(answers)
        masses = np.array([member.row["m200"] for member in members if member.has_profile])
        rings, _ = self._stack(members, masses, self.settings.wrong_share)
        return Sample(stacked_profile=[ring | {"bin": 1} for ring in rings])

    def weigh(self, answers: Answers, by: str | None = None, edges: Sequence[float] = ()) -> Sample:
        """Fit all the targets, with a relation if `by` names a column, and then each bin."""
        _check_bins(by, edges)
        found, members = Sample(by), _members(answers)
        used, values = self._usable(members, by, found.notes)
        likelihood = population.likelihoods([[Curve(*c) for c in m.likelihood or ()] for m in used])
        if not edges:
            whole = self._fit(used, likelihood)
            self._add_bin(found, whole, values, (None, None))
        if by is not None:
            pivot = float(np.median(values))
            whole = self._fit(used, likelihood, np.log(values / pivot))
            found.relation = _relation(whole, pivot, found.notes)
            found.band = _band(whole.fit, pivot, values) if whole.is_detected else []
        share = _beta_like(whole.fit.draws["wrong_share"])
        for low, high in itertools.pairwise([*edges, np.inf]):
            chosen = (low <= values) & (values < high)
            inside = [*itertools.compress(used, chosen)]
            part = self._fit(inside, likelihood[chosen], None, share) if inside else None
            self._add_bin(found, part, values[chosen], (low, high))
        if edges and (below := int((values < edges[0]).sum())):
            found.notes.append(f"below the first bin, and so only in the relation: {below:,}")
        names = ["m200", "scatter", *(["amplitude", "slope"] if by else []), *self._share]
        found.draws = rows_of({name: whole.fit.draws[name] for name in names})
        masses = dict(zip(map(id, used), _masses(whole), strict=True))
        rows = [_halo_row(member, masses.get(id(member))) for member in members]
        found.halos = with_listed(rows, [member.listed for member in members])
        return found

    def _random(self) -> np.random.Generator:
        """Afresh for each fit, so that none depends on which others were asked for."""
        return np.random.default_rng(self.seed)

    @property
    def _share(self) -> list[str]:
        """It is not learnt if no centre was allowed to be wrong."""
        return ["wrong_share"] if self.settings.centre_error and self.settings.wrong_share else []

    def _usable(
        self, members: list[Member], by: str | None, notes: list[str]
    ) -> tuple[list[Member], Array]:
        """Those with a likelihood and a value of the column, and those values."""
        if self.settings.prior == "mass-function":
            raise InputError(
                "these targets were weighed as lensing peaks, with targets.prior: mass-function. "
                "Noise helped to choose them, so their stack would be too heavy; use their own m200"
            )
        if not (used := [member for member in members if member.likelihood]):
            raise InputError(
                "no target has a likelihood of its mass; weigh them with this release's `infer "
                "--targets`, with redshifts, and under a prior on physical.mass that is not fixed"
            )
        if lost := [member.label for member in members if not member.likelihood]:
            notes.append(f"left out of the sample, with no mass: {some(lost, 3)}")
        values = np.array(_values(used, by) if by else [np.nan] * len(used))
        if by and (gaps := [used[index].label for index in np.flatnonzero(np.isnan(values))]):
            notes.append(f"left out of the sample, with no {by}: {some(gaps, 3)}")
            return [*itertools.compress(used, values > 0)], values[values > 0]
        return used, values

    def _fit(
        self,
        members: list[Member],
        likelihood: Array,
        x: Array | None = None,
        share_prior: tuple[float, float] = population.USUAL_SHARE,
    ) -> _Weighed:
        fit = fit_population(likelihood, x, self._random(), share_prior)
        masses = np.interp(np.linspace(0.001, 0.999, 500), *_cumulative(fit.posteriors.mean(0)))
        wrong_share = float(np.median(fit.draws["wrong_share"]))
        return _Weighed(fit, *self._stack(members, masses, wrong_share))

    def _stack(
        self, members: list[Member], m200: Array, wrong_share: float
    ) -> tuple[list[Row], list[Row]]:
        if not (members := [member for member in members if member.has_profile]):
            return [], []
        rows, profiles = [m.row for m in members], [m.profile for m in members]
        stack = StackedProfile(rows, profiles, self.cosmology, self.settings)
        return stack.tables(m200, wrong_share if self._share else 0.0, self._random())

    def _add_bin(self, found: Sample, part: _Weighed | None, values: Array, span: tuple) -> None:
        label = {"bin": len(found.sample) + 1}
        low, high = (None if end == np.inf else end for end in span)
        row: Row = label | {"low": low, "high": high, "targets": len(values)}
        found.sample.append(row)
        if part is None:
            return
        row |= {"median": float(np.median(values))} if found.by else {}
        row |= intervals({"m200": part.fit.draws["m200"]}, part.is_detected)
        row["significance"] = part.significance
        row |= intervals({name: part.fit.draws[name] for name in ("scatter", *self._share)})
        if not part.fit.converged:
            found.notes.append(f"the fit of bin {label['bin']} did not converge, so it is unsure")
        found.stacked_profile += [ring | label for ring in part.rings]
        found.covariance += [label | pair for pair in part.pairs]


def _check_bins(by: str | None, edges: Sequence[float]) -> None:
    if edges and by is None:
        raise InputError("--bins needs --by, the column that the edges are of")
    if len(edges) > MOST_BINS or not (np.diff([-np.inf, *edges, np.inf]) > 0).all():
        raise InputError(f"--bins must be up to {MOST_BINS} rising numbers, such as 20,28,45")


def _values(members: list[Member], by: str) -> list[float]:
    """NaN for a gap. Only a list's own columns serve: what lensing measured would be circular."""
    known = dict.fromkeys(itertools.chain(*(member.listed for member in members), ["z"]))
    if by not in known:
        raise InputError(f"the list of targets has no column {by}; --by takes {some(known, 12)}")
    values = [(member.row if by == "z" else member.listed).get(by) for member in members]
    fix = "make each a number above 0, or empty, and run `infer` again, which refits nothing"
    for member, value in zip(members, values, strict=True):
        if isinstance(value, str):
            raise InputError(f"some of the list's {by} are not numbers; {fix}")
        if value is not None and not 0 < value < np.inf:
            raise InputError(f"{member.label} has {by} = {value:g}, which has no logarithm; {fix}")
    if len({*values} - {None}) < 2:
        raise InputError(f"the targets' {by} does not vary, so it has no relation; choose another")
    return [np.nan if value is None else value for value in values]


def _relation(whole: _Weighed, pivot: float, notes: list[str]) -> list[Row]:
    """With no mass detected there is no slope or scatter to report, and the amplitude may be 0."""
    rows: list[Row] = []
    for name in ("amplitude", "slope", "scatter"):
        low, value, high = np.quantile(whole.fit.draws[name], [0.16, 0.5, 0.84]).tolist()
        rows.append({"parameter": name, "value": value, "low": low, "high": high})
    if not whole.is_detected:
        notes.append("no mass is detected, so the relation has only an upper limit")
        rows = [rows[0] | {"low": 0.0}, {"parameter": "slope"}, {"parameter": "scatter"}]
    if not whole.fit.converged:
        notes.append("the relation's fit did not converge, so it is unsure")
    return [*rows, {"parameter": "pivot", "value": pivot, "low": pivot, "high": pivot}]


def _band(fit: Fit, pivot: float, values: Array) -> list[Row]:
    """The mean mass, as the bins give it. Scatter puts that above the amplitude's median one."""
    means = fit.draws["amplitude"] * np.exp(fit.draws["scatter"] ** 2 / 2)
    return [
        {"value": value} | intervals({"m200": means * (value / pivot) ** fit.draws["slope"]})
        for value in np.geomspace(values.min(), values.max(), 20).tolist()
    ]


def _beta_like(shares: Array) -> tuple[float, float]:
    """The beta distribution with these draws' mean and variance."""
    mean = float(shares.mean())
    size = mean * (1 - mean) / float(shares.var()) - 1
    return max(mean * size, 1), max((1 - mean) * size, 1)


def _cumulative(posterior: Array) -> tuple[Array, Array]:
    """The probability below each mass, and those masses."""
    return posterior.cumsum() - posterior / 2, MASSES


def _masses(whole: _Weighed) -> Iterable[Row]:
    """Each target's. `m200` is its mean, so that these may be averaged."""
    for posterior in whole.fit.posteriors:
        low, high, upper = np.interp([0.16, 0.84, 0.95], *_cumulative(posterior)).tolist()
        low *= whole.is_detected
        mean = float(posterior @ MASSES)
        yield {"m200": mean, "m200_low": low, "m200_high": high, "m200_upper95": upper}


def _halo_row(member: Member, masses: Row | None) -> Row:
    row = {"sky": member.sky, "halo": member.halo, "name": member.row.get("name")}
    row |= {name: member.row.get(f"given_{name}") for name in ("ra", "dec")}
    row |= {"z": member.row["z"]} | (masses or dict.fromkeys(["m200", "m200_low", "m200_high"]))
    return row | {"m200_alone": member.row.get("m200")}
