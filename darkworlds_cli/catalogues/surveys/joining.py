"""Join the tiles' halos into one list, and their maps into one picture."""

import math

import numpy as np
from scipy import ndimage, spatial

from darkworlds_cli.answer import Halo
from darkworlds_cli.catalogues.maps import Maps
from darkworlds_cli.catalogues.regions import Tile
from darkworlds_cli.geometry import projection
from darkworlds_cli.sky import Array, Box

_MOST_PIXELS = 2048  # along a side. A wider survey's one map is coarser than its tiles'


def surest_first(halos: list[Halo], radius: float) -> list[Halo]:
    """Without those within `radius` arcminutes of a surer one, as where two tiles list one halo."""
    rows = [halo.measurements for halo in halos]
    order = sorted(
        range(len(rows)), key=lambda i: (-round(rows[i]["probability"], 4), -rows[i]["snr"])
    )
    ra, dec = (np.array([rows[index][name] for index in order]) for name in ("ra", "dec"))
    vectors = projection.unit_vectors(ra, dec).T
    is_kept = np.ones(len(order), bool)
    for surer, other in sorted(spatial.KDTree(vectors).query_pairs(math.radians(radius / 60))):
        is_kept[other] &= not is_kept[surer]
    return [halos[index] for index, kept in zip(order, is_kept, strict=True) if kept]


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
