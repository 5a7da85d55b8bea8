"""A config with its model: everything but the sky that an answer depends on."""

import dataclasses
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from darkworlds_cli.answer import Answer, Counts
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.clusters.targets import Known
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.yaml_files import plain
from darkworlds_cli.methods import METHODS
from darkworlds_cli.methods.interface import Each, Method, Training, one_by_one
from darkworlds_cli.settings.config import Config
from darkworlds_cli.settings.models import load_model, model_from
from darkworlds_cli.settings.priors import overridden, with_priors_held
from darkworlds_cli.sky import Labelled, Sky, Truth

_AT_THE_CAP = (
    "it has as many halos as a pointed field may, so there may be more; "
    "to list them all, set survey.mode to survey in a config"
)


def random_for(seed: int, name: str) -> np.random.Generator:
    """Keyed on a name, not a place in a list, so that no sky's draws depend on the others."""
    key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:16])
    return np.random.default_rng([seed, key])


def _sound(answer: Answer, count_prior: Counts) -> Answer:
    """A user's own method may be at fault, and a missing halo would be scored at the corner."""
    if not isinstance(answer, Answer) or not np.isfinite(answer.positions).all():
        raise InputError("the method's `locate` must return an Answer, whose halos have positions")
    if len(answer.halos) not in count_prior:
        raise InputError(
            f"the method found {len(answer.halos)} halos, where this sky may have "
            f"{' or '.join(map(str, count_prior))}; keep to the keys of `count_prior`"
        )
    return answer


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
        return cls(replace(config, **{config.method: section}), overridden(model, config.priors))

    @classmethod
    def starting(cls, config: Config, model: str | Path | None) -> tuple["Solver", bool]:
        """A solver with `model` if that is given. Else one to train, if the method can be.

        Also says whether it is to be trained.
        """
        trains = model is None and cls(config, None).method.is_trainable
        return cls.of(config, config.section.starting_model if trains else model), trains

    @property
    def method(self) -> Method:
        return METHODS[self.config.method].create(self.config.section, self.model)

    def count_prior(self, method: Method, given: int | None = None) -> Counts:
        listed = self.config.counts if given is None else [given]
        allowed = dict.fromkeys(sorted(listed), 1.0) if listed else method.usual_counts()
        odds = {count: value * self.config.count_odds**count for count, value in allowed.items()}
        return {count: value / sum(odds.values()) for count, value in odds.items()}

    def method_for(self, sky: Sky) -> Method:
        if not isinstance(sky, Catalogue):
            return self.method
        method, config, plane = self.method.for_catalogues(), self.config, sky.depth.plane
        if sky.centres and plane and config.targets.prior == "mass-function":
            from darkworlds_cli.catalogues.surveys.mass_function import masses_above

            masses = masses_above(config.cosmology, config.survey.mass, plane.z)
            return method.with_prior(replace(self.model.physical, mass=masses))
        return method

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
        prior, rng = self.count_prior(method, halos), self.random_for(sky)
        if not isinstance(sky, Catalogue):
            return _sound(method.locate(sky, prior, rng, summarise), prior)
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
        method = Solver(with_priors_held(self.config), self.model).method
        trained = method.train(labelled, self.count_prior(method), rng, each)
        model = model_from(plain(trained.model), self.config.method, "the trained model")
        model = overridden(model, self.config.priors)  # stage one learns every value anew
        facts = {"skies": len(labelled)} | trained.facts
        return dataclasses.replace(trained, model=model, facts=facts)

    def training_sample(self, skies: list[Any]) -> list[Any]:
        order = random_for(self.config.seed, "training sample").permutation(len(skies))
        return [skies[index] for index in np.sort(order[: self.config.max_training_skies])]
