"""A sky whose galaxies are real."""

from dataclasses import dataclass, field

from darkworlds_cli.catalogues.projection import Origin
from darkworlds_cli.sky import Array, Sky


@dataclass(frozen=True)
class Catalogue(Sky):
    """Galaxies on the plane that touches the celestial sphere at `origin`, where x = y = 0."""

    origin: Origin = field(kw_only=True)
    z: Array | None = field(default=None, kw_only=True)  # redshifts; NaN where one is unknown

    unit = "arcsec"
