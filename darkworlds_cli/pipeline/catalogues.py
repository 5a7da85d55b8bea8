"""What a real catalogue needs before it is solved, and what its answer gains after."""

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats import fits, projection
from darkworlds_cli.formats.skies import Reading
from darkworlds_cli.lensing import maps, significance
from darkworlds_cli.lensing.lenses import RADIUS, STRENGTH, typical_lenses
from darkworlds_cli.lensing.masses import mass_and_concentration
from darkworlds_cli.pipeline.config import Cosmology
from darkworlds_cli.sky import Answer, Array, Row, Sky


def check_signs(name: str, sky: Sky, reading: Reading) -> None:
    if not reading.check_signs or (better := significance.better_signs(sky)) is None:
        return
    negate, peak, present = better
    flags = zip(("--flip-e1", "--flip-e2"), negate, (reading.flip_e1, reading.flip_e2), strict=True)
    wanted = " ".join(flag for flag, change, is_set in flags if change != is_set)
    raise InputError(
        f"{name}: the shapes' signs look wrong. Another convention peaks at S/N {peak:.1f}, and "
        f"this one at {present:.1f}. Use {wanted or 'no flip option'}"
        f"{' as the only flip' * (bool(wanted) and (reading.flip_e1 or reading.flip_e2))}, "
        "or --no-sign-check to insist"
    )


def describe(sky: Sky, answer: Answer, cosmology: Cosmology) -> None:
    """Give each halo its place on the sky, its significance and, given redshifts, its mass."""
    assert sky.origin is not None
    search = significance.Search(sky)
    draws = answer.matched_draws() if "draws" in answer.arrays and answer.halos else None
    for index, halo in enumerate(answer.halos):
        halo["ra"], halo["dec"] = projection.deproject(halo["x"], halo["y"], sky.origin)
        if draws is not None:
            others = np.delete(typical_lenses(answer), index, axis=0)
            halo["snr"] = significance.local_snr(sky, answer.positions[index], others)
            halo |= _masses(draws[:, index].astype(float), cosmology)
        halo["significance"] = search.significance(halo["snr"])


def _masses(draws: Array, cosmology: Cosmology) -> Row:
    if cosmology.z_lens is None or cosmology.z_source is None:
        return {}
    setting = cosmology.z_lens, cosmology.z_source, cosmology.hubble, cosmology.matter
    values = mass_and_concentration(draws[:, STRENGTH], draws[:, RADIUS], *setting)
    return {
        name + suffix: float(np.quantile(value, share))
        for name, value in zip(("m200", "c200"), values, strict=True)
        for suffix, share in (("", 0.5), ("_low", 0.16), ("_high", 0.84))
    }


def map_files(sky: Sky, answer: Answer) -> dict[str, bytes]:
    assert sky.origin is not None
    xs, ys = maps.filter_grid(sky)
    values = np.where(sky.field.covers(xs, ys), maps.significance_map(sky), np.nan)
    image = fits.map_bytes(values, xs, ys, sky.origin)
    return {".fits": image, ".reg": fits.region_text(answer.halos).encode()}
