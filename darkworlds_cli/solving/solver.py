"""A config with its model: everything but the sky that an answer depends on."""

import dataclasses
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from darkworlds_cli.answer import Answer, Counts
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.clusters.targets import Known, Targets, Unfitted, cut_out
from darkworlds_cli.competition.reading import check_field
from darkworlds_cli.compiled import cache
from darkworlds_cli.errors import InputError
from darkworlds_cli.methods import METHODS
from darkworlds_cli.methods.interface import Each, Method, Training, one_by_one
from darkworlds_cli.settings.config import Config
from darkworlds_cli.settings.models import load_model
from darkworlds_cli.sky import Labelled, Sky, Truth

_AT_THE_CAP = (
    "it has as many halos as a pointed field may, so there may be more; "
    "to list them all, set survey.mode to survey in a config"
)


def random_for(seed: int, name: str) -> np.random.Generator:
    """Keyed on a name, not a place in a list, so that no sky's draws depend on the others."""
    key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:16])
    return np.random.default_rng([seed, key])


@dataclass(frozen=True)
class Solver:
    config: Config
    model: Any  # of the method's `model_type`

    @classmethod
    def of(cls, config: Config, model: str | Path | None = None) -> "Solver":
        """With this model file, or else the config's."""
        name = str(model) if model else config.section.model
        return cls.named(config, name, load_model(name, config.method))

    @classmethod
    def named(cls, config: Config, name: str | None, model: Any) -> "Solver":
        """Its config names the model that is really used, since run.yaml records it."""
        section = replace(config.section, model=name)
        return cls(replace(config, **{config.method: section}), model)

    @classmethod
    def starting(cls, config: Config, model: str | Path | None) -> tuple["Solver", bool]:
        """A solver with `model` if that is given. Else one to train, if the method can be.

        Also says whether it is to be trained.
        """
        trains = model is None and cls(config, None).method.is_trainable
        return cls.of(config, config.section.starting_model if trains else model), trains

    @property
    def method(self) -> Method:
        return METHODS[self.config.method](self.config.section, self.model)

    def count_prior(
        self, method: Method, sky: Sky | None = None, given: int | None = None
    ) -> Counts:
        listed = self.config.counts if given is None else [given]
        allowed = dict.fromkeys(sorted(listed), 1.0) if listed else method.usual_counts(sky)
        odds = {count: value * self.config.count_odds**count for count, value in allowed.items()}
        return {count: value / sum(odds.values()) for count, value in odds.items()}

    def method_for(self, sky: Sky) -> Method:
        return self.method.for_catalogues() if isinstance(sky, Catalogue) else self.method

    def check_settings(self, name: str, targets: Targets, has_redshifts: bool) -> None:
        """Raise InputError if they cannot serve the catalogue `name`, whatever its galaxies."""
        try:
            method, cosmology = self.method.for_catalogues(), self.config.cosmology
        except InputError as error:
            raise InputError(f"{name} is a real catalogue, and {error}") from error
        if targets and not method.takes_priors:
            raise InputError(
                f"the {self.config.method} method only searches, and cannot weigh a cluster at a "
                "given centre; use the cluster config"
            )
        redshifts = [target.z or cosmology.z_lens for target in targets] or [cosmology.z_lens]
        if any(redshifts) and not (has_redshifts or cosmology.z_source):
            raise InputError(
                f"{name} has no redshifts, which a mass needs; give the galaxies' effective one "
                "as --z-source, or their column as --columns z=NAME"
            )
        if self.config.targets.sets_radii and not (targets and all(redshifts)):
            raise InputError(
                "--rmin and --rmax need a centre and its redshift; give --centre and --z-lens, "
                "or --targets"
            )

    def check(self, name: str, sky: Sky, known: Known) -> bool:
        """Raise InputError, without sampling, if the file `name` cannot be solved like this.

        Returns whether its shapes confirm the axes that they were read on.
        """
        from darkworlds_cli.lensing.conventions import check_convention

        config, method = self.config, self.method_for(sky)
        method.check(self.count_prior(method, sky, 1 if known.targets else known.halos))
        if isinstance(sky, Catalogue):
            self._check_catalogue(name, sky, known)
        elif config.cosmology.z_lens or config.cosmology.z_source or known.targets:
            raise InputError(
                f"{name} is in pixels, so it has no masses; leave out the redshifts and targets"
            )
        else:
            check_field(name, sky, config.input, method.length_scale)
        return check_convention(name, self.prepare(sky, known), config.input)

    def _check_catalogue(self, name: str, sky: Catalogue, known: Known) -> None:
        from darkworlds_cli.catalogues.depth import depth_of

        cosmology = self.config.cosmology
        if (z := cosmology.z_lens) and not depth_of(sky, cosmology, z):
            raise InputError(f"{name} has no galaxy behind z = {z:g}; check that redshift")
        if (centre := known.centre) and isinstance(
            cut_out(sky, centre, self.config.targets, cosmology), Unfitted
        ):
            raise InputError(
                f"{name} has too few galaxies about {centre.label}. The field's middle is at "
                f"{sky.origin[0]:.5f}, {sky.origin[1]:.5f}; check the centre, --rmin and --rmax"
            )

    def prepare(self, sky: Sky, known: Known = Known()) -> Sky:  # noqa: B008
        """A catalogue gets inverse variances, and the depth of its lens or its middle target."""
        if not isinstance(sky, Catalogue):
            return sky
        from darkworlds_cli.catalogues.depth import depth_of
        from darkworlds_cli.catalogues.inverse_variances import with_inverse_variances

        sky, cosmology = with_inverse_variances(sky), self.config.cosmology
        redshifts = sorted(target.z for target in known.targets if target.z)
        z = redshifts[len(redshifts) // 2] if redshifts else cosmology.z_lens
        return dataclasses.replace(sky, depth=depth_of(sky, cosmology, z) or sky.depth)

    def solve(self, sky: Sky, halos: int | None, summarise: bool = False) -> Answer:
        """Of a prepared sky. A catalogue's halos are also measured."""
        method = self.method_for(sky)
        prior, rng = self.count_prior(method, sky, halos), self.random_for(sky)
        if not isinstance(sky, Catalogue):
            return method.locate(sky, prior, rng, summarise)
        from darkworlds_cli.catalogues.clusters.measurements import with_measurements
        from darkworlds_cli.catalogues.clusters.members import undiluted, with_shares

        if self.config.targets.members and sky.depth.plane:
            sky, errors = undiluted(sky)
            answer = with_shares(sky, errors, method.locate(sky, prior, rng, summarise), rng)
        else:
            answer = method.locate(sky, prior, rng, summarise)
        if len(prior) > 1 and len(answer.halos) == max(prior):
            answer = dataclasses.replace(answer, warnings=(*answer.warnings, _AT_THE_CAP))
        return with_measurements(sky, answer, self.config.targets)

    def random_for(self, sky: Sky) -> np.random.Generator:
        """The same galaxies of a catalogue give the same answer, whatever their file is called."""
        return random_for(self.config.seed, str(len(sky)) if isinstance(sky, Catalogue) else sky.id)

    def log_likelihood(self, sky: Sky, truth: Truth) -> float | None:
        return self.method.log_likelihood(sky, truth, random_for(0, sky.id))

    def train(self, labelled: Labelled, each: Each = one_by_one) -> Training:
        """Learn a model, starting from this one."""
        if not self.method.is_trainable:
            raise InputError("this config has nothing to train; use its model as it is")
        labelled = [pair for pair in self.training_sample(labelled) if len(pair[1].positions)]
        if not labelled:
            raise InputError("no labelled sky has a halo, so there is nothing to learn from")
        rng = random_for(self.config.seed, "training")
        trained = self.method.train(labelled, self.count_prior(self.method), rng, each)
        return dataclasses.replace(trained, facts={"skies": len(labelled)} | trained.facts)

    def training_sample(self, skies: list[Any]) -> list[Any]:
        order = random_for(self.config.seed, "training sample").permutation(len(skies))
        return [skies[index] for index in np.sort(order[: self.config.max_training_skies])]

    def compile(self, say: Callable[[str], None]) -> None:
        """Fill the compile cache once, here, or every worker would compile for itself."""
        if not cache.is_ready(self.config.method):
            say("Compiling for this machine: up to about 20 s, and only on the first run")
            self.method.warm_up()
            cache.mark_ready(self.config.method)
