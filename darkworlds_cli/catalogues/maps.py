"""A catalogue's maps as FITS, and its halos as markers for DS9."""

import io
import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from darkworlds_cli.answer import Answer, Halo
from darkworlds_cli.catalogues.catalogue import Catalogue, Outline
from darkworlds_cli.catalogues.regions import Tile
from darkworlds_cli.catalogues.settings import MapSettings
from darkworlds_cli.geometry import projection
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.sky import Array, Box, Footprint, Row, Sky

if TYPE_CHECKING:
    from darkworlds_cli.lensing.matched_filter import MatchedFilter
    from darkworlds_cli.lensing.shear_grid import ShearGrid

_MOST_PIXELS = 2048  # along a side. A wider survey's one map is coarser than its tiles'
_TARGET_CELLS = 64  # along a side of the map that a target keeps


@dataclass(frozen=True)
class Maps:
    """Images [y, x] on the tangent plane at an origin, or on the equal-area one. In arcseconds."""

    images: dict[str, Array]
    origin: projection.Origin
    first: complex  # the centre of the pixel [0, 0]
    pixel: float
    smoothing: float  # of the convergence
    is_equal_area: bool = False

    @property
    def footprint(self) -> Footprint:
        """To the outer edges of the pixels."""
        corner, (ny, nx) = self.first - self.pixel * (0.5 + 0.5j), self.images["SNR"].shape
        box = corner.real, corner.imag, self.pixel * nx, self.pixel * ny
        return Footprint(*box, np.ones((1, 1), bool))

    def pixels_of(self, ra: Array, dec: Array) -> tuple[Array, Array]:
        """Fractional rows and columns."""
        project = projection.equal_area if self.is_equal_area else projection.gnomonic
        x, y = project(ra, dec, self.origin)
        return (y - self.first.imag) / self.pixel, (x - self.first.real) / self.pixel

    def sky_of(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        x, y = self.first.real + self.pixel * columns, self.first.imag + self.pixel * rows
        return projection.deproject(x, y, self.origin, self.is_equal_area)

    def fits(self) -> bytes:
        """Each image with its WCS. The first is the primary one, and the rest are convergences."""
        from astropy.io import fits

        header = fits.Header(wcs_header(self.origin, self.is_equal_area, self.first, self.pixel))
        units, stream = fits.HDUList(), io.BytesIO()
        for name, values in self.images.items():
            unit = (fits.ImageHDU if units else fits.PrimaryHDU)(values.astype(">f4"), header)
            unit.header["EXTNAME"] = name
            unit.header["BTYPE"] = "convergence" if units else "signal to noise"
            if units:
                unit.header["SMOOTH"] = self.smoothing, "the Gaussian's deviation, in arcsec"
            units.append(unit)
        units.writeto(stream, output_verify="ignore")
        return stream.getvalue()

    @classmethod
    def from_fits(cls, data: bytes) -> "Maps":
        """The inverse of `fits`."""
        from astropy.io import fits

        units = fits.open(io.BytesIO(data))
        header, images = units[-1].header, {unit.name: unit.data.astype("f4") for unit in units}
        origin, pixel = (header["CRVAL1"], header["CRVAL2"]), 3600 * header["CDELT2"]
        first = pixel * complex(1 - header["CRPIX1"], 1 - header["CRPIX2"])
        return cls(images, origin, first, pixel, header["SMOOTH"], "ZEA" in header["CTYPE1"])


def wcs_header(
    origin: projection.Origin, is_equal_area: bool, first: complex = 0j, pixel: float = 1.0
) -> Row:
    """By default, the pixels' coordinates are the plane's own x and y."""
    header: Row = {"RADESYS": "ICRS", "LONPOLE": 180.0}
    axes = zip(("RA--", "DEC-"), origin, (first.real, first.imag), (-1, 1), strict=True)
    for number, (name, degrees, start, sign) in enumerate(axes, 1):
        header[f"CTYPE{number}"] = f"{name}-{'ZEA' if is_equal_area else 'TAN'}"
        header[f"CUNIT{number}"], header[f"CRVAL{number}"] = "deg", degrees
        header[f"CRPIX{number}"] = 1 - start / pixel
        header[f"CDELT{number}"] = sign * pixel / 3600
    return header


def grid_and_filter(
    sky: Sky, pixel: float | None = None, cells: float = math.inf
) -> tuple["ShearGrid", "MatchedFilter"]:
    """With this pixel, or else at most `cells` a side. The filter's width follows neither."""
    from darkworlds_cli.lensing.matched_filter import USUAL_RADIUS, MatchedFilter
    from darkworlds_cli.lensing.shear_grid import ShearGrid, usual_pixel

    usual, side = usual_pixel(sky), max(sky.footprint.width, sky.footprint.height)
    grid = ShearGrid.of(sky, pixel or max(usual, side / cells))
    return grid, MatchedFilter(grid, max(USUAL_RADIUS * usual, grid.pixel))


def with_small_map(outline: Outline, sky: Catalogue) -> Outline:
    """Of a target's signal to noise, in a few kilobytes, since a list may have thousands."""
    grid, matched = grid_and_filter(sky, cells=_TARGET_CELLS)
    maps = _signal_to_noise(grid, matched, sky.origin)
    return replace(outline, footprint=maps.footprint, snr=maps.images["SNR"].astype(np.float16))


def maps_of(
    grid: "ShearGrid",
    matched: "MatchedFilter",
    origin: projection.Origin,
    smoothing: float,
    lenses: Lenses | None = None,
) -> Maps:
    """With `lenses`, also the convergence that they leave."""
    maps, kappa = _signal_to_noise(grid, matched, origin), grid.convergence(smoothing)
    images = maps.images | {"KAPPA": kappa.real, "KAPPA_B": kappa.imag}
    if lenses is not None:
        images["RESIDUAL"] = grid.without(lenses).convergence(smoothing).real
    return replace(maps, images=images, smoothing=smoothing)


def _signal_to_noise(
    grid: "ShearGrid", matched: "MatchedFilter", origin: projection.Origin
) -> Maps:
    (xs, ys), snr = grid.axes, np.where(grid.covered, matched.snr(grid).real, np.nan)
    return Maps({"SNR": snr}, origin, complex(xs[0], ys[0]), grid.pixel, smoothing=0.0)


def field_maps(sky: Sky, answer: Answer, settings: MapSettings) -> Maps | None:
    """Drawn from a solved catalogue's galaxies, or else those that were kept in their place."""
    if isinstance(sky, Outline):
        return sky.maps
    if not isinstance(sky, Catalogue):
        return None
    grid, matched = grid_and_filter(sky, settings.resolution)
    smoothing = settings.smoothing_for(sky.spacing, grid.pixel)
    return maps_of(grid, matched, sky.origin, smoothing, answer.typical_lenses())


def blank_maps(like: Maps, origin: projection.Origin, box: Box) -> Maps:
    """To `paint` the tiles on: the equal-area plane about `origin`."""
    left, bottom, width, height = box
    pixel = max(like.pixel, max(width, height) / _MOST_PIXELS)
    shape = math.ceil(height / pixel), math.ceil(width / pixel)
    images = {name: np.full(shape, np.nan, np.float32) for name in like.images}
    first = complex(left + pixel / 2, bottom + pixel / 2)
    return Maps(images, origin, first, pixel, like.smoothing, is_equal_area=True)


def paint(whole: Maps, tile: Tile, maps: Maps) -> None:
    """Fill the pixels that the tile holds from its own maps."""
    from scipy import ndimage

    across, up = np.linspace(-0.5, 0.5, 9)[:, None], np.linspace(-0.5, 0.5, 9)
    outline = np.broadcast_arrays(tile.ra + tile.width * across, tile.dec + tile.height * up)
    shape = next(iter(whole.images.values())).shape
    window = tuple(
        slice(max(int(at.min()) - 2, 0), min(max(int(at.max()) + 3, 0), size))
        for at, size in zip(whole.pixels_of(*outline), shape, strict=True)
    )
    rows, columns = np.mgrid[window]
    ra, dec = whole.sky_of(rows, columns)
    is_held = tile.holds(ra, dec)
    places = np.array(maps.pixels_of(ra[is_held], dec[is_held]))
    for name, image in maps.images.items():
        values = ndimage.map_coordinates(image, places, order=1, cval=np.nan, prefilter=False)
        whole.images[name][window][is_held] = values


def thumbnail(snr: Array, side: int = 480) -> Array:
    """With the highest value of each block of pixels, so that no peak is lost."""
    step = math.ceil(max(snr.shape) / side)
    rows, columns = (np.arange(0, size, step) for size in snr.shape)
    return np.fmax.reduceat(np.fmax.reduceat(snr, rows, axis=0), columns, axis=1)


def ds9_markers(halos: tuple[Halo, ...]) -> str:
    """A target that has no fit is not marked."""
    lines = ["# Region file format: DS9 version 4.1", "icrs"]
    for number, halo in enumerate(halos, 1):
        if np.isnan(halo.x):
            continue
        place = "{ra:.7f},{dec:.7f}".format_map(halo.measurements)
        lines.append(f"point({place}) # point=cross text={{halo {number}}}")
        for radius, dash in ((halo.r68, 0), (halo.r95, 1)):
            if radius:
                lines.append(f'circle({place},{radius:.2f}") # dash={dash}')
    return "\n".join(lines) + "\n"
