"""A catalogue's signal-to-noise map as FITS, and its halos as DS9 regions."""

import io

import numpy as np

from darkworlds_cli.answer import Answer
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.projection import Origin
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

    image, stream = fits.PrimaryHDU(values.astype(np.float32)), io.BytesIO()
    axes = (1, "RA---TAN", xs, -1, origin[0]), (2, "DEC--TAN", ys, 1, origin[1])
    for axis, kind, centres, sign, middle in axes:
        step = centres[1] - centres[0]
        cards = {"CTYPE": kind, "CUNIT": "deg", "CRVAL": middle, "CRPIX": 1 - centres[0] / step}
        for key, value in (cards | {"CDELT": sign * step / 3600}).items():
            image.header[f"{key}{axis}"] = value
    image.header.update(RADESYS="ICRS", LONPOLE=180.0, BTYPE="signal to noise")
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
