"""Figures for a paper, one journal column wide."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from darkworlds_cli.catalogues.catalogue import Outline
from darkworlds_cli.catalogues.maps import field_maps
from darkworlds_cli.catalogues.samples.tables import Sample
from darkworlds_cli.errors import InputError
from darkworlds_cli.report import figures, fit_band
from darkworlds_cli.report.readable import MASS_UNIT
from darkworlds_cli.report.views import KAPPA, CatalogueView, Map, View, peak
from darkworlds_cli.sky import Array, Row

_COLUMN_INCHES, _DPI = 3.5, 300
_STYLE = {"font.size": 8, "axes.linewidth": 0.6, "legend.fontsize": 7, "patch.linewidth": 0.6}
_CONTOURS = (3, 5, 7, 10, 15, 20, 30)  # of signal to noise
_MOST_DRAWS = 4000
_MASS_LABEL = r"$M_{200}$ [$10^{14}\,M_\odot$]"
_WEIGH = "weigh it with `infer -c cluster --centre RA,DEC --z-lens Z`"


def paper_figure(view: View, name: str, halo: int) -> Figure:
    """`halo` counts from 1."""
    if name not in ("map", "profile", "concentration"):
        raise InputError(f"there is no figure {name!r}; choose map, profile or concentration")
    if not isinstance(view, CatalogueView):
        raise InputError(
            f"{view.sky.id} is a competition sky, and that figure needs a catalogue with RA and "
            "Dec; leave the figure out, and draw the whole sky (`report --sky ID`)"
        )
    is_survey = isinstance(view.sky, Outline)
    if name == "map" and not (is_survey and view.answer.is_targeted):
        return _map(view.panels(halo))
    if not (count := len(view.answer.halos)):
        raise InputError(f"no halo was found in {view.sky.id}; if you know of one, {_WEIGH}")
    if halo not in range(1, count + 1):
        raise InputError(f"{view.sky.id} has no halo {halo}; choose one from 1 to {count}")
    if is_survey and not view.answer.is_targeted:
        raise InputError(f"a survey keeps no profile or draws of halo {halo}; {_WEIGH}")
    if not view.answer.is_fitted(halo):
        raise InputError(
            f"target {halo} of {view.sky.id} was not fitted, as its warning says; choose another"
        )
    if name == "map":
        return _map(view.panels(halo))
    return (_profile if name == "profile" else _concentration)(view, halo - 1)


def sample_figure(sample: Sample, name: str) -> Figure:
    """Each bin's stacked profile, or mass against the column."""
    if name == "relation":
        return _relation(sample)
    if name != "profile":
        raise InputError(f"a stack has no figure {name!r}; choose profile or relation")
    if not (stacks := sample.stacks()):
        raise InputError(
            "no target has a mass, so there is no stack; give the targets redshifts, or choose "
            "one with --sky and --halo"
        )
    with _styled(0.8 + 2.1 * len(stacks)) as figure:
        axes = figure.subplots(len(stacks), sharex=True, squeeze=False)[:, 0]
        for ax, (title, rings) in zip(axes, stacks.items(), strict=True):
            figures.draw_profile(ax, rings)
            fit = f"χ² = {rings[0]['chi2']:.1f} for {len(rings)} rings"
            ax.set_title(f"{title}; {fit}", fontsize="small", parse_math=False)
            ax.label_outer()
        figures.add_legend(figure)
    return figure


def _relation(sample: Sample) -> Figure:
    if not sample.band:
        raise InputError("that figure needs `darkworlds stack --by COLUMN`, and a detected mass")
    ends = ("m200_low", "m200", "m200_high", "m200_upper95")
    values = [row["value"] for row in sample.band]
    low, middle, high, _ = ([row[end] / MASS_UNIT for row in sample.band] for end in ends)
    with _styled(2.8) as figure:
        ax = figure.add_subplot()
        ax.fill_between(values, low, high, color=figures.ANSWER, alpha=0.22, lw=0, label="68% band")
        ax.plot(values, middle, color=figures.ANSWER, lw=1.2, label="mean")
        for row in sample.points:
            least, mean, most, limit = (row[end] / MASS_UNIT for end in ends)
            if least:
                errors = [[mean - least], [most - mean]]
                ax.errorbar(row["median"], mean, errors, fmt="ko", ms=3.5, label="bin")
            else:
                ax.plot(row["median"], limit, "kv", ms=4, label="95% limit")
        ax.set_xlabel(sample.by or "", parse_math=False)
        ax.set_ylabel(_MASS_LABEL)
        for name in "xy":
            figures.plain_log_axis(ax, name)
        figures.add_legend(figure)
    return figure


@contextlib.contextmanager
def _styled(height: float, columns: int = 1, layout: Any = "compressed") -> Iterator[Figure]:
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = figures.Picture((columns * _COLUMN_INCHES, height), _DPI, layout=layout)
        yield figure
        for ax in figure.axes:  # ticks are made later, when drawn
            ax.tick_params(labelsize=7, width=0.6)


def _map(panels: list[View]) -> Figure:
    """They share one scale of colours."""
    maps = [*map(_mass_map, panels)]
    columns = math.ceil(math.sqrt(len(panels) / 2))
    rows, top = math.ceil(len(panels) / columns), max(shown.top for shown, _ in maps)
    shape = np.clip(max(shown.box[3] / shown.box[2] for shown, _ in maps), 0.4, 1.6)
    levels = [level for level in _CONTOURS if any((snr > level).any() for _, snr in maps)]
    layout = "constrained" if panels[1:] else "compressed"  # which shrinks all to the thinnest
    with _styled(0.4 + rows * (0.5 + 2.2 * shape), columns, layout) as figure:
        places = figure.add_gridspec(rows, columns)
        for index, (view, (shown, snr)) in enumerate(zip(panels, maps, strict=True)):
            ax = figures.field_axes(figure, places[index], view)
            figures.draw_map(ax, shown._replace(top=top))
            if levels:
                placed: Row = {"origin": "lower", "extent": figures.extent(shown.box)}
                ax.contour(snr, levels, colors="0.25", linewidths=0.4, **placed)
                ax.plot([], [], color="0.25", lw=0.4, label=f"S/N {', '.join(map(str, levels))}")
        figures.add_legend(figure, columns=3 * columns)
    return figure


def _mass_map(view: View) -> tuple[Map, Array]:
    """With the signal to noise for its contours. A target keeps only that."""
    if maps := field_maps(view.sky, view.answer, view.settings):
        kappa = maps.images["KAPPA"]
        return Map("", KAPPA, kappa, maps.footprint.box, peak(kappa)), maps.images["SNR"]
    if small := view.maps():
        return small[0], small[0].values
    raise InputError(f"this run keeps no map of {view.sky.id}; solve it again with --overwrite")


def _profile(view: View, index: int) -> Figure:
    if not (rows := view.answer.profiles[index]):
        raise InputError(f"no galaxy lies in the rings about halo {index + 1}; raise --rmax")
    fits = None if view.answer.draws is None else fit_band.drawn_fits(view, index, rows)
    with _styled(2.8) as figure:
        figures.draw_profile(figure.add_subplot(), rows, fits)
        figures.add_legend(figure)
    return figure


def _concentration(view: View, index: int) -> Figure:
    from scipy import stats  # slow to import

    if view.answer.draws is None:
        raise InputError(f"{view.sky.id} has no draws; solve it with `infer -c cluster`")
    masses = {name: values[:, index] for name, values in view.answer.matched_masses().items()}
    if not masses or np.isnan(masses["m200"]).any():
        raise InputError(
            f"halo {index + 1} of {view.sky.id} has no draws of a mass; solve it with "
            "`infer -c cluster`, --z-lens and --z-source or a column of redshifts"
        )
    draws = np.array([masses["c200"], masses["m200"] / MASS_UNIT], float)
    logs = np.log(draws[:, :: draws.shape[1] // _MOST_DRAWS + 1])
    density = stats.gaussian_kde(logs)
    low, high = np.quantile(logs, [0.002, 0.998], axis=1)
    grid = np.array(np.meshgrid(*np.linspace(1.1 * low - 0.1 * high, 1.1 * high - 0.1 * low, 70).T))
    heights = density(grid.reshape(2, -1)).reshape(grid.shape[1:])
    levels = np.quantile(density(logs), [0.05, 0.32])  # 95% and 68% of the draws lie higher
    with _styled(3.0) as figure:
        ax = figure.add_subplot()
        areas = ax.contourf(
            *np.exp(grid), heights, [*levels, np.inf], colors=["#cfe8db", "#74bd99"]
        )
        ax.contour(*np.exp(grid), heights, levels, colors=figures.ANSWER, linewidths=0.7)
        median = ax.plot(*np.median(draws, axis=1), "k+")
        ax.set(xlabel="$c_{200}$", ylabel=_MASS_LABEL)
        for name, inside in zip("xy", grid[:, heights > levels[0]], strict=True):
            span = np.ptp(inside)
            ax.set(**{f"{name}lim": np.exp([inside.min() - span / 6, inside.max() + span / 6])})
            if span > np.log(10):
                figures.plain_log_axis(ax, name)
        keys = [*areas.legend_elements()[0][::-1], *median]
        figures.add_legend(figure, dict(zip(("68%", "95%", "median"), keys, strict=True)))
    return figure
