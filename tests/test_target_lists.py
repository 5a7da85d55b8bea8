"""Lists of clusters as they are published, and centres as they are typed."""

import pandas as pd
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table
from test_reading import FORMATS, as_bytes

from darkworlds_cli.catalogues.clusters.targets import Target
from darkworlds_cli.catalogues.reading.target_lists import parse_centre, read_targets
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.parts import part_of

FIRST = 150.225, -0.51, 0.3


def listed(data):
    by_sky, notes = read_targets("t.csv", data.encode() if isinstance(data, str) else data)
    return by_sky[""], "\n".join(notes)


@pytest.mark.parametrize(
    "text",
    [
        "RA,DEC,z_cl\n150.225,-0.51,0.3",
        "RAdeg DEdeg z_phot\n150.225 -0.51 0.3",
        "RA [hours],Dec,z\n10.015,-0.51,0.3",
        "ra;dec;z\n150,225;-0,510;0,300",
        "field,ra,dec,redshift\nW1,10:00:54,-00:30:36,0.3",
        "ra,dec,z_spec,z_phot\n150.225,-0.51,-1,0.3",
        "_RAJ2000|_DEJ2000|RAJ2000|DEJ2000|z\ndeg|deg|h:m:s|d:m:s|\n---|---|---|---|---\n"
        "150.225|-0.51|10 00 54|-00 30 36|0.3",
        "# id, name, RA, Dec, z_cl, N_mem\n1 HSCJ1000 150.225 -0.51 0.3 21.5",
        "# 1 id\n# 2 RA [deg]\n# 3 Dec [deg]\n# 4 z_cl\n# 5 N_mem\n1 150.225 -0.51 0.3 21.5",
    ],
)
def test_a_list_is_read_as_it_is_written(text):
    (target,), _ = listed(text)
    assert target[:3] == pytest.approx(FIRST)


@pytest.mark.parametrize("format", FORMATS)
def test_a_list_may_have_any_format(format):
    columns = {
        "NAME": ["007"],
        "RA": [150.225],
        "DEC": [-0.51],
        "Z_SPEC": [0.31],
        "Z_LAMBDA": [0.3],
    }
    targets, notes = listed(as_bytes(Table(columns), format))
    assert targets == [Target(*FIRST, "007", True)]
    assert "read 1 from the columns NAME, RA, DEC, Z_LAMBDA, Z_SPEC" in notes


def test_a_list_may_be_in_memory():
    table = Table({"at": SkyCoord([150.225], [-0.51], unit="deg"), "z": [0.3], "z_source": [1.1]})
    frame = pd.DataFrame({"ra": [150.225], "dec": -0.51, "z": 0.3, "z_source": 1.1})
    for data in (table, frame):
        assert listed(part_of("t", data))[0] == [Target(*FIRST, None, True, 1.1)]


def test_no_row_is_lost_or_changed_in_silence():
    rows = "#1,10,20,0.3", "B,11,20,-1", "# C,12,20,0.3", "D,13,20,", "E,10.0001,20,0.3"
    targets, notes = listed("\n".join(["name,ra,dec,z", *rows]))
    assert [(t.name, t.z) for t in targets] == [("#1", 0.3), ("B", None), ("D", None), ("E", 0.3)]
    assert notes.splitlines()[1:] == [
        "targets with no redshift, which take any --z-lens: B, D",
        "lines of t.csv that start with #, and are passed over: 4",
        "repeated targets, which lie within 1″ of another and count twice: E",
    ]


def test_a_last_target_may_only_resemble_totals():
    assert len(listed("ra,dec\n-1,0\n1,0\n0,0")[0]) == 3
    assert len(listed("centring,ra,dec\nmean,10,20\nmean,11,21")[0]) == 2


def test_one_cluster_in_two_catalogues_is_no_repeat():
    by_sky, notes = read_targets("t.csv", b"sky,ra,dec,z\na,10,20,0.3\nb,10,20,0.3")
    assert (list(by_sky), len(notes)) == (["a", "b"], 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ra,dec,z_bcg\n10,20,0.3", "z_bcg may be the redshift"),
        ("ra,dec,z,z_best\n10,20,0.3,0.3\n11,20,-1,0.4", "z_best may be the redshift"),
        ("ra,dec,zL,e_z\n10,20,0.3,0.01", ": zL may be"),
        ("ra,dec,clusterRedshift\n10,20,0.3", "clusterRedshift may be"),
        ("ra,dec,z\n10,20,21.5\n11,20,22.5", "line 2: z must be a redshift"),
        ("ra,dec,z\n10,20,0.3\n,20,0.3", "line 3: give ra and dec"),
        ("name,ra,dec\nM\xe9duse,10,20", "line 2: the name is not UTF-8"),
        ("name,ra,dec,z\na,10,20,0.3\nb,11,21,0.4\nTotal:,10.5,20.5,", "line 4: this row sums up"),
        ("id,ra,dec\na,10,20\nb,11,21\nMean,10.5,20.5", "line 4: this row sums up"),
        ("ra,dec,z\n10,20,0.3\n11,21,0.4\n21,41,0.7", "line 4: this row sums up"),
        ("x,y,z\n10,20,0.3", "no column ra, dec"),
    ],
)
def test_a_doubtful_list_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        listed(text.encode("latin-1"))


@pytest.mark.parametrize(
    "text",
    [
        "150.225,-0.51",
        "150.225 −0.51",
        "10:00:54, -00:30:36",
        "10 00 54 -00 30 36",
        "10h00m54s -0d30m36s",
        "150d13m30s,-0.51",
    ],
)
def test_a_centre_may_be_sexagesimal(text):
    assert parse_centre(text) == pytest.approx(FIRST[:2])


@pytest.mark.parametrize("text", ["", "150", "150,2,3", "150,95", "nan,2", "10:75:00,2", "a,b"])
def test_a_bad_centre_is_refused(text):
    with pytest.raises(InputError, match="give RA and Dec"):
        parse_centre(text)


def test_other_columns_are_kept_unless_their_cells_are_lists():
    frame = pd.DataFrame({"ra": [1, 2], "dec": 0, "members": [[1], [2, 3]], "rich": [5, None]})
    found, notes = read_targets("t", part_of("t", frame))
    assert [target.listed for target in found[""]] == [{"rich": 5}, {"rich": None}]
    assert any("not kept" in note and "members" in note for note in notes)
    found, _ = read_targets("t.csv", b"name,ra,dec,rich\n#1,10,1,5\nb,11,2,6\n")
    assert [target.listed["rich"] for target in found[""]] == [5, 6]
