"""`verify` passes another processor's last digits, and nothing larger."""

import json
import shutil

import pandas as pd
import pytest
from in_process import published

from foldwise.cli import differences
from foldwise.store.results import Result


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    result = published(tmp_path_factory.mktemp("out"), "data=iris", "model=logistic", "metric=log_loss")
    return Result.at(result.path)


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original.folder, tmp_path / "copy")


@pytest.mark.parametrize(("change", "not_reproduced"), [(1e-14, 0), (1e-7, 2)])
def test_only_the_last_digits_may_change(original, copy, change, not_reproduced):
    summary = json.loads((copy / "summary.json").read_text())
    summary["winner"]["cv_mean"] *= 1 + change
    (copy / "summary.json").write_text(json.dumps(summary))
    rows = pd.read_parquet(copy / "predictions.parquet")
    rows["probability_0"] *= 1 + change
    rows.to_parquet(copy / "predictions.parquet")
    found = differences.of_figures(Result.at(copy), original)
    assert (len(found.not_reproduced), bool(found.rounded)) == (not_reproduced, not not_reproduced)


@pytest.mark.parametrize("tied", [True, False])
def test_a_class_may_change_only_for_one_that_is_as_probable(original, copy, tied):
    rows = pd.read_parquet(copy / "predictions.parquet")
    # The baseline gives each of the three equally common classes the same probability.
    is_tie = rows["probability_0"] == rows["probability_2"]
    rows.loc[rows.index[(is_tie == tied) & (rows["prediction"] == 0)][0], "prediction"] = 2
    rows.to_parquet(copy / "predictions.parquet")
    found = differences.of_figures(Result.at(copy), original)
    assert found.not_reproduced == ([] if tied else ["figures: predictions.parquet differs in prediction"])


def test_a_class_without_probabilities_may_not_change(copy, tmp_path):
    rows = pd.read_parquet(copy / "predictions.parquet")
    rows.loc[0, ["probability_0", "probability_1", "probability_2"]] = float("nan")
    rows.to_parquet(copy / "predictions.parquet")
    changed = shutil.copytree(copy, tmp_path / "changed")
    rows.loc[0, "prediction"] = (rows.loc[0, "prediction"] + 1) % 3
    rows.to_parquet(changed / "predictions.parquet")
    found = differences.of_figures(Result.at(copy), Result.at(changed))
    assert found.not_reproduced == ["figures: predictions.parquet differs in prediction"]
