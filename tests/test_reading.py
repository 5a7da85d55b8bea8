"""Catalogues as astronomers save them: formats, units, cuts, repeats and calibration."""

import bz2
import gzip
import io
import lzma
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from astropy.coordinates import Angle, SkyCoord
from astropy.io import fits, votable
from astropy.table import Table
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet
from support import complex_normal

from darkworlds_cli import api
from darkworlds_cli.catalogues.reading.galaxies import read_galaxies
from darkworlds_cli.catalogues.reading.repeats import repeated
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats import sources, tables
from darkworlds_cli.formats.galaxy_tables import open_galaxies
from darkworlds_cli.geometry import projection
from darkworlds_cli.settings.config import load_config, with_flags
from darkworlds_cli.solving.reading import parse_sky

CONFIG = load_config()


def field(ra=150.0, dec=-0.02, width=10.0, height=10.0, size=1500, seed=0):
    """Random galaxies in a field whose sides are in arcminutes."""
    rng = np.random.default_rng(seed)
    decs = dec + height / 60 * rng.uniform(-0.5, 0.5, size)
    ras = ra + width / 60 * rng.uniform(-0.5, 0.5, size) / np.cos(np.radians(decs))
    return with_shapes(
        pd.DataFrame({"ra": ras % 360, "dec": decs}), 0.2 * complex_normal(rng, size)
    )


def with_shapes(frame, e):
    return frame.assign(e1=e.real, e2=e.imag)


def shapes(frame):
    return (frame.e1 + 1j * frame.e2).to_numpy()


CLEAN = field()
E, SIZE = shapes(CLEAN), len(CLEAN)
WEIGHT = np.random.default_rng(1).uniform(1, 5, SIZE)


def as_bytes(rows, format="fits"):
    """A frame as CSV, an astropy table in the given format, and a list of HDUs as FITS."""
    if isinstance(rows, bytes):
        return rows
    if isinstance(rows, pd.DataFrame):
        return rows.to_csv(index=False).encode()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        if isinstance(rows, Table):
            options = {"path": "shear/table", "serialize_meta": True} if format == "hdf5" else {}
            rows.write(str(path), format=format, **options)
        else:
            fits.HDUList([fits.PrimaryHDU(), *rows]).writeto(path)
        return path.read_bytes()


def read(rows, name="a.cat", **options):
    reading = with_flags(CONFIG, {"input": options}).input
    return read_galaxies(*open_galaxies(name, as_bytes(rows), reading), reading)


def assert_same(galaxies, frame=CLEAN):
    np.testing.assert_allclose([galaxies.ra, galaxies.dec], [frame.ra, frame.dec], 0, 1e-6)
    np.testing.assert_allclose(galaxies.e, shapes(frame), atol=1e-6)


def refusal(rows, **options):
    with pytest.raises(InputError) as error:
        read(rows, **options)
    return str(error.value)


def hdu(frame, **options):
    return fits.BinTableHDU(Table.from_pandas(frame), **options)


# Formats

FORMATS = ["fits", "ascii.ecsv", "votable", "hdf5", "parquet"]


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_gives_its_units_text_and_gaps(format):
    table = Table.from_pandas(CLEAN.assign(kind="galaxy", good=True, spare=1.0))
    table["kind"][:10], table["good"][10:20], table["e1"][20:25] = "star", False, np.nan
    for key in ("ra", "dec"):
        table[key] = Angle(table[key], "deg").to("rad")
    data = gzip.compress(as_bytes(table, format))
    assert_same(read(data, "a.gz", where="kind == galaxy and good == true"), CLEAN[25:])


@pytest.mark.parametrize("format", ["fits", "ascii.ecsv", "hdf5", "parquet"])
def test_a_saved_skycoord_is_read(format):
    place = SkyCoord(CLEAN.ra.to_numpy(), CLEAN.dec.to_numpy(), unit="deg")
    assert_same(read(as_bytes(Table({"coord": place, "e1": E.real, "e2": E.imag}), format)))


@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_or_overlong_file_is_named(format, monkeypatch):
    data = as_bytes(Table.from_pandas(CLEAN), format)
    assert refusal(data[:60] if format == "ascii.ecsv" else data[:8000]).startswith("a.cat")
    monkeypatch.setattr(tables, "MAX_ROWS", 1000)
    assert "limit of 1,000 rows" in refusal(data)


def test_every_table_with_the_columns_is_read():
    halves, other = [CLEAN[:400], CLEAN[400:]], pd.DataFrame({"card": np.arange(5000)})
    galaxies = read([hdu(other), *(hdu(half, name="CHIP") for half in halves), hdu(CLEAN[:0])])
    assert_same(galaxies)
    assert galaxies.notes[0] == "used 1,500 of 1,500 rows in 2 tables (2 CHIP, 3 CHIP)"

    with h5py.File(stream := io.BytesIO(), "w") as file:
        file["a/records"] = halves[0].to_records(index=False)
        for key in CLEAN:
            file[f"b/{key}"] = halves[1][key]
        file["b/something_longer"] = np.zeros(5000)
    assert_same(read(stream.getvalue()))

    first, second = (votable.from_table(Table.from_pandas(half)) for half in halves)
    first.resources.append(second.resources[0])
    first.to_xml(stream := io.BytesIO(), tabledata_format="binary2")
    assert_same(read(stream.getvalue()))


def test_tables_that_disagree_are_refused():
    first, second = CLEAN[:400], CLEAN[400:]
    assert "--columns weight=none" in refusal([hdu(first.assign(weight=1)), hdu(second)])
    assert "table 2: no column a" in refusal([hdu(first.assign(a=1)), hdu(second)], where="a > 0")
    stray = second.assign(dec=np.where(second.index == 402, 95, second.dec))
    assert "table 2, row 3: " in refusal([hdu(first), hdu(stray)])
    assert "holds no table" in refusal([])


def test_a_votable_must_hold_its_own_rows(tmp_path):
    stream = f'<BINARY><STREAM href="{(tmp_path / "rows").as_uri()}"/></BINARY>'
    text = f"<VOTABLE><RESOURCE><TABLE><DATA>{stream}</DATA></TABLE></RESOURCE></VOTABLE>"
    assert "outside itself" in refusal(text.encode())


def test_parquet_from_pandas_may_have_categories_and_gaps():
    kind = pd.Categorical([None, "star"] + ["galaxy"] * (SIZE - 2))
    good = pd.array([True, True, None] + [True] * (SIZE - 3))
    data = CLEAN.assign(kind=kind, good=good).to_parquet()
    assert_same(read(data, where="kind != star and good != false"), CLEAN[3:])


def test_tnull_is_a_stored_value():
    stored = np.round(E.real * 1000).astype("i2")
    stored[:7] = -999
    table = hdu(CLEAN.assign(e1=stored))
    table.header.update(TNULL3=-999, TSCAL3=0.001, TZERO3=0.0)
    assert_same(read([table]), CLEAN.assign(e1=stored / 1000)[7:])


@pytest.mark.parametrize("null", [32767, 65535])  # as it is stored, and as astropy writes it
def test_tnull_is_masked_in_an_unsigned_column(null):
    weight = np.full(SIZE, 32767, "u2")  # which is stored as -1
    weight[:7] = 65535
    table = hdu(CLEAN.assign(weight=weight))
    table.header["TNULL5"] = null
    assert_same(read([table]), CLEAN[7:])


def test_tnull_is_masked_in_an_ascii_table():
    columns = [fits.Column(key, "D25.17", array=CLEAN[key]) for key in CLEAN]
    weight = fits.Column("weight", "I6", null="999", array=np.where(CLEAN.index < 7, 999, 1))
    flag = fits.Column("flag", "I6", null="777", array=np.where(CLEAN.index == 7, 777, 0))
    data = as_bytes([fits.TableHDU.from_columns([*columns, weight, flag])])
    assert_same(read(data, where="flag >= 0"), CLEAN[8:])
    starred = data.replace(b"'777", b"'***").replace(b"   777", b"   ***")
    assert_same(read(starred, where="flag == 0"), CLEAN[8:])


def test_a_fits_file_that_lost_or_changed_rows_is_refused():
    chips = fits.HDUList([fits.PrimaryHDU(), hdu(CLEAN[:400]), hdu(CLEAN[400:])])
    chips.writeto(stream := io.BytesIO(), checksum=True)
    data = stream.getvalue()
    assert_same(read(data))
    second = data.rindex(b"XTENSION")
    flipped = data[: second + 4000] + bytes([data[second + 4000] ^ 1]) + data[second + 4001 :]
    for damaged in (data[: second + 5], data[: second + 800], data[: second + 4000], flipped):
        assert "is a damaged FITS file" in refusal(damaged)


@pytest.mark.parametrize(("suffix", "module"), [("xz", lzma), ("bz2", bz2)])
def test_other_packings_are_read(suffix, module):
    data = module.compress(as_bytes([hdu(CLEAN)]))
    assert_same(read(data, f"a.fits.{suffix}"))
    assert "is not a whole" in refusal(data[:-9], name=f"a.fits.{suffix}")
    assert sources.stem(f"a.fits.{suffix}") == "a"


@pytest.mark.parametrize("format", [*FORMATS, "group", "lists"])
def test_a_column_of_vectors_is_read_by_index(format):
    columns = {"ra": CLEAN.ra, "dec": CLEAN.dec, "g": np.transpose([E.real, E.imag])}
    if format == "group":
        with h5py.File(stream := io.BytesIO(), "w") as file:
            file.update(columns)
        data = stream.getvalue()
    elif format == "lists":
        data = pd.DataFrame(columns | {"g": list(columns["g"])}).to_parquet()
    else:
        data = as_bytes(Table(columns), format)
    assert "--columns 'e1=g[0],e2=g[1]'" in refusal(data)
    assert_same(read(data, columns="e1=g[0],e2=g[1]"))


def test_a_sky_from_memory_may_have_vectors_and_can_be_pickled():
    columns = {"ra": CLEAN.ra, "dec": CLEAN.dec, "g": np.transpose([E.real, E.imag])}
    sky = pickle.loads(pickle.dumps(api.read_sky(columns, columns="e1=g[0],e2=g[1]")))
    np.testing.assert_allclose(sky.e, E, atol=1e-4)


def test_hdf5_links_are_followed_within_the_file():
    with h5py.File(stream := io.BytesIO(), "w") as file:
        file.update({f"store/{key}/values": CLEAN[key] for key in CLEAN} | {"a_weight": WEIGHT})
        file.update({f"shear/{key}": h5py.SoftLink(f"/store/{key}/values") for key in CLEAN})
        file["shear/weight"], file["shear/loop"] = file["a_weight"], file["shear"]
        file["the_same"] = h5py.SoftLink("/shear")
    assert_same(galaxies := read(stream.getvalue()))
    assert list(galaxies.weight) == list(WEIGHT)
    assert galaxies.notes[0] == "used 1,500 of 1,500 rows"
    with h5py.File(stream, "a") as file:
        file["more"] = h5py.ExternalLink("more.h5", "/shear")
    assert "outside itself" in refusal(stream.getvalue())


def test_parquet_may_state_units_and_hold_only_text():
    table = pa.Table.from_pandas(in_units(CLEAN, "radians"))
    fields = [f.with_metadata({"unit": "rad"}) if f.name[0] != "e" else f for f in table.schema]
    parquet.write_table(table.cast(pa.schema(fields)), stream := io.BytesIO())
    assert_same(read(stream.getvalue()))
    assert_same(read(CLEAN.astype(str).to_parquet()))


@pytest.mark.parametrize("name", ["shear", "shear.parquet"])
def test_a_partitioned_folder_is_one_table(tmp_path, name):
    copies = metadetected(CLEAN, 0.6)
    joined = pd.concat(rows.assign(shear_type=step) for step, rows in copies.items())
    joined.to_parquet(tmp_path / name, partition_cols=["shear_type"])
    for path in (tmp_path, tmp_path / name):
        (source,) = sources.walk([path])
        assert sources.stem(source.name) == "shear"
        assert_same(read(source.read()))


@pytest.mark.parametrize(
    ("name", "turn"),
    [
        ("THETAWIN_WORLD", None),
        ("THETAMODEL_WORLD", None),
        ("THETA_SKY", 90),
        ("THETAWIN_J2000", 90),
    ],
)
def test_sextractors_other_angles_are_converted(name, turn):
    theta = np.degrees(np.angle(E)) / 2
    axes = {
        "AWIN_WORLD": 1 + abs(E),
        "BWIN_WORLD": 1 - abs(E),
        name: theta - turn if turn else -theta,
    }
    assert_same(read(CLEAN[["ra", "dec"]].assign(**axes), columns=f"theta={name}"))


def test_sextractors_angle_runs_from_east_to_north():
    names = "X_WORLD", "Y_WORLD", "A_WORLD", "B_WORLD", "THETA_WORLD"
    header = "".join(f"#  {i} {name}  Some words  [deg]\n" for i, name in enumerate(names, 1))
    a, b, theta = 1 + abs(E), 1 - abs(E), np.degrees(np.angle(E)) / 2  # from west to north
    rows = CLEAN[["ra", "dec"]].assign(a=a, b=b, theta=180 - theta)
    assert_same(read((header + rows.to_csv(sep=" ", header=False, index=False)).encode()))
    assert_same(read(rows.drop(columns="theta").assign(THETA_J2000=theta - 90)))
    assert_same(read(rows.assign(theta=np.radians(theta))))
    plain = rows.assign(theta=theta, mag=25).to_csv(sep=" ", header=False)
    assert_same(read(f"#REFERENCE 0\n{plain}".encode(), columns="id,ra,dec,a,b,theta,mag"))


def test_a_search_finds_each_format(tmp_path):
    for suffix in ("ecsv", "vot", "h5", "hdf5", "parquet", "ldac", "ecsv.gz", "png"):
        (tmp_path / f"a.{suffix}").touch()
    assert [sources.stem(source.name) for source in sources.walk([tmp_path])] == ["a"] * 7


def test_a_competition_sky_needs_no_astropy(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,e1,e2,z,g1,g2\n1,2,0.1,0.2,far,0,0\n")
    code = "import sys; from darkworlds_cli import api; api.read_sky('a.csv'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert not {"astropy", "h5py"} & set(loaded.split())


# Columns


def test_columns_are_found_by_name_or_by_place():
    other = CLEAN.rename(columns={"e1": "g[0]", "e2": "g[1]"}).assign(RA=7.0)  # exact names win
    text = b"# " + other.to_csv(sep=" ", index=False).encode()
    assert_same(read(text, columns="e1=g[0],e2=G[1]"))
    assert_same(read(text, columns="ra,dec,e1,e2,other"))
    assert "5 columns" in refusal(text, columns="ra,dec,e1,e2")


def test_viziers_two_positions_and_its_row_of_units_are_read():
    rows = in_units(CLEAN, "radians").to_csv(sep="\t", header=False, index=False)
    text = f"#Title: shapes\n\nRAJ2000\tDEJ2000\te1\te2\nrad\trad\t\t\n---\t---\t--\t--\n{rows}"
    assert_same(read(text.encode()))
    first, _, rest = CLEAN.to_csv(header=False, index=False).partition("\n")
    assert "line 3" in refusal(f"ra,dec,e1,e2\n{first}\n---,---,---,---\n{rest}".encode())
    both = CLEAN.assign(_RAJ2000=CLEAN.ra, _DEJ2000=CLEAN.dec)
    assert_same(read(both.rename(columns={"ra": "RAJ2000", "dec": "DEJ2000"})))


def test_an_error_gives_whole_names():
    name = "ext_shapeHSM_HsmSourceMoments_flag"
    assert name in refusal(CLEAN.rename(columns={"e1": name}))


def test_two_pairs_of_shapes_need_a_choice():
    both = with_shapes(CLEAN, 2 * E).assign(gamma1=E.real, gamma2=E.imag)
    assert "--columns e1=e1,e2=e2 or --columns e1=gamma1,e2=gamma2" in refusal(both)
    assert_same(read(both, columns="e1=gamma1,e2=gamma2"))


@pytest.mark.parametrize(
    ("key", "value"),
    [("z", 23.0), ("z", "red"), ("m", 23.0), ("m", 0.98), ("c1", 1.2), ("r11", 20.0)],
)
def test_a_column_that_belies_its_name_stops_until_ignored(key, value):
    assert f"--columns {key}=none" in refusal(CLEAN.assign(**{key: value}))
    assert_same(read(CLEAN.assign(**{key: value}), columns=f"{key}=none"))


def test_redshifts_may_be_unknown_and_yield_to_a_given_one():
    z = np.resize([0.5, -99, 1.5, np.nan, 99, 1.0], SIZE)
    sky = parse_sky("a.csv", as_bytes(CLEAN.assign(z=23.0, Z_B=z)), CONFIG)
    np.testing.assert_equal(sky.z, np.resize([0.5, np.nan, 1.5, np.nan, np.nan, 1.0], SIZE))
    assert "redshifts: median 1.00; 750 unknown" in sky.notes
    given = with_flags(CONFIG, {"cosmology": {"z_lens": 0.3, "z_source": 1.0}})
    assert parse_sky("a.csv", as_bytes(CLEAN.assign(z=23.0)), given).z is None


# Units


def in_units(frame, unit):
    scale = {"radians": np.pi / 180, "hours": 1 / 15, "arcmin": 60, "arcsec": 3600}[unit]
    ra = (frame.ra + 180) % 360 - 180 if "arc" in unit else frame.ra
    return frame.assign(ra=ra * scale, dec=frame.dec * (1 if unit == "hours" else scale))


@pytest.mark.parametrize(
    ("unit", "ra", "dec"),
    [
        ("radians", "ra [rad]", "dec [rad]"),
        ("radians", "RA (J2000) (radians)", "Dec"),
        ("radians", "ra_rad", "DErad"),
        ("hours", "RA [h]", "dec_deg"),
        ("hours", "ra_hours", "dec"),
    ],
)
def test_a_heading_states_a_unit(unit, ra, dec):
    rows = in_units(CLEAN, unit).rename(columns={"ra": ra, "dec": dec})
    assert_same(read(rows))
    assert_same(read(rows, units=unit))
    assert "--units degrees contradicts" in refusal(rows, units="degrees")


def test_a_heading_between_spaces_keeps_its_unit():
    rows = in_units(CLEAN, "radians").to_csv(sep=" ", header=False, index=False)
    assert_same(read(f"# ra [rad] dec [rad] e1 e2\n{rows}".encode()))


@pytest.mark.parametrize(
    ("unit", "ra", "dec"),
    [
        ("radians", "radians", "radians"),
        ("radians", "RAD", "RAD"),
        ("hours", "hourangle", "degrees"),
    ],
)
def test_tunit_may_be_spelled_freely(unit, ra, dec):
    table = hdu(in_units(CLEAN, unit))
    table.header.update(TUNIT1=ra, TUNIT2=dec)
    assert_same(read([table]))


@pytest.mark.parametrize("marks", [(":", ":"), (" ", " "), ("hms", "dms"), ("hms", "°′″")])
def test_sexagesimal_text_is_astropys(marks):
    frame = CLEAN[:300]  # on both sides of the equator
    text = frame.assign(
        ra=Angle(frame.ra.to_numpy(), "deg").to_string("hour", sep=marks[0], precision=5),
        dec=Angle(frame.dec.to_numpy(), "deg").to_string(sep=marks[1], pad=True, precision=4),
    )
    assert_same(read(Table.from_pandas(text) if marks[1].isascii() else text), frame)
    text.loc[[0, 299], "dec"] = ""
    assert_same(read(text), frame[1:-1])
    text.loc[5, "ra"] = "10:75:00"
    assert "line 7: ra is '10:75:00'" in refusal(text)


@given(
    st.sampled_from(["radians", "hours", "arcmin", "arcsec"]),
    st.sampled_from([0, 0.02, 10, 200]),
    st.floats(-75, 75),
    st.floats(3, 16),
    st.floats(0.6, 1.6),
)
def test_an_unstated_unit_stops_with_the_option_that_fixes_it(unit, ra, dec, side, aspect):
    frame = field(*((0, 0) if "arc" in unit else (ra, dec)), side * aspect, side)
    assert f"Use --units {unit}" in refusal(in_units(frame, unit))
    assert_same(read(in_units(frame, unit), units=unit), frame)


@pytest.mark.parametrize(("ra", "dec"), [(0, 0), (3, 1.5), (3.6, -30), (20, 89.5), (200, 60)])
@pytest.mark.parametrize(
    ("width", "height"), [(2, 2), (10, 10), (60, 60), (60, 1), (1.5, 60), (3, 20), (2.5, 7)]
)
def test_deep_fields_and_strips_in_degrees_are_not_stopped(ra, dec, width, height):
    assert len(read(field(ra, dec, width, height)).e) == SIZE


def test_units_may_be_insisted_on_but_must_fit_the_sky():
    assert_same(read(in_units(CLEAN, "hours"), units="degrees"), in_units(CLEAN, "hours"))
    assert "not on the sky; check --units" in refusal(CLEAN, units="hours")
    assert "Check the RA and Dec columns" in refusal(CLEAN.assign(ra=CLEAN.dec, dec=CLEAN.ra))


def test_only_a_pointed_fields_width_is_limited():
    wide = field(width=3000, height=3000)
    assert_same(read(wide), wide)
    with pytest.raises(InputError, match="not within 5 degrees"):
        api.Finder("subtraction").locate(api.read_sky(wide), halos=1)


@given(st.floats(0, 360), st.floats(-90, 90), st.floats(0, 360), st.floats(-90, 90))
def test_separations_are_astropys(ra, dec, other_ra, other_dec):
    expected = SkyCoord(ra, dec, unit="deg").separation(SkyCoord(other_ra, other_dec, unit="deg"))
    found = projection.separation(np.array(ra), np.array(dec), (other_ra, other_dec))
    assert found == pytest.approx(expected.deg, abs=1e-9)


# Cuts and dropped rows


@pytest.mark.parametrize("convert", [lambda frame: frame, Table.from_pandas])
@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("p >= 0.7", [1, 2]),
        ("p == 0.7", [1]),
        ("p != 0.7", [0, 2]),
        ("flag == True", [0, 3]),
        ("flag != 1", [1, 2]),
        ("kind == 1p", [0]),
        ("kind != 1p", [1, 2]),
        ("kind == 'a and b' AND p > 0", [1]),
        ('kind == "7"', [2]),
        ("id == 9007199254740993", [1]),
        ("e1 < 5 and p < 0.7", [0]),
    ],
)
def test_cuts_keep_the_right_rows(convert, where, kept):
    cycle = np.arange(SIZE) % 4
    rows = CLEAN.assign(
        p=np.float32([0.5, 0.7, 0.9, np.nan])[cycle],
        flag=np.array([True, False, False, True])[cycle],
        kind=np.array(["1p", "a and b", "7", ""])[cycle],
        id=2**53 + cycle,
    )
    assert_same(read(convert(rows), where=where), CLEAN[np.isin(cycle, kept)])


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("print('hello')", "cannot read"),
        ("e1 > 1 or e1 < 0", "cannot read"),
        ("e1 > e2", "needs a number"),
        ("e1 == e2", "holds no text"),
        ("flux > 1", "no column flux"),
        ("e1 > 99", "used 0 of"),
    ],
)
def test_a_bad_cut_is_refused(where, message):
    assert message in refusal(CLEAN, where=where)


def test_the_notes_say_what_was_understood():
    dirty = CLEAN.assign(w=1.0, mag=23)
    dirty.loc[:99, ["e1", "e2"]] = 0, 1
    dirty.loc[100:109, "e1"], dirty.loc[110:114, "e1"], dirty.loc[115:117, "w"] = np.nan, -99, 0
    dirty.loc[118:119, ["ra", "dec"]], dirty.loc[120:149, "mag"] = -999, 19
    dirty.loc[150, "e1"] = 1.7  # a noisy shape, and no failure
    good, data = dirty[150:], as_bytes(pd.concat([dirty, dirty[-20:]]))
    sky = parse_sky("a.csv", data, with_flags(CONFIG, {"input": {"where": "MAG > 21"}}))
    noise = np.sqrt((good.e1.var(ddof=0) + good.e2.var(ddof=0)) / 2)
    assert sky.notes[:5] == (
        "used 1,350 of 1,520 rows; dropped 30 cut by --where, 10 not finite, 2 with a placeholder "
        "for a position, 3 with no weight, 105 with a placeholder for a shape, 20 repeated",
        "columns: ra, dec, e1, e2, weight = w",
        "units: degrees (assumed)",
        "calibration: none; the shapes are taken as shears",
        f"shapes: noise {noise:.3f} a component; "
        f"mean e1 {good.e1.mean():+.4f}, e2 {good.e2.mean():+.4f}",
    )
    assert sky.notes[5].endswith("10.0′ by 10.0′; 13.5 galaxies a square arcminute")


# Repeats


@settings(max_examples=25)
@given(st.floats(-80, 80), st.floats(0, 0.6), st.floats(0, 0.05), st.integers(0, 99))
def test_copies_go_and_a_deep_fields_neighbours_stay(dec, arcsec, noise, seed):
    frame, rng = field(30, dec, 6, 6, 4000, seed), np.random.default_rng(seed + 100)
    ra, dec, e = frame.ra.to_numpy(), frame.dec.to_numpy(), shapes(frame)
    assert not repeated(ra, dec, e).any()
    offset = arcsec / 3600 * np.exp(2j * np.pi * rng.random(1000))
    found = repeated(
        np.append(ra, ra[:1000] + offset.real / np.cos(np.radians(dec[:1000]))),
        np.append(dec, dec[:1000] + offset.imag),
        np.append(e, e[:1000] + noise * complex_normal(rng, 1000)),
    )
    assert found[4000:].sum() >= 980
    assert found[:4000].sum() <= 60  # usually under 10


def test_many_copies_leave_the_first_and_rounded_positions_lose_little():
    assert_same(read(pd.concat([CLEAN] * 12)))
    rounded = field(size=6000).round({"ra": 3, "dec": 3})
    assert rounded.duplicated(["ra", "dec"]).sum() > 500
    assert len(read(rounded).e) > 5950


def test_cuts_come_before_repeats():
    both = pd.concat([with_shapes(CLEAN, E + 0.01).assign(best="F"), CLEAN.assign(best="T")])
    assert_same(read(both, where="best == true"))


def metadetected(frame, response):
    steps = {"1p": 0.01, "1m": -0.01, "noshear": 0, "2p": 0.01j, "2m": -0.01j}
    return {name: with_shapes(frame, response * (E + step)) for name, step in steps.items()}


def test_metadetection_keeps_the_unsheared_rows_over_their_response():
    copies = metadetected(CLEAN, 0.6)
    joined = pd.concat(rows.assign(shear_type=name) for name, rows in copies.items())
    assert_same(read(joined))
    assert_same(read(joined, where="shear_type == noshear"))
    assert_same(read([hdu(rows, name=name) for name, rows in copies.items()]))
    assert_same(read(joined[~joined.shear_type.isin(["2p", "2m"])]))
    assert "never noshear" in refusal(CLEAN.assign(shear_type="ksb"))


def test_a_response_that_is_mostly_noise_stops_until_one_is_given():
    others = [field(seed=n).assign(shear_type=t) for n, t in enumerate(["1p", "1m", "2p", "2m"], 1)]
    halved = with_shapes(CLEAN, E / 2)
    noisy = 0.45 + 4 * np.random.default_rng(3).standard_normal(SIZE)
    for rows, problem in (
        (pd.concat([halved.assign(shear_type="noshear"), *others]), "too noisy"),
        (halved.assign(shear_type="noshear"), "lacks the sheared copies"),
        (halved.assign(R11=noisy - noisy.mean() + 0.45), "is 0.45 ± 0.10"),
    ):
        assert problem in refusal(rows) and "--response NUMBER" in refusal(rows)
        assert_same(read(rows, response=0.5))


# Calibration


def around(mean, spread):
    """Values that scatter with the weights, so that only their weighted mean is `mean`."""
    return mean + spread * (WEIGHT - np.average(WEIGHT, weights=WEIGHT))


def test_metacalibration_divides_by_mean_responses():
    rows = CLEAN.assign(e1=0.7 * E.real, e2=0.6 * E.imag, weight=WEIGHT)
    responses = around(0.7, 0.5), around(0.6, -0.2)
    assert_same(read(rows.assign(R11=responses[0], R22=responses[1])))
    assert_same(read(rows.assign(p=responses[0], q=responses[1], R11=1), response="p,q"))
    halved = with_shapes(CLEAN, E / 2).assign(R11=0.9, R=0.5)
    for response in (0.5, "0.5", "R"):
        assert_same(read(halved, response=response))
    for response in ("0", "nan", "a,b,c"):
        assert "--response: give" in refusal(halved, response=response)
    failed = CLEAN.assign(R11=np.where(CLEAN.index < 4, -9999, 1))
    assert_same(read(failed), CLEAN[4:])


def test_lensfit_is_calibrated_before_flips_and_turns():
    c = around(0.003, 0.001)
    rows = with_shapes(CLEAN, 0.9 * E + 1j * c).assign(weight=WEIGHT, m=around(-0.1, 0.05), c2=c)
    assert_same(read(rows))
    assert_same(read(rows, flip_e2=True, turn=45), with_shapes(CLEAN, 1j * E.conj()))


@pytest.mark.parametrize(
    ("ra", "dec", "prefix", "weight"),
    [
        ("ira", "idec", "ishape_hsm_regauss_", "shape_weight"),
        ("i_ra", "i_dec", "i_hsmshaperegauss_", "weight"),
    ],
)
def test_hscs_columns_are_calibrated(ra, dec, prefix, weight):
    chi = 2 * (1 - 0.4**2) * (0.87 * E + 0.002 - 0.001j)
    derived = {weight: WEIGHT, "rms_e": np.sqrt(around(0.16, 0.01))}
    derived |= {
        "shear_bias_m": around(-0.13, 0.03),
        "shear_bias_c1": 0.002,
        "shear_bias_c2": -0.001,
    }
    rows = {ra: CLEAN.ra, dec: CLEAN.dec, f"{prefix}e1": chi.real, f"{prefix}e2": chi.imag}
    rows |= {f"{prefix}derived_{name}": values for name, values in derived.items()}
    assert_same(read(pd.DataFrame(rows)), with_shapes(CLEAN, E.conj()))


@pytest.mark.parametrize("noise", [0, 0.4])
def test_noisy_distortions_give_the_whole_shear(noise):
    frame, shear = field(width=60, height=60, size=20_000), 0.05
    source = np.tile(1.1 * shapes(frame)[:5000], 4) * np.repeat([1, -1, 1, -1], 5000)
    error = noise * np.repeat([1, 1, -1, -1], 5000) * np.tile(shapes(frame)[-5000:] / 0.2, 4)
    lensed = (source + shear) / (1 + shear * source)  # in these fours, the noise cancels
    chi = 2 * lensed / (1 + abs(lensed) ** 2) + error
    failed = field(seed=1, size=5).assign(e1=4)
    rows = Table.from_pandas(pd.concat([with_shapes(frame, chi), failed]))
    galaxies = read(rows, shape="distortion")
    assert galaxies.notes[0].endswith("dropped 5 with a wild distortion")
    assert galaxies.e.mean() == pytest.approx(shear, rel=0.02)


# Real files


def test_real_catalogues_are_read(real_data):
    bullet = real_data / "clusters/1e0657.release1.shear.dat"
    columns = "e1=g_final[0],e2=g_final[1],weight=w_final,z=z_final"
    with pytest.raises(InputError, match="Use --units hours"):
        api.read_sky(bullet, columns=columns)
    sky = api.read_sky(bullet, columns=columns, units="hours")
    assert sky.origin == pytest.approx((104.6, -55.95), abs=0.02)
    assert len(api.read_sky(real_data / "surveys/cosmos.fits")) == 417_117
    lenstool = real_data / "clusters/lenstool_nfw_arclet.cat"
    assert set(api.read_sky(lenstool, columns="id,ra,dec,a,b,theta,z,mag").z) == {1.24}


def test_theta_world_agrees_with_a_real_images_own_axes(real_data):
    """This Hubble image has north up and east to the left."""
    path = real_data / "clusters/abell370_galaxies.fits"
    world, image = (
        api.read_sky(path, columns=f"a=A_IMAGE,b=B_IMAGE,theta={theta}")
        for theta in ("THETA_WORLD", "THETA_IMAGE")
    )
    np.testing.assert_allclose(world.e, image.e, atol=1e-3)
