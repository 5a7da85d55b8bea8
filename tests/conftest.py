import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from support import darkworlds

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    if "DARKWORLDS_DATA" not in os.environ:
        pytest.skip(
            "set DARKWORLDS_DATA to a folder of kaggle/, reference/, clusters/ and surveys/"
        )
    return Path(os.environ["DARKWORLDS_DATA"])


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """Twelve labelled skies and six test skies. Tests that edit them take `data`."""
    folder = tmp_path_factory.mktemp("simulated")
    darkworlds("simulate", "-o", folder, "--skies", 12, "--test-skies", 6, "--galaxies", 300)
    return folder


@pytest.fixture
def data(simulated, tmp_path):
    return shutil.copytree(simulated, tmp_path / "data")
