"""Results that release 9a5dee3 wrote, under defaults that have changed since."""

import tarfile

import pandas as pd
import pytest
from commands import ROOT, foldwise

from foldwise import load_model

NAMES = ["leaky", "spelled", "grouped", "decided", "searched", "object"]


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(ROOT / "tests/fixtures/release-9a5dee3.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def result(folder, name):
    (path,) = (folder / "results" / name).iterdir()
    return path


@pytest.mark.parametrize(
    "name", [NAMES[0], *(pytest.param(name, marks=pytest.mark.slow) for name in NAMES[1:])]
)
def test_it_verifies_with_the_settings_of_its_time(folder, name):
    assert foldwise("verify", result(folder, name), cwd=folder).stdout.splitlines()[0] == "identical"


@pytest.mark.parametrize("name", NAMES)
def test_it_predicts_as_it_did(folder, name):
    now = load_model(result(folder, name)).predict_table(pd.read_csv(folder / "rows.csv"))
    pd.testing.assert_frame_equal(now, pd.read_csv(folder / f"{name}.csv")[now.columns], check_dtype=False)
