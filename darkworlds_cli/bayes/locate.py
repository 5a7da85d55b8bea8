"""From one sky to its answer."""

import numpy as np
from msgspec.structs import replace

from darkworlds_cli.bayes import diagnostics
from darkworlds_cli.bayes.evidence import sky_log_evidence
from darkworlds_cli.bayes.posterior import Posterior
from darkworlds_cli.bayes.sampler import Chain, sample
from darkworlds_cli.bayes.settings import Sampler
from darkworlds_cli.lensing import maps, noise
from darkworlds_cli.lensing.distributions import LogNormal, ReciprocalNormal
from darkworlds_cli.lensing.lenses import LENS_COLUMNS, STRENGTH, positions_of
from darkworlds_cli.lensing.likelihoods import Noise
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.lensing.prior import COUNT, Prior
from darkworlds_cli.metric import plain
from darkworlds_cli.sky import Answer, Array, Row, Sky


def locate(
    sky: Sky,
    counts: dict[int, float],
    model: Population,
    settings: Sampler,
    rng: np.random.Generator,
    summarise: bool = False,
) -> Answer:
    """`counts` is the prior of each allowed count. `summarise` adds the posterior's table."""
    posterior = posterior_of(sky, counts, model)
    settings = settings.for_counting() if len(counts) > 1 else settings
    chain = sample(sky, posterior, settings, model.faint is None, rng)
    drawn_counts = chain.states[..., COUNT].astype(int).ravel()
    tally = np.bincount(drawn_counts, minlength=posterior.slots + 1)
    count = int(tally.argmax())
    facts: Row = {}
    if len(counts) > 1:
        # Half a draw for each allowed count: one that was never visited is rare, not impossible.
        total = tally.sum() + len(counts) / 2
        for n in range(max(len(tally), 4)):
            facts[f"p{n}"] = float((tally[n] + 0.5) / total) if n in counts else 0.0

    lenses = chain.lenses.reshape(-1, *chain.lenses.shape[2:])
    chosen = drawn_counts == count
    halos: list[Row] = []
    if count:
        halos, lenses[chosen, :count], facts["expected_error"] = _decide(
            lenses[chosen, :count], chain.facts["ess"] * chosen.mean()
        )
    answer = Answer(halos, facts | chain.facts)
    if settings.evidence and len(counts) == 1:
        answer.facts["log_evidence"] = sky_log_evidence(sky, posterior, chain.states, rng)
    if summarise and count:
        answer.tables["summary"] = _summary(
            lenses[chosen, :count], chosen.reshape(chain.log_prob.shape), model
        )
    answer.arrays = _kept_draws(chain, lenses, chosen, settings.kept_draws)
    return answer


def posterior_of(sky: Sky, counts: dict[int, float], model: Population) -> Posterior:
    shapes, unit = model.shapes, 1.0
    if shapes.likelihood == "measured":
        sigma, tails = noise.fit_student(sky, shapes.tails)
        shapes = replace(shapes, sigma=sigma, tails=tails)
        # Shape noise times spacing: about the strength of the weakest halo that shows.
        unit = sky.spacing * maps.noise_level(sky) / np.sqrt(sky.weight.mean())
    return Posterior.of(sky, Noise.of(shapes), Prior.of(model, unit), counts)


def _decide(lenses: Array, ess: float) -> tuple[list[Row], Array, float]:
    """The answer's rows, the draws in the answer's order, and the mean distance expected."""
    positions, order = plain.decide(positions_of(lenses))
    draws = np.arange(len(lenses))[:, None]
    strengths = np.sort(lenses[draws, order, STRENGTH], axis=0)[len(lenses) // 2]
    ranking = np.argsort(-strengths, kind="stable")
    positions, strengths, lenses = (
        positions[ranking],
        strengths[ranking],
        lenses[draws, order[:, ranking]],
    )
    distances = np.sort(np.abs(positions_of(lenses) - positions), 0)
    # The kth of n independent distances holds k / (n + 1) of the posterior, not k / n.
    ranks = np.array([0.68, 0.95]) * (1 + 1 / max(ess, 20)) * len(lenses)
    r68, r95 = distances[ranks.astype(int)]
    columns = np.array([positions.real, positions.imag, strengths, r68, r95]).T.tolist()
    rows = [dict(zip(("x", "y", "strength", "r68", "r95"), row, strict=True)) for row in columns]
    return rows, lenses, float(distances.mean())


def _summary(lenses: Array, chosen: Array, model: Population) -> list[Row]:
    """A row for each quantity that varies, under the name that the model's form gives it."""
    columns: dict[str, Array] = {}
    for index, halo in enumerate(lenses.transpose(1, 2, 0)):
        role, named = model.roles[min(index, 1)], dict(zip(LENS_COLUMNS, halo, strict=True))
        strength, radius = named.pop("strength"), named.pop("radius")
        if isinstance(role.mass, LogNormal):
            named["lm"] = np.log(named.pop("mass"))
        elif not np.allclose(strength, named["mass"]):
            named["strength"] = strength
        named |= (
            {"rmax": 1 / radius} if isinstance(role.size, ReciprocalNormal) else {"radius": radius}
        )
        del named["profile"]
        if not role.ellipticity:
            del named["a"], named["b"]
        if model.shapes.likelihood == "measured":  # its mass is only the strength in other units
            named.pop("mass", None)
        suffix = str(index + 1) if lenses.shape[1] > 1 else ""
        columns |= {name + suffix: v for name, v in named.items() if np.ptp(v) > 1e-9 * abs(v[0])}
    draws = np.transpose(list(columns.values()))
    if chosen.all():
        return diagnostics.summarise(list(columns), draws.reshape(*chosen.shape, -1))
    # With an inferred count the walkers have unequal shares: lay them end to end, as one chain.
    draws = draws[np.argsort(np.nonzero(chosen)[1], kind="stable"), None]
    return diagnostics.summarise(list(columns), draws)


def _kept_draws(chain: Chain, lenses: Array, chosen: Array, most: int) -> dict[str, Array]:
    """Whole steps, evenly thinned, and never without a draw of the answer's count."""
    steps, walkers = chain.log_prob.shape
    stride = -(-steps // max(most // walkers, 1))
    kept = slice(int(chosen.argmax()) // walkers % stride, None, stride)
    return {
        "draws": lenses.reshape(chain.lenses.shape)[kept].astype(np.float32),
        "log_prob": chain.log_prob[kept].astype(np.float32),
    }
