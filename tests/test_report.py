"""The numbers as people read them, and one sky's picture. test_page.py has the page."""

import pytest
from matplotlib.image import imread
from support import darkworlds, refused

from darkworlds_cli.report import readable


@pytest.mark.parametrize(
    ("interval", "written"),
    [
        ((1.08, 1.37, 2.04), "1.37 +0.67/−0.29"),
        ((11.9, 15.8, 20.0), "15.8 +4.2/−3.9"),
        ((3.52, 5.1, 6.71), "5.1 ± 1.6"),
        ((0.6, 1.0, 13.0), "1.00 +12.00/−0.40"),
    ],
)
def test_an_interval_gives_both_sides_where_they_differ(interval, written):
    assert readable.interval(*interval) == written


def test_a_surveys_row_has_signal_to_noise_in_place_of_significance():
    row = {"ra": 150.0, "dec": 2.0, "snr": 3.94, "significance": 0.0}
    assert readable.summary(row)["significance"] == "0.0σ"
    candidate = readable.summary(row | {"probability": 0.4})
    assert candidate == {"RA, Dec": "150.0000, +2.0000", "probability": "0.40", "S/N": "3.9"}


def test_one_sky_as_a_picture(simulated, tmp_path):
    darkworlds("infer", simulated / "Test_Skies", "-o", tmp_path / "run")
    darkworlds("report", tmp_path / "run", "--sky", "Sky3", "-o", tmp_path / "sky.png")
    assert imread(tmp_path / "sky.png")[..., :3].std() > 0.1
    assert "no sky Sky9" in refused(
        "report", tmp_path / "run", "--sky", "Sky9", "-o", tmp_path / "sky.png"
    )
    wrong = "--truth", simulated / "Training_halos.csv", "-o", tmp_path / "r.html"
    assert "describes the training skies" in refused("report", tmp_path / "run", *wrong)
