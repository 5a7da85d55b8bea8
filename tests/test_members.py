"""Galaxies that are not lensed: a cluster's members, and rows of false detections."""

import dataclasses

import clusters
import numpy as np
import pandas as pd
import pytest
from astropy.table import Table, vstack
from support import complex_normal, complex_uniform

from darkworlds_cli import api
from darkworlds_cli.answer import Answer, Draws, Halo
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.clusters.members import undiluted, with_shares
from darkworlds_cli.catalogues.inverse_variances import with_inverse_variances
from darkworlds_cli.sky import Centre, Depth, Footprint, LensPlane

MPC = 1 / clusters.mpc_per_arcsec(0.3)  # in arcseconds
COSMOLOGY = {"z_lens": 0.3, "z_source": 1}
STARS = 8 * (complex_uniform(np.random.default_rng(0), 25) - 0.5 - 0.5j)

# The chance that a galaxy is seen, at each place in Mpc.
SEEN = {
    "even": lambda p: 1,
    "hole on the centre": lambda p: abs(p) > 0.25,
    "hole near the centre": lambda p: abs(p - 0.5) > 0.35,
    "many holes": lambda p: abs(p[:, None] - STARS[abs(STARS) > 1.2]).min(1) > 0.4,
    "edge": lambda p: (p * np.exp(0.5j)).real < 0.4,
    "gradient": lambda p: 0.75 + p.real / 16,
    "step": lambda p: np.where(p.real < 1.5, 1, 0.75),
}


def nfw_places(rng, count):
    """In Mpc: a sphere with a scale radius of 0.5, out to six of those, seen in projection."""
    x = np.linspace(0, 6, 400)
    radii = np.interp(rng.uniform(0, clusters.enclosed(6), count), clusters.enclosed(x), x) / 2
    radii *= np.sqrt(1 - rng.uniform(-1, 1, count) ** 2)
    return radii * np.exp(2j * np.pi * rng.random(count))


def counted(rng, others, seen=SEEN["even"], efficiency=1.0):
    """A prepared sky with `others` among its sources. Also its places, and which are sources."""
    places = np.append(8 * (complex_uniform(rng, 18_000) - 0.5 - 0.5j), others)
    kept = np.flatnonzero(rng.random(len(places)) < seen(places))
    places, is_source = places[kept], kept < 18_000
    x, y, e = MPC * places.real, MPC * places.imag, 0.25 * complex_normal(rng, len(kept))
    depth = Depth(np.where(is_source, 1, efficiency), plane=LensPlane(0.3, 1 / MPC, 1, 1, 1, 1))
    footprint = Footprint.around(x, y)
    sky = Catalogue("", x, y, e, np.ones(len(x)), footprint, depth=depth, origin=(0, 0))
    return with_inverse_variances(sky), places, is_source


def at(sky, *places):
    return undiluted(dataclasses.replace(sky, centres=tuple(Centre(MPC * p, 10) for p in places)))


def recovered(sky, places, is_source, centres=(0j,), about=0j):
    """The share of a shear that the corrected galaxies within 1 Mpc would measure."""
    sky, _ = at(sky, *centres)
    return np.average(sky.boost * is_source, weights=sky.shear_weight * (abs(places - about) < 1))


@pytest.mark.parametrize("name", SEEN)
@pytest.mark.parametrize(("count", "tolerance"), [(0, 0.01), (550, 0.06)])
def test_masks_and_uneven_depth_neither_make_members_nor_hide_them(name, count, tolerance):
    rng = np.random.default_rng(1)
    shares = [recovered(*counted(rng, nfw_places(rng, count), SEEN[name])) for _ in range(10)]
    assert np.mean(shares) == pytest.approx(1, abs=tolerance)


@pytest.mark.parametrize(("place", "size"), [(0, 100), (0.4j, 100), (0.4j, 30), (2j, 400)])
def test_a_clump_of_false_detections_does_not_pass_for_members(place, size):
    rng = np.random.default_rng(2)
    skies = [counted(rng, place + size**0.5 / 250 * complex_normal(rng, size)) for _ in range(5)]
    assert np.mean([recovered(*sky) for sky in skies]) == pytest.approx(1, abs=0.015)


def test_galaxies_that_cluster_by_chance_seldom_pass_for_members():
    rng, shares = np.random.default_rng(3), []
    for _ in range(12):
        groups = 8 * (complex_uniform(rng, 150) - 0.5 - 0.5j).repeat(40)
        sky, places, _ = counted(rng, groups + 0.2 * complex_normal(rng, len(groups)))
        shares.append(recovered(sky, places, True))
    assert np.mean(shares) < 1.03


def test_a_deep_middle_of_a_small_field_does_not_pass_for_members():
    """As where Hubble's galaxies were added to those seen from the ground."""

    def seen(p):
        is_deep = (abs(p.real) < 0.6) * (abs(p.imag) < 0.35)
        return (abs(p.real) < 0.9) * (abs(p.imag) < 0.7) * np.where(is_deep, 1, 0.35)

    rng = np.random.default_rng(9)
    more = [2 * (complex_uniform(rng, 5000) - 0.5 - 0.5j) for _ in range(12)]
    shares = [recovered(*counted(rng, each, seen)[:2], True) for each in more]
    assert np.mean(shares) < 1.05


def test_members_that_their_redshifts_exclude_count_for_nothing():
    rng = np.random.default_rng(4)
    sky, _, _ = counted(rng, nfw_places(rng, 550), efficiency=0.1)
    assert (at(sky, 0j)[0].boost < 1.3).all() and at(sky, 0j)[0].boost.mean() < 1.02


def test_members_that_keep_a_little_weight_are_still_allowed_for():
    rng, found = np.random.default_rng(8), []
    for _ in range(12):
        sky, places, is_source = counted(rng, nfw_places(rng, 700), efficiency=0.4)
        diluted = np.average(is_source, weights=sky.shear_weight * (abs(places) < 1))
        found.append((diluted, recovered(sky, places, is_source)))
    before, after = np.mean(found, 0)
    assert before < 0.96 and after == pytest.approx(1, abs=0.02)


def test_members_are_found_about_a_wrong_centre_and_about_each_of_two_clusters():
    rng = np.random.default_rng(5)
    wrong = [recovered(*counted(rng, nfw_places(rng, 550)), [0.5 + 0.3j]) for _ in range(16)]
    assert np.mean(wrong) == pytest.approx(1, abs=0.07)
    pairs = [np.append(nfw_places(rng, 400) + 0.6, nfw_places(rng, 800)) for _ in range(12)]
    for about in (0, 0.6):
        shares = [recovered(*counted(rng, pair), [0.6, 0j], about) for pair in pairs]
        assert np.mean(shares) == pytest.approx(1, abs=0.1)  # 0.6 if uncorrected


def test_a_core_that_members_crowd_is_not_weighed_down_as_a_clump():
    rng = np.random.default_rng(6)
    sky, places, _ = counted(rng, nfw_places(rng, 1500))
    corrected, core = at(sky, 0j)[0], abs(places) < 0.2
    assert np.median(sky.weight[core]) < 0.3 / 0.25**2
    inverse_variance = 1 / (0.25 * corrected.boost[core]) ** 2
    assert np.median(corrected.weight[core] / inverse_variance) == pytest.approx(1, abs=0.1)


def test_the_shares_error_is_its_scatter_and_widens_the_strength():
    rng, rows = np.random.default_rng(7), []
    for _ in range(30):
        sky, places, is_source = counted(rng, nfw_places(rng, 700))
        draws = Draws(np.ones((500, 4, 1, 8)), np.zeros((500, 4)))
        answer = with_shares(*at(sky, 0j), Answer((Halo(0, 0, 1),), draws=draws), rng)
        truth = 1 - is_source[abs(places) < 1].mean()
        rows.append(answer.halos[0].row | {"truth": truth, "width": np.log(draws.strength).std()})
    found = pd.DataFrame(rows)
    misses = found.member_share - found.truth
    assert abs(misses.mean()) < found.member_share_error.mean()
    # The error also allows for an uneven depth, which these fields lack.
    assert 1 < found.member_share_error.mean() / misses.std() < 1.5
    step = np.log1p(found.member_share_error / (1 - found.member_share))
    assert found.width.mean() == pytest.approx(step.mean(), rel=0.05)


def with_others(catalogue, places, e):
    ra, dec = clusters.on_sky(places)
    return api.read_sky(
        vstack([catalogue, Table({"ra": ra, "dec": dec, "e1": e.real, "e2": e.imag})])
    )


@pytest.mark.parametrize("centre", [clusters.on_sky(0j), None], ids=["target", "search"])
def test_members_change_neither_the_mass_nor_the_profile_nor_the_centre(centre):
    """They lie 20 arcseconds west of the halo."""
    rng = np.random.default_rng(8)
    pure = clusters.field({0j: 8e14}, size=18_000, side=8 * MPC, noise=0.1)
    sky = with_others(pure, 20 + MPC * nfw_places(rng, 650), 0.1 * complex_normal(rng, 650))
    clean, corrected, diluted = (
        api.Finder("cluster", cosmology=COSMOLOGY, targets={"members": members}, jobs=1).locate(
            each, None if centre else 1, centre
        )
        for each, members in ((api.read_sky(pure), False), (sky, True), (sky, False))
    )
    expected, halo = clean.halos[0].row, corrected.halos[0].row
    assert halo["m200"] == pytest.approx(expected["m200"], rel=0.12)
    assert halo["member_share"] == pytest.approx(0.28, abs=2.5 * halo["member_share_error"])
    assert abs((clusters.position_of(halo) - clusters.position_of(expected)).real) < 4
    assert "member_share" not in diluted.halos[0].row

    clean, corrected, diluted = (pd.DataFrame(a.profiles[0]) for a in (clean, corrected, diluted))
    assert diluted.tangential[:5].sum() < 0.75 * clean.tangential[:5].sum()
    assert corrected.tangential[:5].sum() == pytest.approx(clean.tangential[:5].sum(), rel=0.15)
    np.testing.assert_allclose(
        (corrected.tangential / corrected.boost)[2:6], diluted.tangential[2:6], rtol=0.1
    )
    np.testing.assert_allclose(diluted.boost, 1)
    cosmic = [np.sqrt(each.error**2 - each.shape_error**2)[4:] for each in (corrected, clean)]
    np.testing.assert_allclose(*cosmic, rtol=0.1)


def test_without_redshifts_there_is_no_share():
    sky = api.read_sky(clusters.field({0j: 8e14}))
    assert "member_share" not in api.Finder("subtraction", jobs=1).locate(sky).halos[0].row


@pytest.mark.parametrize(
    ("count", "length", "width", "angle", "tilt"),
    [(30, 50, 1, 0, 0), (40, 90, 1, 0.7, np.pi / 2), (70, 200, 2, 2, 1), (900, 500, 25, 0, 0)],
)
def test_a_row_of_false_detections_makes_no_halo(count, length, width, angle, tilt):
    """Its shapes lie at `tilt` to it. The last is a wide band."""
    rng, finder = np.random.default_rng(9), api.Finder("subtraction", jobs=1)
    along = length * rng.uniform(-0.5, 0.5, count) + 1j * width * rng.standard_normal(count)
    e = (0.8 if width < 9 else 0.4) * np.exp(2j * (angle + tilt)) + 0.1 * complex_normal(rng, count)
    blank = clusters.field({}, size=2500, side=600.0, noise=0.2)
    sky = with_others(blank, 200j + along * np.exp(1j * angle), e)
    assert not finder.locate(sky).halos
    prepared = with_inverse_variances(sky)
    assert prepared.noise_level == pytest.approx(1, abs=0.04)
    assert np.median(prepared.weight[prepared.genuine == 1]) == pytest.approx(0.2**-2, rel=0.08)


def test_a_deep_fields_tangential_shear_is_not_taken_for_rows():
    sky = api.read_sky(clusters.field({0j: 2e15}, size=5000, side=400.0))
    is_near = np.hypot(sky.x, sky.y) < 100
    assert np.mean(with_inverse_variances(sky).genuine[is_near] == 1) > 0.9


@pytest.mark.parametrize("preset", ["cluster", "subtraction"])
@pytest.mark.parametrize(("name", "halos"), [("blank_hubble", 0), ("macs0647", 1)])
def test_the_hubble_fields_rows_make_no_halo(real_data, preset, name, halos):
    sky = api.read_sky(real_data / f"clusters/{name}_galaxies.fits", shape="distortion")
    assert len(api.Finder(preset, jobs=1).locate(sky).halos) == halos
