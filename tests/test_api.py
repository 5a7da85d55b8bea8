"""The API: data in memory, training, many skies, run folders and draws for other tools."""

import re

import arviz
import emcee
import numpy as np
import pandas as pd
import pytest
from astropy import cosmology, units
from astropy.coordinates import SkyCoord
from astropy.table import QTable, Table
from clusters import field as cluster_field
from support import darkworlds, table

from darkworlds_cli import api
from darkworlds_cli.api.arguments import places_of
from darkworlds_cli.errors import InputError


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    """A small field with little noise, and its heaviest halo."""
    folder = tmp_path_factory.mktemp("field")
    darkworlds("simulate", "--survey", 0.6, "--galaxies", 9000, "--noise", 0.05, "-o", folder)
    truth = pd.read_csv(folder / "survey_halos.csv")
    return folder / "survey.fits", truth[truth.z < 0.6].iloc[0]


@pytest.fixture(scope="module")
def weighed(field):
    path, halo = field
    finder, sky = api.Finder("cluster", z_lens=halo.z), api.read_sky(Table.read(path))
    return finder, sky, finder.locate(sky, centre=(halo.ra, halo.dec))


@pytest.fixture(scope="module")
def labelled(simulated):
    paths = sorted((simulated / "Train_Skies").iterdir())
    return [*map(api.read_sky, paths)], api.read_truth(simulated / "Training_halos.csv")


def in_radians(rows):
    return QTable(dict(rows) | {n: (rows[n] * units.deg).to(units.rad) for n in ("ra", "dec")})


def with_coordinates(rows):
    place = SkyCoord(rows["ra"], rows["dec"], unit="deg")
    return Table({"place": place} | {name: rows[name] for name in ("e1", "e2", "z")})


@pytest.mark.parametrize(
    "form",
    [
        Table,
        Table.to_pandas,
        lambda rows: rows.to_pandas().convert_dtypes(),
        lambda rows: rows.to_pandas().set_index("z", drop=False),
        lambda rows: {name: rows[name].tolist() for name in rows.colnames},
        Table.as_array,
        in_radians,
        with_coordinates,
        lambda rows: {name: list(cells) for name, cells in in_radians(rows).items()},
    ],
)
def test_a_table_in_memory_reads_as_its_file_does(field, form):
    expected, sky = api.read_sky(field[0]), api.read_sky(form(Table.read(field[0])))
    for name in ("x", "y", "e", "z"):
        np.testing.assert_allclose(getattr(sky, name), getattr(expected, name), atol=1e-6)


def test_a_table_in_memory_gets_a_files_checks(field):
    rows = Table.read(field[0]).to_pandas()
    untidy = pd.concat([rows, rows[:100]]).astype({"e1": "Float64"}).assign(kind="galaxy")
    untidy.iloc[200:207, untidy.columns.get_loc("e1")] = pd.NA
    sky = api.read_sky(untidy, where="kind == galaxy")
    assert sky.notes[0] == "used 8,993 of 9,100 rows; dropped 7 not finite, 100 repeated"
    for data, message in (
        (rows.assign(ra=np.radians(rows.ra), dec=np.radians(rows.dec)), "--units radians"),
        (rows.drop(columns="e2"), "no column e2"),
        (dict(rows) | {"e1": rows.e1[:5]}, "e1 must hold a value for each"),
        (dict(rows) | {"e1": 1j * rows.e1}, "complex"),
        (rows[:0], "no galaxies"),
        ({}, "no column"),
        (rows.to_numpy(), "cannot read a ndarray"),
        ({"x": [1.0, 2], "y": [1.0, 2], "e1": [0, 1.5], "e2": [0, 0]}, "row 2"),
    ):
        with pytest.raises(InputError, match=message):
            api.read_sky(data)


def test_a_table_gives_the_commands_answer_and_a_run_folder_gives_it_back(field, weighed, tmp_path):
    (path, halo), (_, _, answer) = field, weighed
    options = "-c", "cluster", "--z-lens", halo.z, "--centre", f"{halo.ra},{halo.dec}"
    said = darkworlds("infer", path, *options, "-o", tmp_path).stdout
    run = api.open_run(tmp_path)
    assert run.halos.m200[0] == pytest.approx(api.halo_table(answer).m200[1], rel=1e-9)
    pd.testing.assert_frame_equal(api.draw_table(run.answer("survey")), api.draw_table(answer))
    np.testing.assert_allclose(run.table("profiles").fit, api.profile_table(answer).fit)
    assert len(run.sky("survey")) == run.skies.galaxies[0] == 9000
    with pytest.raises(InputError, match="it has survey"):
        run.answer("other")

    mass, *errors = map(
        float, re.search(r"″ +([\d.]+) [±+] ?([\d.]+)(?:/−([\d.]+))?", said).groups(0)
    )
    assert mass == pytest.approx(run.halos.m200[0] / 1e14, abs=0.051)
    width = (run.halos.m200_high - run.halos.m200_low)[0] / 1e14
    assert errors[0] + (errors[1] or errors[0]) == pytest.approx(width, abs=0.11)
    assert "R-hat" not in said
    assert "R-hat" in darkworlds("infer", path, *options, "-o", tmp_path, "--sampler-table").stdout


def test_astropys_objects_give_the_answer_that_plain_numbers_do(field, weighed):
    (_, halo), (_, sky, expected) = field, weighed
    universe, place = cosmology.FlatLambdaCDM(70, 0.3), SkyCoord(halo.ra, halo.dec, unit="deg")
    finder = api.Finder(
        "cluster", z_lens=halo.z * units.one, cosmology=universe, rmax=5 * units.Mpc
    )
    assert finder.locate(sky, centre=place).halos == expected.halos
    row = api.halo_table(finder.locate(sky, targets=place.galactic.reshape(1))).loc[1]
    assert (row.given_ra, row.given_dec) == pytest.approx((halo.ra, halo.dec), abs=1e-9)
    ax = api.plot(sky, expected, place, figure="map").axes[0]
    marks = {line.get_label(): line.get_xydata() for line in ax.lines}
    np.testing.assert_allclose(marks["truth"], marks["given centre"])


def test_a_centre_may_be_in_any_frame_or_unit():
    two = SkyCoord([15, 300], [-30, 60], unit="deg")
    angles = [(each.ra.to("hourangle"), each.dec.to("rad")) for each in two]
    for given in (two.galactic, two.fk4.frame, [two[0], two[1].galactic], angles, iter(two)):
        np.testing.assert_allclose(places_of(given, "centre"), [(15, -30), (300, 60)])
    for given in (two[:0], (1 * units.m, 2 * units.m), SkyCoord(1, 1, unit="deg", frame="altaz")):
        with pytest.raises(InputError, match="give centre as a SkyCoord"):
            places_of(given, "centre")


def test_settings_may_be_quantities_or_a_cosmology():
    def solver(**settings):
        return api.Finder("cluster", **settings)._solver

    ours = solver(cosmology=cosmology.WMAP9, z_lens=0.3).config.cosmology
    assert (ours.hubble, ours.matter, ours.sigma8, ours.z_lens) == (69.32, 0.2865, 0.82, 0.3)
    assert ours.distance(1.0) == pytest.approx(cosmology.WMAP9.comoving_distance(1).value, rel=1e-3)
    found = solver(
        cosmology=cosmology.FlatLambdaCDM(35, 0.3),
        rmin=0.07 * units.Mpc / cosmology.units.littleh,
        targets={"rmax": 3000 * units.kpc, "centre_error": 1 * units.arcmin},
        priors={"physical": {"mass": {"high": 2e15 * units.Msun}}},  # in 1e14 / h70
    )
    targets = found.config.targets
    assert (targets.rmin, targets.rmax, targets.centre_error) == pytest.approx((0.2, 3, 60))
    assert found.model.physical.mass.high == pytest.approx(10)
    for settings, message in (
        ({"rmax": 3 * units.arcmin}, "a unit like Mpc"),
        ({"z_lens": 3 * units.km}, "plain numbers"),
        ({"cosmology": "Planck18"}, "one of astropy's"),
        ({"cosmology": cosmology.LambdaCDM(70, 0.3, 0.69)}, "curvature"),
        ({"cosmology": cosmology.FlatwCDM(70, 0.3, w0=-0.99)}, "w is not"),
        ({"cosmology": cosmology.Planck18.clone(m_nu=[1, 1, 1] * units.eV)}, "neutrinos"),
    ):
        with pytest.raises(InputError, match=message):
            solver(**settings)


def test_warnings_point_at_the_caller_and_do_not_flood():
    finder = api.Finder("subtraction", jobs=1)
    blank = [api.read_sky(cluster_field({}, seed, size=500), f"f{seed}") for seed in range(8)]
    with pytest.warns(api.DarkWorldsWarning, match="f0, f1, f2 and 5 more: its halos") as caught:
        finder.locate_all(blank)
    assert [warning.filename for warning in caught] == [__file__]
    outside = {"ra": np.arange(30.0, 38), "dec": np.zeros(8)}
    with pytest.warns(api.DarkWorldsWarning) as caught:
        answer = api.Finder("cluster", jobs=1).locate(blank[0], targets=outside)
    assert len(caught) == 5
    assert str(caught[-1].message).startswith(f"{len(answer.warnings) - 4} more warnings")


def test_the_draws_have_names_and_arviz_reads_them(weighed):
    answer = weighed[2]
    draws, halo = api.draw_table(answer), api.halo_table(answer).loc[1]
    assert draws.m200.median() == pytest.approx(halo.m200, rel=1e-6)
    assert draws.ra.median() == pytest.approx(halo.ra, abs=1e-3)
    summary = arviz.summary(api.to_arviz(answer), round_to="none")
    assert summary["mean"]["m200"] == pytest.approx(draws.m200.mean())
    assert summary.ess_bulk["m200"] > 400
    assert summary.r_hat.max() < 1.05


def test_arviz_gets_only_the_draws_of_the_likeliest_count(labelled):
    skies, _ = labelled
    answer = api.Finder(counts=[2, 3]).locate(skies[0])
    assert max(answer.count_probabilities.values()) < 0.95
    x = api.to_arviz(answer).posterior["x"]
    assert x.dims == ("chain", "draw", "halo")
    assert np.isfinite(x).all()
    assert float(x.sel(halo=1).median()) == pytest.approx(
        answer.halos[0].x, abs=answer.halos[0].r68
    )
    with pytest.raises(InputError, match="no draws"):
        api.draw_table(api.Finder("subtraction").locate(skies[0]))


def test_stock_emcee_on_the_plain_function_finds_our_mass(field, weighed):
    (_, halo), (finder, sky, answer) = field, weighed
    log_posterior = finder.log_posterior(sky, centre=(halo.ra, halo.dec))
    start = log_posterior.start(24)
    assert log_posterior(start[0]) == log_posterior(start)[0]
    sampler = emcee.EnsembleSampler(24, log_posterior.ndim, log_posterior, vectorize=True)
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(0).get_state()), 1500)
    theirs, ours = log_posterior.table(sampler.get_chain(discard=500)), api.draw_table(answer)
    assert theirs.m200.mean() == pytest.approx(ours.m200.mean(), abs=0.25 * ours.m200.std())
    assert theirs.m200.std() == pytest.approx(ours.m200.std(), rel=0.2)


def test_many_skies_in_parallel_get_the_answers_that_each_gets_alone(labelled):
    skies, truths = labelled
    finder, counts = api.Finder(jobs=2), [len(truths[sky.id].positions) for sky in skies]
    together = finder.locate_all(iter(skies), iter(counts))
    for sky, count, answer in zip(skies, counts, together, strict=True):
        assert answer.halos == finder.locate(sky, count).halos


def test_training_gives_the_commands_model(simulated, labelled, tmp_path):
    skies, truths = labelled
    skies = sorted(skies, key=lambda sky: int(sky.id[3:]))
    trained = api.Finder("subtraction", jobs=1).train(iter(skies), truths)
    trained.save(tmp_path / "ours.yaml")
    files = simulated / "Train_Skies", "--truth", simulated / "Training_halos.csv"
    darkworlds("train", *files, "-c", "subtraction", "-o", tmp_path / "theirs.yaml")
    assert (tmp_path / "ours.yaml").read_text() == (tmp_path / "theirs.yaml").read_text()
    assert "fraction" in trained.training.parameter.tolist()
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not a model"):
        trained.save(tmp_path / "notes.txt")


def test_plain_arrays_are_scored():
    """One error of 5 px along the x axis, and then two of 13 px that point opposite ways."""
    truths = [[[100, 100]], np.array([1000 + 1000j, 2000 + 1000j])]
    answers = [[105, 100, 0, 0, 0, 0], [[2013, 1000], [1013, 1000]]]
    found = api.score(iter(answers), iter(truths))
    assert (found["F"], found["G"]) == pytest.approx((31 / 3, 1 / 3))
    assert api.score(answers, truths, [[0, 0], [0, 1000]])["G"] == pytest.approx(1)
    with pytest.raises(InputError, match="answer 0 must hold"):
        api.score([[[1, 2, 3]]], truths[:1])


def test_a_run_folder_keeps_ids_as_text(simulated, tmp_path):
    for name in ("NA", "007", "=1"):
        sky = simulated / "Train_Skies/Training_Sky1.csv"
        (tmp_path / f"{name}.csv").write_bytes(sky.read_bytes())
    darkworlds("subtract", tmp_path, "--halos", 1, "-o", tmp_path / "run")
    assert sorted(api.open_run(tmp_path / "run").skies.sky) == ["007", "=1", "NA"]
    assert len(table(tmp_path / "run", "halos")) == 3
