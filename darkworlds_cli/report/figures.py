"""One sky as a matplotlib figure: its maps and, if it was sampled, its traces and corner plot."""

import io

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, SubFigure

from darkworlds_cli.answer import Draws
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.report import panels
from darkworlds_cli.report.views import View
from darkworlds_cli.sky import Array

_PANEL_INCHES = 4.2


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
        panels.draw_field(ax, view, "Halos" if sticks is None else "Galaxies")
    for each in maps:
        panels.draw_map(ax := next(free), each, bar_height=0.7)
        panels.draw_field(ax, view, each.title)
    if density is not None:
        extent = panels.extent(view.sky.footprint.box)
        ax = next(free)
        ax.imshow(density, "Purples", interpolation="bilinear", origin="lower", extent=extent)
        panels.draw_field(ax, view, "The posterior's density")
    panels.add_key(axes[0])
    if profiled:
        panels.draw_profile(ax := next(free), profiled[1])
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
