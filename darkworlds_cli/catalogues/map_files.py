"""A catalogue's signal-to-noise map as FITS, and its halos as DS9 regions."""

import io

import numpy as np

from darkworlds_cli.answer import Answer
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.projection import Origin, tangent_plane
from darkworlds_cli.lensing import maps
from darkworlds_cli.sky import Array, Row


def map_files(sky: Catalogue, answer: Answer) -> dict[str, bytes]:
    """Each file's contents, by its suffix."""
    xs, ys = maps.filter_grid(sky)
    values = np.where(sky.footprint.covers(xs, ys), maps.snr_map(sky), np.nan)
    regions = _regions([halo.row for halo in answer.halos])
    return {".fits": _image(values, xs, ys, sky.origin), ".reg": regions.encode()}


def _image(values: Array, xs: Array, ys: Array, origin: Origin) -> bytes:
    """An image [y, x] on the tangent plane, with its WCS."""
    from astropy.io import fits

    plane, steps = tangent_plane(origin), np.array([xs[1] - xs[0], ys[1] - ys[0]])
    plane.wcs.crpix = 1 - np.array([xs[0], ys[0]]) / steps
    plane.wcs.cdelt *= steps
    image, stream = fits.PrimaryHDU(values.astype(np.float32), plane.to_header()), io.BytesIO()
    image.header["BTYPE"] = "signal to noise"
    image.writeto(stream)
    return stream.getvalue()


def _regions(halos: list[Row]) -> str:
    lines = ["# Region file format: DS9 version 4.1", "icrs"]
    for number, halo in enumerate(halos, 1):
        place = f"{halo['ra']:.7f},{halo['dec']:.7f}"
        lines.append(f"point({place}) # point=cross text={{halo {number}}}")
        for radius, dash in (("r68", 0), ("r95", 1)):
            if halo[radius]:
                lines.append(f'circle({place},{halo[radius]:.2f}") # dash={dash}')
    return "\n".join(lines) + "\n"
