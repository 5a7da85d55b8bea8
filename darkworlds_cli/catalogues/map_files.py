"""A catalogue's maps as FITS, and its halos as DS9 regions."""

import io

import numpy as np

from darkworlds_cli.answer import Answer
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.projection import Origin, tangent_plane
from darkworlds_cli.catalogues.settings import MapSettings
from darkworlds_cli.lensing.matched_filter import USUAL_RADIUS, MatchedFilter
from darkworlds_cli.lensing.shear_grid import ShearGrid, usual_pixel
from darkworlds_cli.sky import Array, Row

_SMOOTHING_SPACINGS = 3.0


def map_files(sky: Catalogue, answer: Answer, settings: MapSettings) -> dict[str, bytes]:
    """Each file's contents, by its suffix."""
    grid = ShearGrid.of(sky, settings.resolution)
    smoothing = settings.smoothing or max(_SMOOTHING_SPACINGS * sky.spacing, grid.pixel)
    snr = MatchedFilter(grid, max(USUAL_RADIUS * usual_pixel(sky), grid.pixel)).snr(grid)
    kappa = grid.convergence(smoothing)
    images = {
        "SNR": np.where(grid.covered, snr.real, np.nan),
        "KAPPA": kappa.real,
        "KAPPA_B": kappa.imag,
        "RESIDUAL": grid.without(answer.typical_lenses()).convergence(smoothing).real,
    }
    regions = _regions([halo.row for halo in answer.halos])
    return {".fits": _fits(images, grid, sky.origin, smoothing), ".reg": regions.encode()}


def _fits(images: dict[str, Array], grid: ShearGrid, origin: Origin, smoothing: float) -> bytes:
    """Images [y, x] on the tangent plane, each with its WCS. The first is the primary one."""
    from astropy.io import fits

    plane, (xs, ys) = tangent_plane(origin), grid.axes
    plane.wcs.crpix = 1 - np.array([xs[0], ys[0]]) / grid.pixel
    plane.wcs.cdelt *= grid.pixel
    header, units, stream = plane.to_header(), fits.HDUList(), io.BytesIO()
    for name, values in images.items():
        unit = (fits.ImageHDU if units else fits.PrimaryHDU)(values.astype(np.float32), header)
        unit.header["EXTNAME"] = name
        unit.header["BTYPE"] = "convergence" if units else "signal to noise"
        if units:
            unit.header["SMOOTH"] = smoothing, "the Gaussian's deviation, in arcsec"
        units.append(unit)
    units.writeto(stream, output_verify="ignore")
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
