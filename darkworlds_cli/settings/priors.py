"""A config's `priors`, which override single values of its model."""

import re
from typing import Any

from darkworlds_cli.catalogues.clusters.targets import Known
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.yaml_files import as_written, convert, dotted_keys, plain
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.lensing.profiles import PROFILES
from darkworlds_cli.settings.config import PRIOR_HOMES, Config, overlay, with_flags
from darkworlds_cli.sky import Row


def overridden(model: Any, priors: Row) -> Any:
    """A concentration that is set here is c200 itself, so the model's powers no longer scale it."""
    if not isinstance(model, Population):
        if priors:
            raise InputError("only the bayesian method has `priors`; remove them from the config")
        return model
    if {*dotted_keys(priors)} & {"physical.concentration", "physical.concentration.mean"}:
        priors = overlay({"physical": {"mass_power": 0, "redshift_power": 0}}, priors)
    values = overlay(plain(model), _spelt_out(priors), keeps_sections=False)
    if isinstance(families := values["families"], dict):  # a null removes one
        values["families"] = {name: each for name, each in families.items() if each is not None}
    model = convert(values, Population, "the config's priors", PRIOR_HOMES)
    for name, family in model.families.items():
        if (name in PROFILES) == bool(family.profile):
            raise InputError(
                f"the family {name} must either be one of {', '.join(PROFILES)}, or have a name of "
                f"its own and {as_written(f'priors.families.{name}.profile')} in the config"
            )
    return model


def _spelt_out(value: Any, key: str = "") -> Any:
    """A bare number stands for a prior that is fixed at it."""
    if isinstance(value, dict):
        return {name: _spelt_out(inner, name) for name, inner in value.items()}
    return {"kind": "fixed", "value": value} if key in ("mass", "size", "concentration") else value


def with_priors_held(config: Config) -> Config:
    """Training fits none of the values that they set."""
    held = tuple(f"{key}." for key in dotted_keys(config.priors))
    fit = plain(config)["bayesian"]["training"]["fit"]
    free = [name for name in fit if not f"{name}.".startswith(held)]
    return with_flags(config, {"bayesian.training.fit": free})


def refuse_priors(config: Config, pattern: str, reason: str) -> None:
    """Raise InputError if the config sets keys that start like this, and that have no effect."""
    if keys := [f"priors.{key}" for key in dotted_keys(config.priors) if re.match(pattern, key)]:
        raise InputError(f"{', '.join(keys)} would have no effect {reason}")


def refuse_idle_priors(config: Config, model: Population, known: Known) -> None:
    """Those that no halo of a field would feel."""
    if not config.priors:
        return
    z_lens = config.cosmology.z_lens
    redshifts = [target.z or z_lens for target in known.targets] or [z_lens]
    if not any(redshifts):
        refuse_priors(config, "physical", "without a redshift; give --z-lens, or set priors.main")
    if all(redshifts) and model.physical and [*model.families] == ["nfw"]:
        scales = r"(main|faint)\.(mass|size)|families"
        refuse_priors(config, scales, "with a known redshift; set priors.physical instead")
    if model.shapes.is_fitted_to_each_sky:
        refuse_priors(config, r"shapes\.(?!likelihood)", "where the noise is measured; remove it")
    if config.counts or known.targets or known.halos is not None:
        refuse_priors(config, "blank", "where counts are given or listed; use `counts` instead")
    if not model.faint:
        refuse_priors(config, "comparable", "with no faint halos; remove it, or set priors.faint")
