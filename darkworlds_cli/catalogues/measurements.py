"""What a catalogue's halos gain: RA and Dec, a significance and, given redshifts, a mass."""

import dataclasses

import numpy as np

from darkworlds_cli.answer import Answer
from darkworlds_cli.catalogues import projection
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.lensing.lens_field import without_lenses
from darkworlds_cli.lensing.profiles import PROFILES, load_profile
from darkworlds_cli.lensing.significance import LookElsewhere, local_snr
from darkworlds_cli.sky import Sky


def with_measurements(sky: Catalogue, answer: Answer, cosmology: Cosmology) -> Answer:
    search, halos = LookElsewhere(sky), []
    for index, halo in enumerate(answer.halos):
        found = dict(halo.measurements)
        found["ra"], found["dec"] = projection.deproject(halo.x, halo.y, sky.origin)
        if "snr" not in found:
            found["snr"] = local_snr(_without_others(sky, answer, index), halo.position)
        if answer.draws is not None and cosmology.z_lens is not None:
            found |= _masses(answer.matched_lenses()[:, index], cosmology)
        found["significance"] = search.significance(found["snr"])
        halos.append(dataclasses.replace(halo, measurements=found))
    return dataclasses.replace(answer, halos=tuple(halos))


def _without_others(sky: Catalogue, answer: Answer, index: int) -> Sky:
    """The sky without the answer's other halos, if there are draws to say what those are like."""
    if answer.draws is None:
        return sky
    return without_lenses(sky, answer.typical_lenses()[np.arange(len(answer.halos)) != index])


def _masses(draws: Lenses, cosmology: Cosmology) -> dict[str, float]:
    """The median and the 68% interval of M200 and c200, from one halo's draws.

    Nothing, unless all the draws have one profile, and it has an M200.
    """
    profile = load_profile(PROFILES[int(draws.profile[0])])
    if profile.concentration is None or np.ptp(draws.profile):
        return {}
    strength, radius = draws.strength.astype(float), draws.radius.astype(float)
    values = cosmology.mass_and_concentration(profile, strength, radius)
    return {
        name + suffix: float(np.quantile(value, share))
        for name, value in zip(("m200", "c200"), values, strict=True)
        for suffix, share in (("", 0.5), ("_low", 0.16), ("_high", 0.84))
    }
