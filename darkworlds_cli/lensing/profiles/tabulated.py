"""Any profile, looked up in its table."""

from darkworlds_cli.compiled.arrays import Rows
from darkworlds_cli.compiled.fastmath import f32, i32
from darkworlds_cli.compiled.wrappers import portable
from darkworlds_cli.lensing.lens_field import MEAN, SHEAR, caster, place_in_table


@portable
def _tabulated(u2: float, place: float, table: Rows) -> tuple[float, float]:
    below, scale = i32(place), f32(1) / (f32(1) + u2)
    share = place - f32(below)
    mean = table[MEAN, below] + share * (table[MEAN, below + 1] - table[MEAN, below])
    shear = table[SHEAR, below] + share * (table[SHEAR, below + 1] - table[SHEAR, below])
    return mean * scale, shear * scale / (u2 + f32(1e-12))


CAST = caster(place_in_table, _tabulated)
