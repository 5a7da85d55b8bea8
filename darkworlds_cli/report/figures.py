"""One sky as a matplotlib figure: its maps and, if it was sampled, its traces and corner plot."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Circle

from darkworlds_cli.answer import Draws
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.report.views import View
from darkworlds_cli.sky import Row

_ANSWER, _PANEL_INCHES = "#008a4b", 4.2


def sky_figure(view: View, chains: bool = True) -> Figure:
    """`chains` adds the traces and the corner plot."""
    signal_maps, density, profile = view.signal_maps(), view.density(), view.shear_profile()
    panels = 1 + len(signal_maps) + (density is not None) + bool(profile)
    columns = 4 if panels in (4, 7, 8) else min(panels, 3)
    rows = -(-panels // columns)
    draws = view.answer.draws if chains and np.isfinite(view.answer.positions).any() else None
    heights = [rows * _PANEL_INCHES]
    if draws is not None:
        heights.append(1.8 * _PANEL_INCHES)
    figure = Figure((columns * _PANEL_INCHES * 1.1, sum(heights)), layout="constrained")
    figure.suptitle(view.sky.id, parse_math=False)
    parts = figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]
    axes = (parts[0].add_subplot(rows, columns, index + 1) for index in range(panels))

    _draw_sticks(first := next(axes), view)
    if view.answer.halos or view.truth:
        first.legend(loc="upper right", fontsize="small")
    left, bottom, width, height = view.sky.footprint.box
    extent = left, left + width, bottom, bottom + height
    top = max(4, *(values.max() for values in signal_maps.values()))
    for title, values in signal_maps.items():
        image = (ax := next(axes)).imshow(
            values, "RdBu_r", vmin=-top, vmax=top, origin="lower", extent=extent
        )
        parts[0].colorbar(image, ax=ax, shrink=0.7)
        _finish_field(ax, view, title)
    if density is not None:
        (ax := next(axes)).imshow(
            density, "Purples", interpolation="bilinear", origin="lower", extent=extent
        )
        _finish_field(ax, view, "The posterior's density")
    if profile:
        _draw_profile(next(axes), profile)
    if draws is not None:
        traces, corner = parts[1].subfigures(1, 2, width_ratios=[2, 3])
        _draw_traces(traces, draws)
        _draw_corner(corner, view.answer.matched_lenses())
    return figure


def figure_bytes(figure: Figure, form: str) -> bytes:
    """As `png` or `pdf`, marked as ours."""
    image, maker = io.BytesIO(), {"png": "Software", "pdf": "Creator"}[form]
    figure.savefig(image, format=form, dpi=100, metadata={maker: "darkworlds"})
    return image.getvalue()


def is_written_figure(data: bytes) -> bool:
    return b"tEXtSoftware\0darkworlds" in data[:200] or b"/Creator (darkworlds)" in data


def _draw_sticks(ax: Axes, view: View) -> None:
    places, lengths, phases = view.sticks()
    halves = view.sky.footprint.width / 55 * lengths * np.exp(0.5j * phases)
    ends = np.array([places - halves, places + halves]).T
    ax.add_collection(
        LineCollection(list(np.stack([ends.real, ends.imag], 2)), colors="#39445a", linewidths=0.8)
    )
    _finish_field(ax, view, "Galaxies")


def _finish_field(ax: Axes, view: View, title: str) -> None:
    for halo in view.answer.halos:
        for radius, style in ((halo.r68, "-"), (halo.r95, "--")):
            if radius:
                ax.add_patch(Circle((halo.x, halo.y), radius, fill=False, ec=_ANSWER, ls=style))
    if len(answer := view.answer.positions):
        ax.plot(answer.real, answer.imag, "+", color=_ANSWER, ms=12, mew=2, label="answer")
    if view.truth:
        ax.plot(view.truth.positions.real, view.truth.positions.imag, "kx", ms=8, label="truth")
    left, bottom, width, height = view.sky.footprint.box
    ax.set(xlim=(left, left + width), ylim=(bottom, bottom + height), aspect=1, title=title)
    ax.set_xlabel(view.x_label)


def _draw_profile(ax: Axes, rows: list[Row]) -> None:
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    for name, marker in (("tangential", "o"), ("cross", "x")):
        ax.errorbar(columns["radius"], columns[name], columns["error"], fmt=marker, label=name)
    if "fit" in columns:
        ax.plot(columns["radius"], columns["fit"], color=_ANSWER, label="fit")
    ax.axhline(0, color="0.8", zorder=0)
    ax.set(xscale="log", xlabel="arcsec", title="Shear about the first halo")
    ax.legend()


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
