"""A sky whose galaxies are real."""

from dataclasses import dataclass, field

import numpy as np

from darkworlds_cli.catalogues.projection import Origin
from darkworlds_cli.sky import Array, Footprint, Sky


@dataclass(frozen=True)
class Catalogue(Sky):
    """Galaxies on the plane that touches the celestial sphere at `origin`, where x = y = 0."""

    origin: Origin = field(kw_only=True)
    z: Array | None = field(default=None, kw_only=True)  # redshifts; NaN where one is unknown

    unit = "arcsec"


@dataclass(frozen=True)
class SurveyField(Catalogue):
    """What is kept of a survey, whose galaxies are too many: their number, and a small map."""

    galaxies: int = field(kw_only=True)
    snr: Array | None = field(kw_only=True)  # over the footprint, [y, x]

    @classmethod
    def of(
        cls,
        sky_id: str,
        footprint: Footprint,
        notes: tuple[str, ...],
        origin: Origin,
        galaxies: int,
        snr: Array | None,
    ) -> "SurveyField":
        none = np.zeros(0)
        arrays = none, none, none.astype(complex), none
        return cls(sky_id, *arrays, footprint, notes, origin=origin, galaxies=galaxies, snr=snr)

    def __len__(self) -> int:
        return self.galaxies
