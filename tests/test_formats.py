"""Files as people really save them, and the messages for those that are wrong."""

import gzip
import io
import re
import warnings
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from darkworlds_cli import api
from darkworlds_cli.catalogues.reading.distributions import read_distributions
from darkworlds_cli.catalogues.reading.target_lists import read_targets
from darkworlds_cli.competition import labels
from darkworlds_cli.competition.labels import sky_id
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats import files, sources, tables
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.jobs.inputs import are_catalogues, find_inputs
from darkworlds_cli.settings.config import load_config, with_flags
from darkworlds_cli.solving.reading import parse_sky

CONFIG = load_config()
SKY = "GalaxyID,x,y,e1,e2\nGalaxy1,700.87,89.98,-0.05,0.3\nGalaxy2,1570.5,3528,0.25,-0.125\n"
TRUTH = (
    "SkyId,numberHalos,x_ref,y_ref,halo_x1,halo_y1,halo_x2,halo_y2,halo_x3,halo_y3\n"
    "Sky1,1,10.5,20.25,10.5,20.25,0.00,0.00,0.00,0.00\nNA,2,15.5,30,10,20,65.5,130,0,0\n"
)
SUBMISSION = (
    "SkyId,pred_x1,pred_y1,pred_x2,pred_y2,pred_x3, pred_y3\n"
    "Sky1,1.5,2,0,0,0,0\nNA,3,4.25,5,6,0,0\n"
)


def each_line(edit):
    return lambda text: "".join(edit(line) + "\n" for line in text.splitlines())


VARIANTS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "semicolons": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", "   "),
    "padded": lambda text: text.replace(",", " , "),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n,,,\n"),
    "title": lambda text: "Shapes e1 and e2 at x and y, from SkyId 7\n\n" + text,
    "comments": lambda text: "# made today\n#" + text + "# the end\n",
    "trailing commas": lambda text: text.replace("\n", ",\n"),
    "trailing commas below the header": lambda text: text.replace("\n", ",\n").replace(
        ",\n", "\n", 1
    ),
    "upper case header": lambda text: text.split("\n")[0].upper() + text[text.index("\n") :],
    "reversed columns": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "extra column": each_line(lambda line: '"a, b",' + line),
    "quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "line break in a cell": lambda text: text.replace("\n", ',"a\nb"\n').replace(
        '"a\nb"', "note", 1
    ),
    "grouped thousands": lambda text: text.replace("1570.5", '"1,570.5"'),
    "grouped with points": lambda text: VARIANTS["semicolons"](text).replace("1570,5", "1.570,5"),
    "typographic minus": lambda text: text.replace("-", "−"),
}


def source(text, name="file.csv"):
    return Source(name, text.encode)


@pytest.mark.parametrize("variant", VARIANTS)
def test_untidy_files_give_the_clean_values(variant):
    edit = VARIANTS[variant]
    sky = parse_sky("Test_Sky3.csv", edit(SKY).encode(), CONFIG)
    assert (sky.id, list(sky.x), list(sky.y)) == ("Sky3", [700.87, 1570.5], [89.98, 3528])
    assert list(sky.e) == [-0.05 + 0.3j, 0.25 - 0.125j]
    assert labels.read_counts(source(edit(TRUTH))) == {"Sky1": 1, "NA": 2}
    truth = labels.read_truth(source(edit(TRUTH)))["NA"]
    assert (list(truth.positions), truth.reference) == ([10 + 20j, 65.5 + 130j], 15.5 + 30j)
    assert list(labels.read_submission(source(edit(SUBMISSION)))["NA"]) == [3 + 4.25j, 5 + 6j, 0]


@pytest.mark.parametrize("variant", ["clean", "windows", "semicolons", "tabs", "trailing commas"])
def test_a_submission_needs_no_header(variant):
    found = labels.read_submission(source(VARIANTS[variant](SUBMISSION.partition("\n")[2])))
    assert {sky: list(places) for sky, places in found.items()} == {
        "Sky1": [1.5 + 2j, 0, 0],
        "NA": [3 + 4.25j, 5 + 6j, 0],
    }


def without_zeros(text):
    return re.sub(r"(,0(\.00)?)+$", "", text, flags=re.MULTILINE)


@pytest.mark.parametrize("has_header", [True, False])
@pytest.mark.parametrize("variant", ["clean", "semicolons", "tabs", "spaces", "padded", "title"])
def test_rows_may_omit_their_last_zeros(variant, has_header):
    def edited(text):
        return source(VARIANTS[variant](without_zeros(text).split("\n", not has_header)[-1]))

    found = labels.read_submission(edited(SUBMISSION + "Sky3,1,2,3,4,5,6\n"))
    assert {sky: list(places) for sky, places in found.items()} == {
        "Sky1": [1.5 + 2j, 0, 0],
        "NA": [3 + 4.25j, 5 + 6j, 0],
        "Sky3": [1 + 2j, 3 + 4j, 5 + 6j],
    }
    truth = edited(TRUTH.replace("\n", "\nSky0,0.0,0,0,0,0,0,0,0,0\n", 1))
    assert {sky: list(each.positions) for sky, each in labels.read_truth(truth).items()} == {
        "Sky0": [],
        "Sky1": [10.5 + 20.25j],
        "NA": [10 + 20j, 65.5 + 130j],
    }
    assert labels.read_counts(truth) == {"Sky0": 0, "Sky1": 1, "NA": 2}


def test_a_submission_may_have_only_short_rows():
    text = "".join(f"Sky{n}, {n}, 2.5\n" for n in range(1, 301))
    found = labels.read_submission(source(text))
    assert (len(found), list(found["Sky1"])) == (300, [1 + 2.5j, 0, 0])


def test_a_comment_is_a_header_only_above_the_rows():
    header, row = "# SkyId y1 x1 y2 x2 y3 x3\n", "Sky1 1 2\n"
    assert labels.read_submission(source(header + row))["Sky1"][0] == 2 + 1j
    assert labels.read_submission(source(row + header))["Sky1"][0] == 1 + 2j


def sky_of(file, columns=None):
    config = with_flags(CONFIG, {"input": {"columns": columns}})
    return parse_sky(file.name, file.read(), config)


def targets_of(file):
    return read_targets(file.name, file.read())[0][""]


def distribution_of(file):
    return read_distributions(file.name, file.read()).z


# A reader, a header and two rows.
TABLES = {
    "submission": (labels.read_submission, *SUBMISSION.splitlines()),
    "truth": (labels.read_truth, *TRUTH.splitlines()),
    "counts": (labels.read_counts, "SkyId,numberHalos", "north,1", "south,2"),
    "sky": (sky_of, *SKY.splitlines()),
    "targets": (targets_of, "name,ra,dec", "Abell 1,10:00:54,-00:30:36", "Coma,12:59:49,27:58:50"),
    "n(z)": (distribution_of, "z n", "0.5 1", "1 3"),
}


@pytest.mark.parametrize(("read", "header", "first", "second"), TABLES.values(), ids=TABLES)
def test_titles_may_lie_above_a_header_but_rows_may_not(read, header, first, second):
    titles = "Sky1\n740\nCluster 1703, 2012\nRun 3 of 5, seed 2\nSaved,2012-12-16,12:30\n"
    assert len(read(source(f"{titles}{header}\n{first}\n{second}"))) == 2
    for lines in ([first, header, second], [first, second, header]):
        with pytest.raises(InputError, match="line 2: this row is above the header"):
            read(source("\n".join(["A title", *lines])))


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (labels.read_submission, "Sky1\nSky2,1,2", "line 1: pred_x1 and pred_y1 must be"),
        (labels.read_submission, "Sky1,1\nSky2,1,2", "line 1: pred_x1 and pred_y1 must be"),
        (labels.read_submission, "a,far,far,3,4,0,0\nb,1,2", "line 1: pred_x1 is 'far'"),
        (labels.read_submission, "Sky1,1,2,3\nSky2,1,2", "line 1: pred_x2 and pred_y2 must be"),
        (labels.read_submission, TRUTH.partition("\n")[2], "line 1: 10 columns"),
        (labels.read_submission, SKY, "line 1: no column SkyId"),
        (labels.read_truth, "Sky1,1\nSky2,1,5,5,5,5", "line 1: x_ref and y_ref must be"),
        (lambda file: sky_of(file, "id,x,y,e1,e2"), "G1,7\nG2,1,1,0,0", "line 1: y is empty"),
        (sky_of, "Galaxy0,7\n" + SKY, "line 1: this row is above the header"),
        (distribution_of, "0.1\n0.5 1\n1 3", "line 1: fewer cells"),
        (distribution_of, "0 nan\n0.5 1\n1 3", "line 1: n is 'nan'"),
    ],
)
def test_a_first_row_that_is_unclear_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(source(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SKY.replace("e2", "size"), "line 1: no column e2"),
        (SKY.replace(",y,", ",z,"), "no column y"),
        (SKY.replace("3528", "far"), "line 3: y is 'far'"),
        (SKY.replace("0.25", "NaN"), "line 3: e1 is 'NaN'"),
        (SKY.replace(",-0.125", ""), "line 3: e2 is empty"),
        ("\n\n" + SKY.replace("3528", "4528"), "line 5: .* outside the field"),
        (SKY.replace("0.25", "1.25"), "line 3: the ellipticity"),
        (SKY.replace("700.87", "700,87"), "line 2: more cells than the header's 5"),
        (SKY.replace("1570.5", '"1,570"'), "line 3: .* thousands separator"),
        ("x,y,e1,e2\n#DIV/0!,1,0,0\n1,1,0,0", "line 2: x is '#DIV/0!'"),
        ('x,y,e1,e2,note\n1,1,0,0,"a\n2,2,0,0,b', "line 2: a quotation mark"),
        ('x,y,e1,e2,note\n1,1,0,0,"a\n2,2,0,0,b\n3,3,0,0,"c', "line 2: a quotation mark"),
        ('x,y,e1,e2,note\n1,1,0,0,"a\nb"\n2,far,0,0,c', "line 4: y is 'far'"),
        ("x y e1 e2\n1 1 0 0\n1 1 0", "line 3: fewer cells"),
        ("x,y,e1,e2\n1,True,0,0", "line 2: y is 'True'"),
        (SKY.replace("GalaxyID", "x"), "two columns could be x"),
        (SKY.partition("\n")[0], "no galaxies"),
        (SKY.partition("\n")[2], "no column e1, e2 .* --columns"),
        ("", "is empty"),
    ],
)
def test_a_bad_sky_names_the_place(text, message):
    with pytest.raises(InputError, match=f"bad.csv.*{message}"):
        parse_sky("bad.csv", text.encode(), CONFIG)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TRUTH.replace("NA,2", "sky1,2"), "line 3: repeated skies: sky1"),
        (TRUTH.replace("NA,2", "NA,2.5"), "line 3: numberHalos is 2.5"),
        (TRUTH.replace("NA,2", "NA,3"), "line 3: numberHalos is 3"),
        (TRUTH.replace("NA,2", ",2"), "line 3: the sky's id is empty"),
        (TRUTH.replace("30,10,", "30,-50000,"), "line 3: .* not all in the field"),
        (TRUTH.replace("30,10,", "30,50000,"), "line 3: .* not all in the field"),
        (TRUTH.replace("65.5", "nan"), "line 3: halo_x2"),
    ],
)
def test_bad_truth_names_the_place(text, message):
    with pytest.raises(InputError, match=message):
        labels.read_truth(source(text))


def test_other_encodings_and_broken_archives_are_named(tmp_path):
    with pytest.raises(InputError, match="UTF-16"):
        parse_sky("a.csv", SKY.encode("utf-16"), CONFIG)
    with pytest.raises(InputError, match="not a whole gzip"):
        parse_sky("a.csv.gz", gzip.compress(SKY.encode())[:-9], CONFIG)
    (tmp_path / "a.zip").write_text("no zip")
    with pytest.raises(InputError, match="as a zip"):
        find_inputs([tmp_path / "a.zip"], CONFIG)


@given(
    st.binary(max_size=200)
    | st.text('xye12,;\t \n"#.-', max_size=80).map(lambda t: f"x,y,e1,e2\n{t}".encode())
)
def test_any_bytes_give_a_sky_or_an_input_error(data):
    try:
        sky = parse_sky("a.csv", data, CONFIG)
    except InputError as error:
        assert "a.csv" in str(error)
    else:
        assert np.isfinite(sky.x + sky.y + sky.e).all()


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=12))
def test_any_id_survives_a_submission_and_is_no_formula(name):
    text = labels.submission_text({name: np.array([1 + 2j])})
    assert list(labels.read_submission(source(text))) == [name]
    assert text.splitlines()[1].lstrip('"')[0] not in "=+-@"


def test_a_nested_zip_with_clutter_and_gzip(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data/Train_Skies/Train_Skies/Training_Sky10.csv", SKY)
        archive.writestr(
            "data/Train_Skies/Train_Skies/Training_Sky1.csv.gz", gzip.compress(SKY.encode())
        )
        archive.writestr("__MACOSX/data/._Training_Sky1.csv", "junk")
        archive.writestr("data/README.txt", "words")
        archive.writestr("data/Training_halos.csv", TRUTH.replace("NA", "Sky10"))
    inputs = find_inputs([tmp_path / "data.zip"], CONFIG)
    assert [sky_id(sky.name) for sky in inputs.skies] == ["Sky1", "Sky10"]
    assert [known.halos for known in inputs.known] == [1, 2]
    assert len(parse_sky(inputs.skies[0].name, inputs.skies[0].read(), CONFIG)) == 2


def test_limits_are_refused(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 8 GB"):
        find_inputs([tmp_path / "huge.csv"], CONFIG).skies[0].read()
    with pytest.raises(InputError, match="unpacked, is over the limit"):
        files.unpacked(gzip.compress(bytes(2**21)), "bomb.csv.gz", limit=2**20)
    with pytest.raises(InputError, match="limit of 10,000,000 rows"):
        parse_sky("a.csv", b"x,y,e1,e2\n" + b"1,1,0,0\n" * (tables.MAX_TEXT_ROWS + 1000), CONFIG)
    monkeypatch.setattr(sources, "MAX_ZIP_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", bytes(2**21))
    with pytest.raises(InputError, match="unpacked, is over the limit"):
        find_inputs([tmp_path / "bomb.zip"], CONFIG)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def write_half(path, data):
        path.write_text("ha")
        raise OSError(28, "No space left on device")

    files.write_file(tmp_path / "a.csv", "whole")
    monkeypatch.setattr("pathlib.Path.write_bytes", write_half)
    with pytest.raises(OSError, match=r"a\.csv"):
        files.write_file(tmp_path / "a.csv", "half")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "whole")]


def zipped(members, **options):
    stream = io.BytesIO()
    with (
        warnings.catch_warnings(action="ignore"),
        zipfile.ZipFile(stream, "w", **options) as archive,
    ):
        for name, content in members:
            archive.writestr(name, content)
    return stream.getvalue()


def ids_in(path):
    return [sky_id(sky.name) for sky in find_inputs([path], CONFIG).skies]


def test_no_sky_in_a_zip_vanishes(tmp_path):
    path = tmp_path / "skies.zip"
    path.write_bytes(zipped([("a.csv", SKY), ("a.csv", SKY)]))
    with pytest.raises(InputError, match="two files hold a"):
        ids_in(path)
    nested = zipped([("0.csv", SKY)])
    for depth in range(1, sources.MAX_ZIP_DEPTH):
        nested = zipped([(f"../{depth}.csv", SKY), ("more.zip", nested)])
    path.write_bytes(nested)
    assert ids_in(path) == list("01234")
    path.write_bytes(zipped([("more.zip", nested)]))
    with pytest.raises(InputError, match="limit of 5 zips deep"):
        ids_in(path)


def test_a_zip_or_a_folder_gives_its_one_file_of_labels(tmp_path):
    members = [("Test_Sky1.csv", SKY), ("Test_haloCounts.csv", "SkyId,numberHalos\nSky1,3")]
    members += [
        ("d/Training_halos.csv", TRUTH),
        ("submission.csv", SUBMISSION),
        ("README.txt", "words"),
    ]
    (path := tmp_path / "data.zip").write_bytes(zipped(members))
    assert list(api.read_truth(path)) == list(api.read_truth(tmp_path)) == ["Sky1", "NA"]
    assert find_inputs([tmp_path], CONFIG, counts=path).known[0].halos == 3
    assert labels.submission_in(path).name == f"{path}/submission.csv"

    for name in ("mine.csv", "Training_halos.csv"):
        path.write_bytes(zipped([("Sky1.csv", SKY), (name, TRUTH)]))
        assert [known.halos for known in find_inputs([path], CONFIG, counts=path).known] == [1]
    for members, message in (
        ([("a.csv", TRUTH), ("b.csv", TRUTH)], r"more than one truth file: .*a\.csv, .*b\.csv"),
        ([("a.csv", SKY), ("b.csv", SUBMISSION)], "is a zip that holds no truth file; unpack it"),
        ([("a.csv", TRUTH.replace("NA,2", "NA,7"))], r"a\.csv, line 3: numberHalos is 7"),
    ):
        path.write_bytes(zipped(members))
        with pytest.raises(InputError, match=message):
            api.read_truth(path)


def test_the_first_header_with_shapes_tells_whether_files_are_catalogues():
    targets, unread = source("ra,dec,z\n1,1,0.3"), source('ra,dec,e1,e2\n1,1,0,"0')
    assert are_catalogues([targets, unread, source(SKY)], CONFIG)
    assert not are_catalogues([targets, source(SKY), unread], CONFIG)


def test_a_zip_beside_its_folder_must_be_all_unpacked(tmp_path):
    (tmp_path / "skies.zip").write_bytes(zipped([("a.csv", SKY), ("b.csv", SKY)]))
    (tmp_path / "skies").mkdir()
    (tmp_path / "skies/a.csv").write_text(SKY)
    with pytest.raises(InputError, match="holds b, which the folder"):
        ids_in(tmp_path)
    (tmp_path / "skies/b.csv").write_text(SKY)
    assert ids_in(tmp_path) == ["a", "b"]


def test_a_file_is_passed_over_for_its_contents_and_not_its_name(tmp_path):
    for name in ("cluster_benchmark.csv", "readme_field.csv", "submission.csv", "halos.csv"):
        (tmp_path / name).write_text(SKY)
    others = {"Random_Benchmark.csv": SUBMISSION, "README.txt": "words", "run.yaml": "seed: 2"}
    for name, text in others.items():
        (tmp_path / name).write_text(text)
    assert ids_in(tmp_path) == ["cluster_benchmark", "halos", "readme_field", "submission"]


@pytest.mark.parametrize("method", [zipfile.ZIP_LZMA, zipfile.ZIP_BZIP2, zipfile.ZIP_DEFLATED])
def test_a_corrupt_member_is_named(tmp_path, method):
    data = bytearray(zipped([("a.csv", SKY * 50)], compression=method))
    data[45:65] = bytes(range(200, 220))
    (tmp_path / "a.zip").write_bytes(data)
    with pytest.raises(InputError, match=r"cannot unpack .*a\.csv"):
        find_inputs([tmp_path / "a.zip"], CONFIG).skies[0].read()


def test_a_truth_may_have_a_larger_field_but_must_lie_in_a_known_one():
    wide = source(TRUTH.replace("10.5", "8000"))
    assert labels.read_truth(wide)["Sky1"].positions[0] == 8000 + 20.25j
    with pytest.raises(InputError, match=r"line 2: .* not all in the field"):
        labels.read_truth(wide, 4200)
