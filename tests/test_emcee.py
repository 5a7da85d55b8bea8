"""emcee's part: the posterior is its log probability, and its own moves agree with ours."""

import subprocess
import sys

import emcee
import numpy as np
import pytest
from support import darkworlds, labelled_skies, refused, table

from darkworlds_cli import api
from darkworlds_cli.methods.bayesian.diagnostics import effective_size

QUANTITIES = ("x", "y", "strength", "a", "b", "profile")


def moments(sky, moves):
    """Each quantity's mean and mean square deviation, with their Monte Carlo errors."""
    steps = 2000 if moves == "compiled" else 120  # theirs have many more walkers
    sampler = {"moves": moves, "steps": steps, "max_steps": steps, "kept_draws": 100_000}
    draws = api.Finder(bayesian={"sampler": sampler}).locate(sky, 1).draws
    values = np.concatenate([getattr(draws, name) for name in QUANTITIES], axis=2, dtype=float)
    values = np.concatenate([values, (values - values.mean((0, 1))) ** 2], axis=2)
    return values.mean((0, 1)), values.std((0, 1)) / np.sqrt(effective_size(values))


@pytest.mark.parametrize(("moves", "move"), [("stretch", "StretchMove"), ("de", "DEMove")])
def test_emcees_own_moves_agree_with_ours_on_a_single_mode(moves, move, monkeypatch):
    calls, move = [], getattr(emcee.moves, move)
    get_proposal = move.get_proposal
    monkeypatch.setattr(move, "get_proposal", lambda *a: calls.append(1) or get_proposal(*a))
    for sky, _ in labelled_skies(4, seed=30)[::3]:
        (ours, our_error), (theirs, their_error) = moments(sky, "compiled"), moments(sky, moves)
        assert (abs(ours - theirs) <= 4 * np.hypot(our_error, their_error) + 2e-3).all()
        assert their_error[0] < 0.1 * ours[len(QUANTITIES)] ** 0.5  # so that the test has power
    assert calls


def test_emcee_calls_the_posterior_and_gets_what_our_moves_keep(monkeypatch):
    steps, run_mcmc = [], emcee.EnsembleSampler.run_mcmc

    def spy(sampler, *arguments, **options):
        steps.append((sampler, run_mcmc(sampler, *arguments, **options)))
        return steps[-1][1]

    monkeypatch.setattr(emcee.EnsembleSampler, "run_mcmc", spy)
    api.Finder().locate(labelled_skies(3, seed=31)[2][0])
    sampler, last = steps[-1]
    draws = np.concatenate(last.blobs)
    states, kept = draws[:, :-1], draws[:, -1]
    np.testing.assert_allclose(sampler.compute_log_prob(states)[0], kept, rtol=1e-6)


def test_emcees_own_moves_need_the_count_and_repeat(simulated, tmp_path):
    (tmp_path / "de.yaml").write_text("bayesian: {effort: quick, sampler: {moves: de}}")
    command = "infer", simulated / "Test_Skies", "-c", tmp_path / "de.yaml", "-o", tmp_path / "run"
    assert "cannot infer the count" in refused(*command, "--halos", "auto")
    darkworlds(*command)
    first = table(tmp_path / "run", "halos")
    darkworlds(*command, "--overwrite")
    assert len(first) == 12
    assert first.equals(table(tmp_path / "run", "halos"))


def test_a_command_leaves_emcee_whole(simulated, tmp_path):
    arguments = ["infer", str(simulated / "Test_Skies/Test_Sky1.csv"), "-o", str(tmp_path)]
    code = (
        "from darkworlds_cli.cli import darkworlds\n"
        f"darkworlds({arguments}, standalone_mode=False)\n"
        "import emcee; emcee.moves.KDEMove()"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
