"""One sky in matplotlib: its maps, traces and corner plot, in panels that `paper.py` uses too."""

import io
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Circle
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.ticker import LogLocator, NullFormatter

from darkworlds_cli.answer import Draws, Halo
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.maps import wcs_header
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.report.views import KAPPA, SNR, Map, View
from darkworlds_cli.sky import Array, Box, Row

_PANEL_INCHES = 4.2

ANSWER = "#008a4b"
_QUANTITIES = {KAPPA: r"Convergence $\kappa$", SNR: "Signal to noise"}
# The least probability of each class of a survey's halos, and its marker's size and line.
_CLASSES = ((0.9, 7.0, 1.1), (0.5, 4.5, 0.7), (0.0, 1.6, 0.25))
_MOST_NUMBERED = 12
# Red and blue without their darkest shades, on which no mark would show.
_COLOURS = ListedColormap(matplotlib.colormaps["RdBu_r"](np.linspace(0.18, 0.82, 256)))
_OUTLINE = [withStroke(linewidth=1.6, foreground="w")]
# Four arms about an open middle, which leaves a small 68% circle in view.
_ARMS = np.outer([1, 1j, -1, -1j], [0.55, 1]).reshape(-1, 1).view(float)
_OPEN_CROSS = Path(_ARMS, [Path.MOVETO, Path.LINETO] * 4)
_BARS = (1, 2, 5, 10, 20, 60, 120, 300, 600, 1200, 3600, 7200, 18_000, 36_000)  # in arcseconds
_WIDEST_WITH_BAR = 40 * 3600  # across a wider map, the scale varies
_FEWEST_IN_RING = 10  # galaxies, for it to count in a profile's scale


class Picture(Figure):
    """A figure that Jupyter shows, even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return figure_bytes(self, "png")


def sky_figure(view: View, chains: bool = True) -> Figure:
    """`chains` adds the traces and the corner plot."""
    sticks, density = view.sticks(), view.density()
    halo, rings = next(((n, r) for n, r in enumerate(view.answer.profiles, 1) if r), (1, []))
    maps = [(panel, each) for panel in view.panels(halo) for each in panel.maps()]
    has_galaxies = sticks is not None or not view.maps()  # with neither, the halos are marked
    count = has_galaxies + len(maps) + (density is not None) + bool(rings)
    columns = 4 if count in (4, 7, 8) else min(count, 3)
    rows, inches = -(-count // columns), _PANEL_INCHES * (2 if count == 1 else 1)
    draws = view.answer.draws if chains and np.isfinite(view.answer.positions).any() else None
    heights = [rows * inches]
    if draws is not None:
        heights.append(1.8 * _PANEL_INCHES)
    figure = Picture((columns * inches * 1.2, sum(heights)), layout="constrained")
    figure.suptitle(view.sky.id, parse_math=False)
    parts = figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]
    free = iter(parts[0].add_gridspec(rows, columns))

    if has_galaxies:
        ax = field_axes(parts[0], next(free), view, "Halos" if sticks is None else "Galaxies")
        if sticks is not None:
            _draw_sticks(ax, view.sky.footprint.width / 55, *sticks)
    for panel, each in maps:
        draw_map(field_axes(parts[0], next(free), panel, each.title), each, bar_height=0.7)
    if density is not None:
        ax = field_axes(parts[0], next(free), view, "The posterior's density")
        limits = extent(view.sky.footprint.box)
        ax.imshow(density, "Purples", interpolation="bilinear", origin="lower", extent=limits)
    if rings:
        draw_profile(parts[0].add_subplot(next(free), title=f"Shear about halo {halo}"), rings)
    add_legend(parts[0], columns=3 * columns)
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
    placed: Row = {"origin": "lower", "extent": extent(shown.box), "interpolation": "bilinear"}
    image = ax.imshow(shown.values, _COLOURS, scale, **placed)
    ax.set_facecolor("0.9")  # where there are no galaxies
    ax.figure.colorbar(image, ax=ax, label=_QUANTITIES[shown.quantity], shrink=bar_height, pad=0.03)


def field_axes(part: Figure | SubFigure, place: Any, view: View, title: str = "") -> Axes:
    """With the halos and the truth marked. Its data coordinates are the sky's x and y."""
    sky, halos = view.sky, view.answer.halos
    if isinstance(sky, Catalogue):
        ax = _world_axes(part, place, view, sky)
    else:
        ax = part.add_subplot(place, xlabel=f"x [{sky.unit}]", ylabel=f"y [{sky.unit}]")
    left, right, bottom, top = extent(sky.footprint.box)
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect=1, title=title)
    shown = {n: h for n, h in enumerate(halos, 1) if left <= h.x <= right and bottom <= h.y <= top}
    if any("probability" in halo.measurements for halo in halos):
        _mark_by_probability(ax, halos)
    elif shown:
        _mark(ax, shown, is_numbered=len(halos) > 1 and len(shown) <= _MOST_NUMBERED)
    if isinstance(sky, Catalogue):
        _mark_given(ax, sky, [halo.measurements for halo in shown.values()])
    if isinstance(sky, Catalogue) and right - left < _WIDEST_WITH_BAR:
        profiles = enumerate(view.answer.profiles, 1)
        _add_scale_bar(ax, right - left, [rows[0] for n, rows in profiles if rows and n in shown])
    if view.truth:
        ax.plot(view.truth.positions.real, view.truth.positions.imag, "kx", ms=8, label="truth")
    return ax


def _world_axes(part: Figure | SubFigure, place: Any, view: View, sky: Catalogue) -> Any:
    from astropy.wcs import WCS

    ax: Any = part.add_subplot(place, projection=WCS(wcs_header(sky.origin, sky.is_equal_area)))
    for axis, name in zip(ax.coords, ("Right ascension", "Declination"), strict=True):
        axis.set_format_unit("deg", decimal=True)
        axis.set_axislabel(name)
        axis.set_ticks(number=4, size=2.5, width=0.6)
        axis.set_ticklabel(size="small", exclude_overlapping=True)
    if (graticule := view.graticule()) and graticule.lines:  # north turns across the map
        ax.coords.grid(color="0.4", linewidth=0.4, linestyle=":")
    return ax


def _mark(ax: Axes, halos: dict[int, Halo], is_numbered: bool) -> None:
    """`halos` go by their numbers."""
    x, y = np.transpose([(halo.x, halo.y) for halo in halos.values()])
    size = 14 if len(halos) <= _MOST_NUMBERED else 5
    cross: Row = {"marker": _OPEN_CROSS, "color": ANSWER, "path_effects": _OUTLINE, "snap": False}
    ax.plot(x, y, ls="", ms=size, mew=1.1, label="halo", **cross)
    for name, style, width in (("r68", "-", 0.7), ("r95", "--", 0.35)):
        line: Row = {"color": "k", "ls": style, "lw": width, "zorder": 3}
        for halo in (having := [halo for halo in halos.values() if halo.row[name]]):
            ax.add_patch(Circle((halo.x, halo.y), halo.row[name], fill=False, **line))
        if having:
            ax.plot([], [], label=f"{name[1:]}% circle", **line)
    for number, halo in halos.items() if is_numbered else ():
        place = halo.x, halo.y
        ax.annotate(str(number), place, (7, 7), textcoords="offset points", path_effects=_OUTLINE)


def _mark_given(ax: Axes, sky: Catalogue, rows: list[Row]) -> None:
    if given := [(row["given_ra"], row["given_dec"]) for row in rows if "given_ra" in row]:
        x, y = sky.x_y(*np.transpose(given))
        size = 7 if len(rows) <= _MOST_NUMBERED else 2.5
        ax.plot(x, y, "s", color="#2b2bd0", mfc="none", ms=size, mew=0.6, label="given centre")


def _add_scale_bar(ax: Any, width: float, rings: list[Row]) -> None:
    """Also in Mpc, if these `rings`, one about each halo, agree on that."""
    from astropy.visualization.wcsaxes import add_scalebar

    arcsec = min(_BARS, key=lambda length: abs(np.log(length * 6 / width)))
    unit, sign = next(pair for pair in ((3600, "°"), (60, "′"), (1, "″")) if pair[0] <= arcsec)
    mpc = {f"{arcsec * r['radius_mpc'] / r['radius']:.2g}" for r in rings if "radius_mpc" in r}
    label = f"{arcsec // unit}{sign}" + (f" = {mpc.pop()} Mpc" if len(mpc) == 1 else "")
    font = {"size": "small"}
    add_scalebar(ax, arcsec / 3600, label, "bottom left", frame=True, pad=0.2, fontproperties=font)
    ax.artists[-1].patch.set(alpha=0.7, linewidth=0)
    ax.artists[-1].set_zorder(1.9)  # under the halos' marks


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
    is_sparse = np.array([row["galaxies"] < _FEWEST_IN_RING for row in rows])
    ends = np.array([along - error, along + error, cross, fit])[:, ~is_sparse | is_sparse.all()]
    _stretch(ax, 3 * error.min(), min(np.nanmin(ends), 0), max(np.nanmax(ends), 0))
    edge = np.clip(along, *ax.get_ylim())
    for marker, is_off in (("kv", along < edge), ("k^", along > edge)):
        if is_off.any():
            ax.plot(radius[is_off], edge[is_off], marker, ms=4, clip_on=False, label="off scale")


def _stretch(ax: Axes, width: float, low: float, high: float) -> None:
    """Make y linear within `width` of zero and logarithmic beyond, with a margin past each end."""
    ax.set_yscale("asinh", linear_width=width)
    steps = np.outer(10.0 ** np.arange(-5, 6), (1, 2, 5)).ravel()
    ticks = steps[steps > width / 2.5]
    ax.set_yticks([*-ticks[::-1], 0, *ticks])
    ax.set_yticks([], minor=True)
    ax.yaxis.set_major_formatter(lambda value, _: f"{value:g}".replace("-", "−"))
    ax.set_ylim(width * np.sinh(np.arcsinh(np.array([low, high]) / width) + np.array([-0.2, 0.2])))


def add_legend(part: Figure | SubFigure, keys: Row | None = None, columns: int = 5) -> None:
    """Above the panels, where it covers nothing. By default it has each of their labels once."""
    marks = (zip(*ax.get_legend_handles_labels(), strict=True) for ax in part.axes)
    if keys := keys or {label: mark for each in marks for mark, label in each}:
        place: Row = {"loc": "outside upper center", "ncols": columns, "frameon": False}
        spaces: Row = {"columnspacing": 0.8, "handlelength": 1.4, "handletextpad": 0.5}
        part.legend(keys.values(), keys, markerscale=0.8, **place, **spaces)


def plain_log_axis(ax: Axes, name: str) -> None:
    """Labelled 0.2, 0.5, 1, and not in powers of ten."""
    ax.set(**{f"{name}scale": "log"})
    axis = getattr(ax, f"{name}axis")
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())
