"""How a real catalogue is read, checked and solved."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from darkworlds_cli.answer import Answer
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.clusters.joining import Fit, joined
from darkworlds_cli.catalogues.clusters.targets import Target, Targets, cut_out
from darkworlds_cli.catalogues.maps import Maps, maps_of
from darkworlds_cli.catalogues.settings import MapSettings, TargetSettings
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.galaxy_tables import Reading
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.methods import Method
from darkworlds_cli.sky import Sky

MAX_MAP_PIXELS = 4096  # along a side
TOO_FEW = "it has no mass, as the catalogue has too few galaxies about it"


@dataclass(frozen=True)
class Catalogues:
    """A `kinds.Kind`. The modules that need numba or SciPy are imported only when they are used."""

    reading: Reading
    cosmology: Cosmology
    targets: TargetSettings = TargetSettings()  # noqa: RUF009
    map_settings: MapSettings = MapSettings()  # noqa: RUF009

    cap_warnings = (
        "it has as many halos as a pointed field may, so there may be more; "
        "to list them all, set survey.mode to survey in a config",
    )

    def adapt(self, name: str, method: Method) -> Method:
        try:
            return method.for_catalogues()
        except InputError as error:
            raise InputError(f"{name} is a real catalogue, and {error}") from error

    def check(self, name: str, sky: Catalogue, method: Method, targets: Targets) -> None:
        from darkworlds_cli.catalogues.depth import depth_of
        from darkworlds_cli.lensing.conventions import check_convention

        self.check_redshifts(name, sky.z is not None, targets)
        self.check_map_size(name, max(sky.footprint.width, sky.footprint.height))
        z_lens = self.cosmology.z_lens
        if z_lens and not depth_of(sky, self.cosmology, z_lens):
            raise InputError(f"{name} has no galaxy behind z = {z_lens:g}; check that redshift")
        is_centre = len(targets) == 1 and not targets[0].is_listed
        if is_centre and not cut_out(sky, targets[0], self.targets, self.cosmology):
            raise InputError(
                f"{name} has too few galaxies about {targets[0].label}. The field's middle is at "
                f"{sky.origin[0]:.5f}, {sky.origin[1]:.5f}; check the centre, --rmin and --rmax"
            )
        if self.reading.check_signs:
            check_convention(name, self.prepare(sky, targets), self.reading)

    def check_map_size(self, name: str, side: float) -> None:
        if (pixel := self.map_settings.resolution) and side / pixel > MAX_MAP_PIXELS:
            raise InputError(
                f"{name}: its maps would be over the limit of {MAX_MAP_PIXELS:,} pixels a side; "
                f"raise maps.resolution to {side / MAX_MAP_PIXELS + 0.05:.1f} or more"
            )

    def check_redshifts(self, name: str, has_column: bool, targets: Targets) -> None:
        z_lens = self.cosmology.z_lens
        redshifts = [target.z or z_lens for target in targets] or [z_lens]
        if any(redshifts) and not (has_column or self.cosmology.z_source):
            raise InputError(
                f"{name} has no redshifts, which a mass needs; give the galaxies' effective one "
                "as --z-source, or their column as --columns z=NAME"
            )
        if self.targets.sets_radii and not (targets and all(redshifts)):
            raise InputError(
                "--rmin and --rmax need a centre and its redshift; give --centre and --z-lens, "
                "or --targets"
            )

    def calibrate(self, sky: Catalogue) -> Catalogue:
        """With inverse variances for weights, and no mean shape."""
        from darkworlds_cli.catalogues.inverse_variances import calibrate_weights

        return calibrate_weights(sky.with_shapes(sky.e - np.average(sky.e, weights=sky.weight)))

    def prepare(self, sky: Catalogue, targets: Targets = ()) -> Catalogue:
        """Calibrated, and with the depth that its lens, or its middle target, has."""
        from darkworlds_cli.catalogues.depth import depth_of

        sky, redshifts = self.calibrate(sky), sorted(target.z for target in targets if target.z)
        z = redshifts[len(redshifts) // 2] if redshifts else self.cosmology.z_lens
        return dataclasses.replace(sky, depth=depth_of(sky, self.cosmology, z) or sky.depth)

    def about(self, sky: Catalogue, target: Target) -> Catalogue | str:
        """The galaxies to fit about a target, with its depth. Or else why it cannot be weighed."""
        from darkworlds_cli.catalogues.depth import depth_of

        if (near := cut_out(sky, target, self.targets, self.cosmology)) is None:
            return TOO_FEW
        if not (depth := depth_of(near, self.cosmology, target.z or self.cosmology.z_lens)):
            return "it has no mass, as no galaxy lies behind it"
        return dataclasses.replace(near, depth=depth)

    def fitted_part(self, sky: Catalogue, targets: Targets) -> Catalogue:
        sky = self.prepare(sky, targets)
        part = self.about(sky, targets[0]) if targets else sky
        if isinstance(part, str):
            raise InputError(f"{targets[0].label}: {part}")
        return part

    def seed_name(self, sky: Sky) -> str:
        """The same galaxies give the same answer, whatever their file is called."""
        return str(len(sky))

    def solve(self, sky: Catalogue, targets: Targets, locate: Callable[[Sky], Answer]) -> Answer:
        from darkworlds_cli.catalogues.clusters.measurements import with_measurements

        def weigh(target: Target) -> Fit:
            if isinstance(near := self.about(sky, target), str):
                return near
            return with_measurements(near, locate(near), self.targets)

        if targets:
            return joined(targets, list(map(weigh, targets)), self.cosmology.z_lens)
        return with_measurements(sky, locate(sky), self.targets)

    def maps(self, sky: Sky, answer: Answer) -> Maps:
        from darkworlds_cli.lensing.matched_filter import USUAL_RADIUS, MatchedFilter
        from darkworlds_cli.lensing.shear_grid import ShearGrid, usual_pixel

        assert isinstance(sky, Catalogue)
        grid = ShearGrid.of(sky, self.map_settings.resolution)
        matched = MatchedFilter(grid, max(USUAL_RADIUS * usual_pixel(sky), grid.pixel))
        smoothing = self.map_settings.smoothing_for(sky.spacing, grid.pixel)
        return maps_of(grid, matched, sky.origin, smoothing, answer.typical_lenses())
