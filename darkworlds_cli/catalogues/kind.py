"""How a real catalogue is read, checked and solved."""

from dataclasses import dataclass

from darkworlds_cli.answer import Answer
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.reading import read_catalogue
from darkworlds_cli.catalogues.weights import calibrate_weights
from darkworlds_cli.errors import InputError, SettingError
from darkworlds_cli.formats.fits import require_astropy
from darkworlds_cli.formats.galaxy_tables import GalaxyTable, Reading
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.methods import Method
from darkworlds_cli.sky import Array


@dataclass(frozen=True)
class Catalogues:
    """A `kinds.Kind`. The modules that need numba are imported only when they are used."""

    reading: Reading
    cosmology: Cosmology

    def read(self, sky_id: str, table: GalaxyTable, passes: Array) -> Catalogue:
        require_astropy()
        return read_catalogue(sky_id, table, passes, self.reading)

    def check(self, name: str, sky: Catalogue, method: Method) -> None:
        from darkworlds_cli.signs import check_signs

        try:
            method.for_catalogues()
        except InputError as error:
            raise InputError(f"{name} is a real catalogue, and {error}") from error
        try:
            check_signs(name, self.prepare(sky), self.reading, sky.filter_core, believable=3.7)
        except SettingError as error:  # each catalogue may have its own convention
            raise InputError(str(error)) from error

    def prepare(self, sky: Catalogue) -> Catalogue:
        return calibrate_weights(sky)

    def adapt(self, method: Method) -> Method:
        return method.for_catalogues()

    def complete(self, sky: Catalogue, answer: Answer) -> Answer:
        from darkworlds_cli.catalogues.measurements import with_measurements

        return with_measurements(sky, answer, self.cosmology)

    def map_files(self, sky: Catalogue, answer: Answer) -> dict[str, bytes]:
        from darkworlds_cli.catalogues.map_files import map_files

        return map_files(sky, answer)
