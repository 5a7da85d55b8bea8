"""Surveys' layouts, layouts that nobody has described, and redshift bins."""

import itertools
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import complex_normal, refused
from test_reading import CLEAN, SIZE, WEIGHT, E, as_bytes, assert_same, hdu, read, refusal

from darkworlds_cli import api
from darkworlds_cli.catalogues.reading.distributions import read_distributions
from darkworlds_cli.cli.options import configured
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats import layouts
from darkworlds_cli.solving.reading import parse_file

SCRIPTS = Path(__file__).parents[1] / "scripts"
PLACES = CLEAN[["ra", "dec"]]
STEPS = {"noshear": 0, "1p": 0.01, "1m": -0.01, "2p": 0.01j, "2m": -0.01j}
EXAMPLES = {
    "hsc-y1.fits": "hsc-y1",
    "hsc-y3.fits": "hsc-y3",
    "kids-legacy.fits": "kids-legacy",
    "kv450.fits": "kv450",
    "superbit.fits": "superbit",
    "euclid.parquet": "euclid",
    "rubin-objects.parquet": "rubin-objects",
    "rubin-metadetect.parquet": "rubin-metadetect",
    "des-y6.h5": "des-y6",
    "txpipe.h5": "txpipe",
    "decade.h5": "decade",
    "dsigma-hsc.hdf5": "dsigma",
    "dsigma-des.hdf5": "dsigma",
}


def pair(name, e):
    return {name.format(1): e.real, name.format(2): e.imag}


def table(*columns, **more):
    """The clean positions, with these columns."""
    return PLACES.assign(**dict(itertools.chain(*(each.items() for each in (*columns, more)))))


def parsed(path, config="cluster", **flags):
    return parse_file(str(path), path.read_bytes(), configured(config, flags)[0])


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layouts")
    runpy.run_path(str(SCRIPTS / "layouts.py"))["write"](folder)
    return folder


def slopes(galaxies, plain):
    """Of e1 and e2 against the plain file's, which has the same galaxies in another order."""
    found, right = (each.e[np.argsort(each.ra)] for each in (galaxies, plain))
    return [part(found) @ part(right) / (part(right) @ part(right)) for part in (np.real, np.imag)]


# Known layouts


@pytest.mark.parametrize(("name", "layout"), EXAMPLES.items())
def test_each_layout_gives_the_plain_files_shears(examples, name, layout):
    galaxies = parsed(examples / name)
    assert slopes(galaxies, parsed(examples / "plain.fits")) == pytest.approx([1, 1], abs=0.015)
    assert any(note.startswith(f"layout: {layout} (") for note in galaxies.notes)
    is_unconfirmed = layout in ("euclid", "superbit", "rubin-metadetect", "txpipe")
    assert galaxies.needs_confirming == is_unconfirmed
    is_raw = not is_unconfirmed and layout != "dsigma"
    assert ("a few per cent" in galaxies.notes[-1]) == is_raw


def test_des_metacalibration_makes_its_own_cut():
    rows = table(pair("e{}", 0.7 * E), R11=0.7, R22=0.7, mean_z=0.8, flags_select=CLEAN.index < 9)
    assert_same(galaxies := read(rows), CLEAN[9:])
    assert galaxies.notes[0].endswith("dropped 9 without flags_select == 0")
    assert set(galaxies.z) == {0.8}


@pytest.mark.parametrize(
    ("config", "flags", "signs", "needs_confirming"),
    [
        ("{}", {}, [1, 1], True),
        ("{flip_e1: false, flip_e2: false}", {}, [1, 1], True),
        ("{flip_e1: true}", {}, [1, 1], False),
        ("{flip_e2: true}", {}, [-1, -1], False),
        ("{layout_signs: false}", {}, [-1, 1], False),
        ("{}", {"flip_e1": True}, [1, 1], False),
        ("{}", {"flip_e2": False}, [-1, 1], False),
        ("{flip_e1: true}", {"flip_e2": False}, [1, 1], False),
    ],
)
def test_any_flip_that_is_given_replaces_both_signs(
    examples, tmp_path, config, flags, signs, needs_confirming
):
    (tmp_path / "mine.yaml").write_text(f"input: {config}")
    galaxies = parsed(examples / "euclid.parquet", tmp_path / "mine.yaml", **flags)
    assert slopes(galaxies, parsed(examples / "plain.fits")) == pytest.approx(signs)
    assert galaxies.needs_confirming == needs_confirming


def test_the_sign_checks_advice_overrides_a_layout(examples):
    sky = api.read_sky(examples / "plain.fits", layout="euclid")
    with pytest.raises(InputError, match="Use --no-flip-e2 as the only flip"):
        api.Finder("subtraction").locate(sky)


def test_the_apis_false_counts_as_given():
    rows = table(pair("ishape_hsm_regauss_e{}", 2 * E))
    usual, given = (api.read_sky(rows, **options).e for options in ({}, {"flip_e1": False}))
    assert usual.imag @ E.imag < 0 < given.imag @ E.imag


def test_a_layout_may_be_chosen_or_declined(tmp_path):
    rows = table(pair("I_HSMSHAPEREGAUSS_E{}", 2 * E))
    assert "choose with --layout hsc-y3 or --layout rubin-objects" in refusal(rows)
    hsc, rubin = (read(rows, layout=name).e for name in ("hsc-y3", "rubin-objects"))
    np.testing.assert_allclose(hsc, rubin.conj())
    assert "no column e1" in refusal(rows, layout="none")
    assert_same(read(CLEAN.assign(e1=-E.real), layout="euclid"))
    rows.to_csv(tmp_path / "a.csv")
    assert "one of decade, des-y1" in refused("infer", tmp_path / "a.csv", "--layout", "des")


def test_a_layout_does_not_describe_other_shapes(examples):
    plain = parsed(examples / "plain.fits")
    for name, layout in (("noshear", None), ("Rinv", layouts.layouts()["superbit"])):
        galaxies = parsed(examples / "superbit.fits", columns=f"e1=g1_{name},e2=g2_{name}")
        assert slopes(galaxies, plain) == pytest.approx([1, 1], abs=0.015)
        assert galaxies.layout == layout


def test_a_new_layout_is_one_file(tmp_path, monkeypatch, request):
    rows = pd.DataFrame(
        {"lon": CLEAN.ra, "lat": CLEAN.dec, "p": -0.5 * E.real, "q": 0.5 * E.imag, "gain": 0.5}
    ).assign(trust=WEIGHT, shell=3 + CLEAN.index % 2, good=CLEAN.index > 4)
    (path := tmp_path / "a.csv").write_text("# A new survey\n" + rows.to_csv(index=False))
    assert "no column e1, e2 among lon, lat" in refusal(path.read_bytes())

    folder = shutil.copytree(layouts.FOLDER, tmp_path / "layouts")
    (folder / "new.yaml").write_text(
        "title: New\nsource: a test\nflip: [e1]\nsign_confirmed: true\n"
        "columns: {ra: lon, dec: lat, e1: p, e2: q, r11: gain, weight: trust, bin: shell}\n"
        "first_bin: 3\nwhere: good == true\n"
    )
    monkeypatch.setattr(layouts, "FOLDER", folder)
    request.addfinalizer(layouts.layouts.cache_clear)
    layouts.layouts.cache_clear()
    assert_same(galaxies := parsed(path), CLEAN[5:])
    assert list(galaxies.bin[:3]) == [1, 0, 1]
    np.testing.assert_allclose(galaxies.weight, WEIGHT[5:])
    assert galaxies.notes[-1] == "layout: new (New); e1 flipped"


def test_the_docs_table_is_current():
    script = runpy.run_path(str(SCRIPTS / "layout_table.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run scripts/layout_table.py"
    assert all(f"| `{name}` |" in script["page"]() for name in layouts.layouts())


# Unknown layouts


def copies(label=None, names=STEPS, noise=0.0):
    rng, frames = np.random.default_rng(4), []
    for name, step in zip(names, STEPS.values(), strict=True):
        frame = table(pair("g{}", 0.7 * (E + step) + noise * complex_normal(rng, SIZE)))
        frames.append(frame.assign(**{label: name}) if label else frame)
    return pd.concat(frames)


ROUNDER = {"A_WORLD": 1 + abs(E) / 2, "B_WORLD": 1 - abs(E) / 2, "THETA_WORLD": -np.angle(E) / 2}
FAILED = CLEAN[:200].assign(dec=CLEAN.dec[200:400].to_numpy(), e1=0.3 * E.imag[:200])
ODD_STEPS = dict(zip(["", "_up1", "_down1", "_up2", "_down2"], STEPS.values(), strict=True))
# Each file; and for each stop in turn, which of the options that it offers describes the file.
UNKNOWN = {
    "a weight": (pd.concat([CLEAN.assign(lensWeight=WEIGHT), FAILED.assign(lensWeight=0)]), [0]),
    "a second weight": (pd.concat([CLEAN.assign(ivar=2), FAILED.assign(ivar=0)]).assign(w=1), [1]),
    "one response": (table(pair("e{}", 0.7 * E), R=0.7), [0]),
    "two responses": (table(e1=0.7 * E.real, e2=0.6 * E.imag, resp_1=0.7, resp_2=0.6), [0]),
    "a matrix": (table(e1=0.7 * E.real, e2=0.6 * E.imag, mcal_R11=0.7, mcal_R22=0.6), [0]),
    "a selection response": (table(pair("e{}", 0.7 * E), R11=0.6, R22=0.6, R11_sel=0.1), [0]),
    "a bias": (table(pair("e{}", 0.8 * E), mult_bias=-0.2), [0]),
    "one plus m": (table(pair("e{}", 0.8 * E), one_plus_m=0.8), [0]),
    "a bias with no m in its name": (table(pair("e{}", 0.8 * E), shear_bias=-0.2), [0]),
    "lensfit's K": (table(pair("e{}", 0.8 * E), K=-0.2), [0]),
    "a pair added to a layout": (
        table(pair("e{}", E / 2), pair("gamma{}", E), ALPHA_J2000=CLEAN.ra, Z_B=1, weight=1),
        [1],
    ),
    "copies of one component": (
        table(pair("g{}", 0.7 * E), g1_1p=0.7 * (E.real + 0.01), g1_1m=0.7 * (E.real - 0.01)),
        [0],
    ),
    "copies in oddly named columns": (
        table(*(pair("g{}" + n, 0.7 * (E + s)) for n, s in ODD_STEPS.items())),
        [0, 0],
    ),
    "named shears beside axes": (table(pair("ksb_g{}", E), ROUNDER), [0]),
    "odd shears beside axes": (table(ROUNDER, Qplus=E.real, Qcross=E.imag), [0]),
    "unpaired shears beside axes": (table(ROUNDER, EPS_A=E.real, EPS_B=E.imag), [0]),
    "a response named like a shear": (
        table(pair("e{}", 0.7 * E), R_g11=0.7, R_g12=0, R_g22=0.7),
        [0],
    ),
    "a derivative": (table(pair("e{}", 0.3 * E), de1_dg1=0.3, de2_dg2=0.3), [0]),
    "a bias with a prefix": (table(pair("e{}", 0.9 * E), nbc_m=-0.1), [0]),
    "calibrated shapes": (table(pair("g{}_cal", E), R11=0.7, R22=0.7), [0, 1]),
    "raw beside calibrated": (table(pair("e{}", 0.8 * E), pair("e{}_final", E), m=-0.2), [1, 1]),
    "calibrated beside raw": (table(pair("e{}", 0.8 * E), pair("e{}_final", E), m=-0.2), [0, 0]),
    "raw shapes": (table(pair("mcal_g{}", 0.7 * E), R11=0.7, R22=0.7), [0]),
    "everything renamed": (table(pair("fit_e{}", 0.7 * E), fit_wgt=2, fit_response=0.7), [0, 0, 0]),
    "copies in columns": (table(*(pair("g{}_" + n, 0.7 * (E + s)) for n, s in STEPS.items())), [0]),
    "labelled copies": (copies("variant").sample(frac=1, random_state=0), [0]),
    "otherwise labelled copies": (copies("kind", ["no_shear", "g1p", "g1m", "plus2", "m2"]), [0]),
    "numbered copies": (copies("step", range(5)), [0]),
    "shuffled copies": (copies().sample(frac=1, random_state=0), [0]),
    "copies in tables": ([hdu(rows) for _, rows in copies("n", range(5)).groupby("n")], [0]),
}


def offered(message):
    """Each option in a message, as the API takes it."""
    options = re.findall(r"--(columns|response|shape) ([^\s;]+?)[;,.]?(?=\s|$)", message)
    return [{key: shlex.split(value)[0]} for key, value in options]


@pytest.mark.parametrize(("rows", "answers"), UNKNOWN.values(), ids=UNKNOWN)
def test_an_unknown_layout_stops_with_advice_that_gives_the_right_shears(rows, answers):
    options = {}
    for answer in answers:
        options |= offered(refusal(rows, **options))[answer]
    galaxies = read(rows, **options)
    found, right = galaxies.e[np.argsort(galaxies.ra)], E[np.argsort(CLEAN.ra)]
    np.testing.assert_allclose(found, right, atol=0.0101)  # any one of the copies may be kept


@pytest.mark.parametrize("factor", [0.55, 0.9])
def test_a_column_m_that_holds_one_plus_m_stops(factor):
    rows = table(pair("e{}", factor * E), m=factor)
    ignore, divide = offered(refusal(rows))
    assert_same(read(rows, **ignore, **divide))


def test_a_steady_shear_shows_through_noise_and_noise_alone_is_none():
    response = offered(refusal(copies(noise=0.01)))[0]["response"]
    assert float(response) == pytest.approx(0.7, abs=0.06)
    rng = np.random.default_rng(5)
    epochs = [table(pair("e{}", E + 0.01 * complex_normal(rng, SIZE))) for _ in range(5)]
    assert len(read(pd.concat(epochs)).e) == pytest.approx(SIZE, abs=15)


@pytest.mark.parametrize(
    ("name", "more", "advice"),
    [
        ("HsmShapeRegauss_e{}", {}, "--shape distortion"),
        ("hsc_e{}", {"hsc_rms_e": 0.37}, "--shape distortion"),
        ("g{}_noshear", {}, "--response NUMBER"),
    ],
)
def test_shapes_whose_names_say_that_they_are_no_shears_stop(name, more, advice):
    rows, columns = table(pair(name, E), more), f"e1={name.format(1)},e2={name.format(2)}"
    assert advice in refusal(rows, columns=columns)
    assert_same(read(rows, columns=columns, response=1))


def test_columns_that_only_resemble_a_weight_a_response_or_a_shear_are_let_be():
    rng = np.random.default_rng(6)
    others = (
        pair("psf_e{}", E / 9)
        | pair("e{}_err", abs(E) * (1 + 1j))
        | pair("FLUX_APER{}", 9 + 9j + E)
    )
    others |= {"r": 23.0, "g_r": 0.7, "W1": 17.0, "R12": 0.0, "weighted_size": 1.0, "resp": "ok"}
    others |= {"X_IMAGE": rng.uniform(0, 4000, SIZE), "Y_IMAGE": rng.uniform(0, 4000, SIZE)}
    assert_same(read(CLEAN.assign(**others)))
    assert_same(read(table(ROUNDER, others)), table(pair("e{}", E / 2)))


def test_advice_keeps_the_columns_that_were_given():
    rows = table(pair("s{}", E), z=23.0)
    assert "--columns e1=s1,e2=s2,z=none" in refusal(rows, columns="e1=s1,e2=s2")
    bare = rows.to_csv(header=False, index=False).encode()
    assert_same(read(bare, **offered(refusal(bare, columns="ra,dec,e1,e2,z"))[0]))


def test_a_shape_noise_of_two_is_no_catalogue():
    assert "the shapes scatter by 1.9" in refusal(table(pair("e{}", E * 1.9 / E.real.std())))


# Bins and distributions

BINS = CLEAN.index.to_numpy() % 3


@pytest.mark.parametrize(
    ("values", "columns", "kept"),
    [
        (BINS, "bin=tomo", BINS),
        (BINS + 1, "bin=tomo", BINS),
        (BINS + 1, "bin=tomo,first_bin=0", BINS + 1),
        (BINS, "bin=tomo,first_bin=1", BINS[BINS > 0] - 1),
        (np.array([-1, 1, 99])[BINS], "bin=tomo", 0 * BINS[BINS == 1]),
    ],
)
def test_bins_are_counted_from_zero(values, columns, kept):
    galaxies = read(CLEAN.assign(tomo=values), columns=columns)
    assert list(galaxies.bin) == list(kept)
    assert ("in no usable bin" in galaxies.notes[0]) == (len(kept) < SIZE)
    assert list(galaxies.select(np.arange(5, 9)).bin) == list(kept[5:9])


@pytest.mark.parametrize(
    ("values", "answer", "kept"),
    [(BINS + 1, 0, {1, 2, 3}), (BINS + 1, 1, {0, 1, 2}), (2 * BINS, 0, {1, 3})],
)
def test_bins_that_may_count_from_either_number_stop(examples, tmp_path, values, answer, kept):
    CLEAN.assign(tomo=values).to_csv(path := tmp_path / "binned.csv", index=False)
    z_source = str(examples / "nz.fits")
    with pytest.raises(InputError) as error:
        parsed(path, columns="bin=tomo", z_source=z_source)
    assert set(parsed(path, z_source=z_source, **offered(str(error.value))[answer]).bin) == kept


def test_a_redshift_is_no_bin():
    assert "not a whole number" in refusal(CLEAN.assign(tomo=BINS / 2), columns="bin=tomo")


def test_each_bin_has_its_own_response_and_bias():
    response, m = np.array([0.8, 0.7, 0.5])[BINS], np.array([0, -0.1, -0.2])[BINS]
    rows = table(
        pair("e{}", response * (1 + m) * 1.02 * E), R11=response, m=m, m_sel=0.02, tomo=BINS
    )
    assert_same(read(rows, columns="bin=tomo"))
    sheared = (table(pair("e{}", response * (E + s)), shear_type=n) for n, s in STEPS.items())
    assert_same(read(pd.concat(each.assign(tomo=BINS) for each in sheared), columns="bin=tomo"))


def test_a_bin_of_a_few_galaxies_takes_the_mean_of_all():
    is_few = CLEAN.index < 3
    rows = table(pair("e{}", 0.7 * E), R11=np.where(is_few, 0.1, 0.7), tomo=1 * is_few)
    np.testing.assert_allclose(read(rows, columns="bin=tomo").e, E, rtol=0.01)


def test_a_files_own_distributions_are_those_of_its_bins(examples):
    own = parsed(examples / "dsigma-des.hdf5")
    for name in ("nz.fits", "dsigma-hsc.hdf5"):
        given = read_distributions(name, (examples / name).read_bytes())
        np.testing.assert_allclose(given.n, own.select(np.arange(9)).distributions.n)
    z = parsed(examples / "plain.fits").z
    means = [z[own.bin == index].mean() for index in range(4)]
    assert own.distributions.n @ own.distributions.z == pytest.approx(means, abs=0.002)
    for name in ("hsc-y3.fits", "kids-legacy.fits"):
        assert list(parsed(examples / name).bin) == list(own.bin)
    assert list(parsed(examples / "hsc-y3.fits", columns="bin=HSC_Y3_ZBIN").bin) == list(own.bin)
    assert parsed(examples / "dsigma-des.hdf5", z_source=1.0).distributions is None


@pytest.mark.parametrize(
    ("text", "n"),
    [
        ("z,n\n0.5,1\n1,3\n", [[0.25, 0.75]]),
        ("0.5 1\n1 3\n", [[0.25, 0.75]]),
        ("# redshift density\n0.5 1\n1 3\n", [[0.25, 0.75]]),
        ("z_min;z_max;dN/dz\n0,25;0,75;1\n0,75;1,25;3\n", [[0.25, 0.75]]),
        (
            "Z_LOW,Z_MID,Z_HIGH,BIN2,BIN1\n0.25,0.5,0.75,0,1\n0.75,1,1.25,2,1\n",
            [[0.5, 0.5], [0, 1]],
        ),
        ("z,nz_0,nz_1\n0.5,1,-0.01\n1,1,2\n", [[0.5, 0.5], [0, 1]]),
    ],
)
def test_a_table_of_distributions_is_read(text, n):
    found = read_distributions("nz.txt", text.encode())
    assert (found.z.tolist(), found.n.tolist()) == ([0.5, 1], n)


def test_uneven_steps_hold_densities_and_the_sources_table_is_chosen():
    assert read_distributions("a", b"z,n\n0,1\n1,1\n3,1\n").n[0] * 4.5 == pytest.approx([1, 1.5, 2])
    lens, source = (pd.DataFrame({"Z_MID": [0.5, 1], "BIN1": n}) for n in ([1, 0], [0, 1]))
    data = as_bytes([hdu(lens, name="nz_lens"), hdu(source, name="nz_source")])
    assert read_distributions("a", data).n.tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("z,BIN1,BIN3\n0.5,1,1\n1,1,1\n", "skip or repeat a bin"),
        ("z,BIN1,BIN2\n0.5,1,0\n1,1,0\n", "BIN2 holds no galaxies"),
        ("z,weight\n0.9,1\n0.5,1\n", "must rise"),
        ("z,n\n0.5,1\n1,\n", "line 3: n is empty"),
        ("ra,dec,z,e1,e2\n1,1,1,0,0\n", "no n.z. among ra, dec"),
    ],
)
def test_a_bad_table_of_distributions_is_refused(text, message):
    with pytest.raises(InputError, match=f"nz.csv.*{message}"):
        read_distributions("nz.csv", text.encode())
