"""One sky in matplotlib: its maps, traces and corner plot, in panels that `paper.py` uses too."""

import io

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Circle
from matplotlib.patheffects import withStroke
from matplotlib.ticker import LogLocator, NullFormatter

from darkworlds_cli.answer import Draws, Halo
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.report.views import KAPPA, SNR, Map, View
from darkworlds_cli.sky import Array, Box, Row

_PANEL_INCHES = 4.2

ANSWER = "#008a4b"
_QUANTITIES = {KAPPA: r"Convergence $\kappa$", SNR: "Signal to noise"}
# The least probability of each class of a survey's halos, and its marker's size and line.
_CLASSES = ((0.9, 7.0, 1.1), (0.5, 4.5, 0.7), (0.0, 1.6, 0.25))
_MOST_NUMBERED = 12
_OUTLINE = [withStroke(linewidth=2.2, foreground="w")]  # shows a mark on any colour


def sky_figure(view: View, chains: bool = True) -> Figure:
    """`chains` adds the traces and the corner plot."""
    sticks, maps, density = view.sticks(), view.maps(), view.density()
    profiled = next(((n, rows) for n, rows in enumerate(view.answer.profiles, 1) if rows), None)
    has_galaxies = sticks is not None or not maps  # with neither, the halos alone are marked
    count = has_galaxies + len(maps) + (density is not None) + bool(profiled)
    columns = 4 if count in (4, 7, 8) else min(count, 3)
    rows, inches = -(-count // columns), _PANEL_INCHES * (2 if count == 1 else 1)
    draws = view.answer.draws if chains and np.isfinite(view.answer.positions).any() else None
    heights = [rows * inches]
    if draws is not None:
        heights.append(1.8 * _PANEL_INCHES)
    figure = Figure((columns * inches * 1.2, sum(heights)), layout="constrained")
    figure.suptitle(view.sky.id, parse_math=False)
    parts = figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]
    axes = [parts[0].add_subplot(rows, columns, index + 1) for index in range(count)]
    free = iter(axes)

    if has_galaxies:
        ax = next(free)
        if sticks is not None:
            _draw_sticks(ax, view.sky.footprint.width / 55, *sticks)
        draw_field(ax, view, "Halos" if sticks is None else "Galaxies")
    for each in maps:
        draw_map(ax := next(free), each, bar_height=0.7)
        draw_field(ax, view, each.title)
    if density is not None:
        ax, limits = next(free), extent(view.sky.footprint.box)
        ax.imshow(density, "Purples", interpolation="bilinear", origin="lower", extent=limits)
        draw_field(ax, view, "The posterior's density")
    if axes[0].get_legend_handles_labels()[0]:
        axes[0].legend(loc="upper right", fontsize="small", handletextpad=0.2)
    if profiled:
        draw_profile(ax := next(free), profiled[1])
        ax.set_title(f"Shear about halo {profiled[0]}")
    if draws is not None:
        traces, corner = parts[1].subfigures(1, 2, width_ratios=[2, 3])
        _draw_traces(traces, draws)
        _draw_corner(corner, view.answer.matched_lenses())
    return figure


def figure_bytes(figure: Figure, form: str) -> bytes:
    """As `png` or `pdf`, marked as ours."""
    image, maker = io.BytesIO(), {"png": "Software", "pdf": "Creator"}[form]
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # journals refuse the default, Type 3
        figure.savefig(image, format=form, dpi=figure.dpi, metadata={maker: "darkworlds"})
    return image.getvalue()


def is_written_figure(data: bytes) -> bool:
    return b"tEXtSoftware\0darkworlds" in data[:200] or b"/Creator (darkworlds)" in data


def _draw_sticks(ax: Axes, longest: float, places: Array, lengths: Array, phases: Array) -> None:
    halves = longest * lengths * np.exp(0.5j * phases)
    ends = np.array([places - halves, places + halves]).T
    ax.add_collection(
        LineCollection(list(np.stack([ends.real, ends.imag], 2)), colors="#39445a", linewidths=0.8)
    )


def _draw_traces(part: SubFigure, draws: Draws) -> None:
    traces = {"log posterior": draws.log_posterior}
    for name in ("x", "y", "strength"):
        traces[f"sum of {name}"] = np.nansum(getattr(draws, name), axis=2)
    axes = part.subplots(len(traces), sharex=True)
    for ax, (name, values) in zip(axes, traces.items(), strict=True):
        ax.plot(values, lw=0.6)
        ax.set_ylabel(name)
    axes[0].set_title("A line for each walker")
    axes[-1].set_xlabel("saved step")


def _draw_corner(part: SubFigure, draws: Lenses) -> None:
    """The first halo's position and strength, and the next two's positions."""
    fitted = np.flatnonzero(np.isfinite(draws.x[0]))  # a target may have no fit
    columns = [
        (f"{name}{halo + 1}", getattr(draws, name)[:, halo])
        for halo in fitted[:3]
        for name in (("x", "y", "strength") if halo == fitted[0] else ("x", "y"))
    ]
    axes = part.subplots(len(columns), len(columns), sharex="col")
    for (row, column), ax in np.ndenumerate(axes):
        (y_name, y), (x_name, x) = columns[row], columns[column]
        if column > row:
            ax.set_axis_off()
        elif column == row:
            ax.hist(x.astype(float), 25, color="#6a3d9a")
        else:
            ax.plot(x, y, ".", ms=2, color="#6a3d9a", alpha=0.5)
        ax.tick_params(labelsize="x-small", left=column < row, labelleft=column == 0 < row)
        if row == len(columns) - 1:
            ax.set_xlabel(x_name)
        if column == 0 < row:
            ax.set_ylabel(y_name)


def extent(box: Box) -> tuple[float, float, float, float]:
    left, bottom, width, height = box
    return left, left + width, bottom, bottom + height


def draw_map(ax: Axes, shown: Map, bar_height: float = 1.0) -> None:
    scale = Normalize(-shown.top, shown.top)
    image = ax.imshow(shown.values, "RdBu_r", scale, origin="lower", extent=extent(shown.box))
    ax.set_facecolor("0.9")  # where there are no galaxies
    ax.figure.colorbar(image, ax=ax, label=_QUANTITIES[shown.quantity], shrink=bar_height, pad=0.03)


def draw_field(ax: Axes, view: View, title: str = "") -> None:
    """The halos, the truth and the axes, over whatever is there."""
    halos = view.answer.halos
    if any("probability" in halo.measurements for halo in halos):
        _mark_by_probability(ax, halos)
    elif halos:
        _mark(ax, halos)
    if view.truth:
        ax.plot(view.truth.positions.real, view.truth.positions.imag, "kx", ms=8, label="truth")
    if graticule := view.graticule():
        for line in graticule.lines:
            ax.plot(line.real, line.imag, color="0.4", lw=0.4, ls=":")
        for axis, ticks in ((ax.xaxis, graticule.ra), (ax.yaxis, graticule.dec)):
            axis.set_ticks([place for place, _ in ticks], [label for _, label in ticks])
        ax.set(xlabel="Right ascension", ylabel="Declination")
    else:
        ax.set_xlabel(view.sky.unit)
    limits = extent(view.sky.footprint.box)
    ax.set(xlim=limits[:2], ylim=limits[2:], aspect=1, title=title)


def _mark(ax: Axes, halos: tuple[Halo, ...]) -> None:
    x, y = [halo.x for halo in halos], [halo.y for halo in halos]
    ax.plot(x, y, "+", color=ANSWER, ms=9, mew=1.2, label="answer", path_effects=_OUTLINE)
    for number, halo in enumerate(halos, 1):
        for radius, style in ((halo.r68, "-"), (halo.r95, "--")):
            if radius:
                ax.add_patch(Circle((halo.x, halo.y), radius, fill=False, ec=ANSWER, ls=style))
        if 1 < len(halos) <= _MOST_NUMBERED and np.isfinite(halo.x):
            place = halo.x, halo.y
            ax.annotate(
                str(number), place, (6, 6), textcoords="offset points", path_effects=_OUTLINE
            )


def _mark_by_probability(ax: Axes, halos: tuple[Halo, ...]) -> None:
    x, y, probability = np.array([(h.x, h.y, h.measurements["probability"]) for h in halos]).T
    is_left = np.ones(len(halos), bool)
    for least, size, line in _CLASSES:
        chosen = is_left & (probability >= least)
        is_left &= ~chosen
        label = f"$P$ ≥ {least}" if least else "less likely"
        ax.plot(x[chosen], y[chosen], "o", mfc="none", mec=ANSWER, ms=size, mew=line, label=label)


def draw_profile(ax: Axes, rows: list[Row], fits: Array | None = None) -> None:
    """As ΔΣ if the rows have it. `fits`, [draw, ring], give the fit as a median and a band."""
    if "delta_sigma" in rows[0]:
        names = ["radius_mpc", "delta_sigma"]
        names += [f"delta_sigma_{name}" for name in ("cross", "error", "fit")]
        ax.set(xlabel="$R$ [Mpc]", ylabel=r"$\Delta\Sigma$ [$M_\odot\,\mathrm{pc}^{-2}$]")
    else:
        names = ["radius", "tangential", "cross", "error", "fit"]
        ax.set(xlabel=r"$\theta$ [arcsec]", ylabel="Reduced shear")
    radius, along, cross, error, fit = (
        np.array([row.get(name, np.nan) for row in rows]) for name in names
    )
    ax.axhline(0, color="0.8", lw=0.8, zorder=0)
    if fits is not None or "delta_sigma_fit_error" in rows[0]:
        spread = np.array([row.get("delta_sigma_fit_error", 0) for row in rows])
        low, high = fit - spread, fit + spread
        if fits is not None:
            low, fit, high = np.quantile(fits, [0.16, 0.5, 0.84], axis=0)
        ax.fill_between(radius, low, high, color=ANSWER, alpha=0.22, lw=0, label="68% band")
    if np.isfinite(fit).any():
        ax.plot(radius, fit, color=ANSWER, lw=1.2, label="fit")
    ax.errorbar(radius, along, error, fmt="o", color="k", ms=3.5, lw=0.9, label="tangential")
    # Set aside a little, so that the bars do not hide each other.
    ax.errorbar(1.04 * radius, cross, error, fmt="x", color="0.55", ms=3.5, lw=0.7, label="cross")
    plain_log_axis(ax, "x")
    ax.legend(frameon=False)


def plain_log_axis(ax: Axes, name: str) -> None:
    """Labelled 0.2, 0.5, 1, and not in powers of ten."""
    ax.set(**{f"{name}scale": "log"})
    axis = getattr(ax, f"{name}axis")
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())
