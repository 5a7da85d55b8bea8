"""The matplotlib panels that a sky's picture and the figures for a paper share."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.patches import Circle
from matplotlib.patheffects import withStroke
from matplotlib.ticker import LogLocator, NullFormatter

from darkworlds_cli.answer import Halo
from darkworlds_cli.report.views import KAPPA, SNR, Map, View
from darkworlds_cli.sky import Array, Box, Row

ANSWER = "#008a4b"
_QUANTITIES = {KAPPA: r"Convergence $\kappa$", SNR: "Signal to noise"}
# The least probability of each class of a survey's halos, and its marker's size and line.
_CLASSES = ((0.9, 7.0, 1.1), (0.5, 4.5, 0.7), (0.0, 1.6, 0.25))
_MOST_NUMBERED = 12
_OUTLINE = [withStroke(linewidth=2.2, foreground="w")]  # shows a mark on any colour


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


def add_key(ax: Axes) -> None:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="upper right", fontsize="small", handletextpad=0.2)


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
