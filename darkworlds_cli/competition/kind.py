"""How a sky in the competition's pixels is read, checked and solved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from darkworlds_cli.answer import Answer
from darkworlds_cli.competition.field import check_field
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.columns import COLUMN_ADVICE
from darkworlds_cli.formats.galaxy_tables import Reading
from darkworlds_cli.formats.tables import Table
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.methods import Method
from darkworlds_cli.sky import Array, Footprint, Sky


@dataclass(frozen=True)
class CompetitionSkies:
    """A `kinds.Kind`. These skies are simulated, so a bad row is an error and is never dropped."""

    reading: Reading
    cosmology: Cosmology

    cap_warnings = ()  # three halos are usual here

    def read(self, sky_id: str, table: Table, passes: Array) -> Sky:
        if missing := [column for column in "xy" if column not in table.columns]:
            raise InputError(
                f"{table.name}: the header has no column {', '.join(missing)}; {COLUMN_ADVICE}"
            )
        if self.reading.units or self.reading.response is not None:
            raise InputError(
                f"{table.name} has x and y in pixels, not RA and Dec; leave out --units and "
                "--response, or name the positions with --columns ra=NAME,dec=NAME"
            )
        x, y, e1, e2 = (table.numbers(column) for column in ("x", "y", "e1", "e2"))
        side = self.reading.side
        if (
            side
            and (outside := passes & ((np.minimum(x, y) < 0) | (np.maximum(x, y) > side))).any()
        ):
            row = int(outside.argmax())
            table.fail(
                row,
                f"({x[row]:g}, {y[row]:g}) is outside the field of 0 to {side:g} px; correct it, "
                "or give the field's side as --field (input.field in a config)",
            )
        if (impossible := passes & (np.hypot(e1, e2) >= 1)).any():
            row = int(impossible.argmax())
            table.fail(
                row, f"the ellipticity ({e1[row]:g}, {e2[row]:g}) is not below 1; correct it"
            )
        if not passes.any():
            raise InputError(f"{table.name}: --where leaves no galaxies; loosen it")
        x, y, e = x[passes], y[passes], self.reading.oriented((e1 + 1j * e2)[passes])
        if self.reading.shape == "distortion":  # exact, for shapes with no measurement noise
            e = e / (1 + np.sqrt(1 - np.abs(e) ** 2))
        if not side and not min(np.ptp(x), np.ptp(y)):
            raise InputError(f"{table.name}: the galaxies cover no area; give --field a side")
        footprint = Footprint.square(side) if side else Footprint.around(x, y)
        return Sky(sky_id, x, y, e, np.ones(len(e)), footprint)

    def check(self, name: str, sky: Sky, method: Method, targets: Sequence[object]) -> None:
        from darkworlds_cli.lensing.conventions import check_convention

        if self.cosmology.z_lens or self.cosmology.z_source or targets:
            raise InputError(
                f"{name} is in pixels, so it has no masses; leave out the redshifts and targets"
            )
        check_field(name, sky, self.reading, method.length_scale)
        check_convention(name, sky, self.reading)

    def prepare(self, sky: Sky, targets: Sequence[object] = ()) -> Sky:
        return sky

    fitted_part = prepare

    def seed_name(self, sky: Sky) -> str:
        return sky.id

    def adapt(self, name: str, method: Method) -> Method:
        return method

    def solve(self, sky: Sky, targets: Sequence[object], locate: Callable[[Sky], Answer]) -> Answer:
        return locate(sky)

    def maps(self, sky: Sky, answer: Answer) -> None:
        return None
