"""Bring what earlier releases wrote up to date, as it is loaded. No other module knows of them.

Most of what a later format adds is a key with a default, which needs nothing here.
"""

import dataclasses

from darkworlds_cli.answer import Solution
from darkworlds_cli.catalogues.catalogue import Catalogue, Outline
from darkworlds_cli.catalogues.settings import TargetSettings
from darkworlds_cli.errors import InputError, LaterFormatError
from darkworlds_cli.sky import Row

MODEL_FORMAT, RUN_FORMAT = 2, 4
_COSMOLOGY_LIMITS = {"z_lens": (0, 4), "hubble": (30, 150), "matter": (0.1, 1)}  # since format 3


def current_file(content: Row, latest: int, name: str) -> Row:
    """The keys of a model file or of a run.yaml, whose format may be up to `latest`."""
    stated = str(content.get("format"))
    if not stated.isdecimal() or not int(stated):
        raise InputError(f"{name} does not state its format; start it with `format: {latest}`")
    if int(stated) > latest:
        raise LaterFormatError(
            f"{name} has format {stated}, and this darkworlds reads up to format {latest}; "
            "upgrade darkworlds"
        )
    model = content.get("values", content.get("model"))
    if isinstance(model, dict) and isinstance(shapes := model.get("shapes"), dict):
        shapes.pop("tails", None)  # format 1's, which no likelihood uses now
    if int(stated) < 3 and isinstance(config := content.get("config"), dict):
        cosmology = config.get("cosmology") or {}
        for key, (low, high) in _COSMOLOGY_LIMITS.items():
            if isinstance(cosmology.get(key), float):  # only to load it: no sky is solved again
                cosmology[key] = min(max(cosmology[key], low), high)
    return content


def current_solution(solution: Solution) -> Solution:
    """Before format 4, a round's place was its halo's after refitting. And a catalogue's record of
    format 1 has its galaxies, but no shear profiles.
    """
    sky, answer, _ = solution
    if answer.subtracted:
        pairs = zip(answer.rounds, answer.subtracted, strict=True)
        rounds = tuple(found._replace(x=taken.x, y=taken.y) for found, taken in pairs)
        return solution._replace(answer=dataclasses.replace(answer, rounds=rounds))
    has_galaxies = isinstance(sky, Catalogue) and not isinstance(sky, Outline)
    if answer.profiles or not (has_galaxies and answer.halos):
        return solution
    from darkworlds_cli.catalogues.clusters.shear_profiles import shear_profiles

    profiles = shear_profiles(sky, answer.positions, answer.typical_lenses(), TargetSettings())
    return solution._replace(answer=dataclasses.replace(answer, profiles=tuple(profiles)))
