"""What halos and galaxies are like before any are seen: the Bayesian model's values."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import replace

from darkworlds_cli.formats.sections import Positive, Settings
from darkworlds_cli.lensing.distributions import Distribution, Fixed
from darkworlds_cli.lensing.likelihoods import ShapeNoise, Share
from darkworlds_cli.lensing.profiles import PROFILES, ProfileTable

Power = Annotated[float, Meta(ge=-3, le=3)]


class Family(Settings, frozen=True):
    """Halos of one profile, in a `share` of the skies.

    One of mass M has the strength `strength`·M^`strength_power`, and the radius
    size·`radius`·M^`radius_power`.
    """

    share: Positive = 1.0
    strength: Positive = 1.0
    strength_power: Power = 1.0
    radius: Positive = 1.0
    radius_power: Power = 0.0
    profile: ProfileTable | UnsetType = (
        UNSET  # a user's. Without it, the family's name is one of ours
    )


class Role(Settings, frozen=True):
    """The main halo, or a faint one. `ellipticity` is the standard deviation of a and b."""

    mass: Distribution
    size: Distribution = Fixed(1.0)
    ellipticity: Annotated[float, Meta(ge=0, le=0.2)] = 0.0


class Physical(Settings, frozen=True):
    """NFW halos at a known redshift z. These take the place of every role's mass and size.

    `mass` is M200, in 1e14 solar masses / h70. A halo's c200 is `concentration`·mass^`mass_power`,
    times (1 + z)^`redshift_power`.
    """

    mass: Distribution
    concentration: Distribution
    mass_power: Power = 0.0
    redshift_power: Power = 0.0


class Population(Settings, frozen=True):
    """Each sky draws one family for all its halos. Without `faint`, all halos are like `main`.

    Most skies have a main halo and faint ones. In a share `comparable` of them, every halo is like
    `main`. A share `blank` have none, unless the count is given or the config lists the counts.
    """

    families: Annotated[dict[str, Family], Meta(min_length=1)]
    main: Role
    shapes: ShapeNoise
    faint: Role | None = None
    comparable: Share = 0.0
    blank: Share = 0.0
    physical: Physical | None = None

    @property
    def roles(self) -> tuple[Role, Role]:
        return self.main, self.faint or self.main

    @property
    def profiles(self) -> list[int]:
        """The index of each family's."""
        named = self.families.items()
        return [each.profile.index if each.profile else PROFILES.index(n) for n, each in named]

    @property
    def usual(self) -> "Population":
        """Only the skies with a main halo and faint ones, which are those that training fits."""
        return replace(self, comparable=0.0, blank=0.0)
