import numpy as np
import pandas as pd
import pytest
from commands import table
from in_process import compute


@pytest.mark.parametrize("preprocess", ["auto", "none"])
def test_a_known_polynomial_comes_back_in_its_own_units(tmp_path, preprocess):
    generator = np.random.default_rng(0)
    a, b = generator.normal(50, 9, 40), generator.normal(-3, 0.5, 40)
    pd.DataFrame({"a": a, "b": b, "y": 7 + 2 * a - 5 * b + 0.25 * a**2 + 3 * a * b}).to_parquet(
        tmp_path / "t.parquet"
    )
    words = ("data.target=y", "model=polynomial", "model.degree=2", f"preprocess={preprocess}")
    found = table(compute(tmp_path, f"data.path={tmp_path}/t.parquet", *words), "coefficients.csv").query(
        "fold == 0"
    )
    expected = {"intercept": 7, "a": 2, "b": -5, "a^2": 0.25, "a b": 3, "b^2": 0}
    assert found["term"].tolist() == list(expected)
    assert found["value"].tolist() == pytest.approx(list(expected.values()), abs=1e-7)


@pytest.mark.parametrize("family", ["linear", "polynomial"])
def test_no_intercept_means_a_line_through_the_users_origin(tmp_path, family):
    words = ("experiment=worked_example", f"model={family}", "model.fit_intercept=false")
    summary = compute(tmp_path, *words, *(["model.degree=1"] if family == "polynomial" else []))
    x, y = np.arange(5, 13), np.array([5.728, 7.13, 6.213, 9.727, 9.059, 12.873, 12.334, 13.467])
    assert table(summary, "coefficients.csv").query("fold == 0")["value"].tolist() == pytest.approx(
        [0, x @ y / (x @ x)]
    )
