"""Listed centres that may be wrong, and neighbouring targets."""

import numpy as np
import pandas as pd
import pytest
from clusters import (
    field,
    mpc_per_arcsec,
    nfw_field,
    on_sky,
    position_of,
    saved,
    shapes,
    with_shapes,
)
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from support import darkworlds, table

from darkworlds_cli import api
from darkworlds_cli.catalogues.clusters.targets import Target, cut_out, neighbours_of
from darkworlds_cli.lensing.distributions import Fixed
from darkworlds_cli.lensing.likelihoods.dispatch import PackedSkies
from darkworlds_cli.lensing.prior import COUNT, Prior
from darkworlds_cli.methods.bayesian.posterior import fit_sky
from darkworlds_cli.settings.config import load_config
from darkworlds_cli.solving.solver import Solver

INFER = "infer", "-c", "cluster", "--z-lens", 0.3, "--z-source", 1
SOLVER = Solver.of(load_config("cluster", {"cosmology": {"z_lens": 0.3, "z_source": 1}}))


def centre(place):
    return "--centre", "{},{}".format(*on_sky(place))


def test_a_wrong_centre_is_found_and_a_fixed_one_is_held(tmp_path):
    path, listed = saved(field({0j: 1e15}, 1, 9000), tmp_path / "a.fits"), 110 - 80j
    darkworlds(*INFER, path, *centre(listed), "-o", tmp_path / "run")
    halo = table(tmp_path / "run", "halos").iloc[0]
    assert (halo.given_ra, halo.given_dec) == pytest.approx(on_sky(listed))
    assert halo.p_wrong_centre > 0.99
    assert abs(position_of(halo)) < halo.r95 < 20
    assert halo.offset_east == pytest.approx(110, abs=3 * halo.offset_east_error)
    assert halo.offset_north == pytest.approx(80, abs=3 * halo.offset_north_error)
    assert np.hypot(halo.offset_east_error, halo.offset_north_error) == pytest.approx(halo.r68, 0.3)
    assert halo.m200 == pytest.approx(1e15, rel=0.4)

    finder = api.Finder("cluster", z_lens=0.3, z_source=1, targets={"centre_error": 0})
    (held,) = finder.locate(api.read_sky(path), centre=on_sky(listed)).halos
    assert abs(position_of(held.row) - listed) < 0.1
    assert held.row["p_wrong_centre"] == 0


def test_a_doubtful_centres_posterior_is_its_grid_integral():
    """With all else fixed, the probability of a wrong centre is a sum over positions."""
    physical = replace(SOLVER.model.physical, mass=Fixed(2.5), concentration=Fixed(5.0))
    model = replace(SOLVER.model, physical=physical, main=replace(SOLVER.model.main, ellipticity=0))
    solver, config = Solver(SOLVER.config, model), SOLVER.config
    sky = solver.prepare(api.read_sky(field({55 + 0j: 2.5e14}, 5, 2500)))
    sky = cut_out(sky, (Target(*on_sky(0j)),), config.targets, config.cosmology)
    (halo,) = solver.solve(sky, 1).halos

    steps = np.arange(-270, 271, 3.0)
    offsets, fitted = (steps + 1j * steps[:, None]).ravel(), fit_sky(sky, {1: 1.0}, model)
    prior = Prior.of(model, fitted.unit, [sky.depth.plane])
    states = prior.draw(sky.centres[0].position + offsets[:, None], np.random.default_rng(0))
    ones = states[:, COUNT].astype(int)
    logs = PackedSkies([fitted.sky]).log_likelihoods(
        fitted.noise, prior.profiles, prior.lenses(states), ones, 0 * ones
    )
    wide = np.hypot(10, 0.3 / mpc_per_arcsec(0.3))
    right, wrong = (
        share / error**2 * np.exp(logs - logs.max() - abs(offsets / error) ** 2 / 2).sum()
        for share, error in ((0.75, 10), (0.25, wide))
    )
    assert 0.2 < wrong / (right + wrong) < 0.8
    assert halo.row["p_wrong_centre"] == pytest.approx(wrong / (right + wrong), abs=0.05)


def test_neighbours_are_fitted_together_each_at_its_own_redshift(tmp_path):
    z = np.random.default_rng(0).uniform(0.1, 2, 20_000)
    heavy = field({0j: 1.2e15}, 2, len(z), 900.0, noise=0.03, z_lens=0.2, z=z)
    kappa, gamma = nfw_field(position_of(heavy), 1.2e15, 4.0, 0.2, z)
    more = nfw_field(position_of(heavy) - 160, 2.5e14, 4.0, 0.6, z)
    added = (gamma + more[1]) / (1 - kappa - more[0]) - gamma / (1 - kappa)
    path = saved(
        with_shapes(heavy, shapes(heavy) + added)[abs(position_of(heavy)) > 40], tmp_path / "a.fits"
    )
    rows = [(*on_sky(0j), 0.2), (*on_sky(160 + 0j), 0.6)]
    pd.DataFrame(rows, columns=["ra", "dec", "z"]).to_csv(tmp_path / "t.csv", index=False)

    def masses(**targets):
        finder = api.Finder("cluster", cosmology={"cosmic_shear": 0}, targets=targets)
        return api.halo_table(finder.locate(api.read_sky(path), targets=tmp_path / "t.csv")).m200

    np.testing.assert_allclose(masses(), [1.2e15, 2.5e14], rtol=0.12)
    assert masses(neighbours=0)[2] > 2 * 2.5e14


def test_a_repeated_centre_is_several_targets(tmp_path):
    path = saved(field({0j: 1.2e15, 160j: 5e14}, 3, 12_000, 700.0, 0.1), tmp_path / "a.fits")
    darkworlds(*INFER, path, *centre(0j), *centre(160j), "-o", tmp_path / "run")
    np.testing.assert_allclose(table(tmp_path / "run", "halos").m200, [1.2e15, 5e14], rtol=0.35)


@given(st.lists(st.complex_numbers(max_magnitude=900), min_size=1, max_size=12), st.integers(0, 4))
def test_a_targets_neighbours_are_few_near_and_never_itself(places, most):
    targets = tuple(Target(*on_sky(place), 0.3) for place in places)
    found = neighbours_of(targets, most, SOLVER.config.cosmology)
    for place, neighbours in zip(places, found, strict=True):
        gaps = [abs(position_of(each._asdict()) - place) for each in neighbours]
        assert len(gaps) <= most
        assert all(4.9 < gap < 2.01 / mpc_per_arcsec(0.3) for gap in gaps)
        others = [abs(other - place) for other in places]
        if most and min(others, key=lambda gap: gap or np.inf) > 6 and others.count(0) == 1:
            nearest = min((gap for gap in others if gap), default=np.inf)
            assert gaps[:1] == pytest.approx([nearest] if nearest < 448.9 else [], abs=0.1)


def test_the_bullets_targets_agree_with_the_joint_search(real_data):
    finder = api.Finder("cluster", z_lens=0.296)
    columns = "e1=g_final[0],e2=g_final[1],weight=w_final,z=z_final"
    sky = finder.read_sky(
        real_data / "clusters/1e0657.release1.shear.dat", columns=columns, units="hours"
    )
    centres = [(104.64708, -55.94897), (104.56667, -55.94308)]
    searched = finder.locate(sky, halos=2).halos
    for target, found in zip(finder.locate(sky, centre=centres).halos, searched, strict=True):
        assert abs(target.position - found.position) < 1.5 * found.r68
        assert found.row["m200_low"] < target.row["m200"] < found.row["m200_high"]
        assert target.row["member_share"] == 0  # its middle is only deeper than its edges
