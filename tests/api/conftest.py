import os
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from in_process import results_of


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    """`results/` lands in the test's own folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def inline():
    """Runs the same chain inside this process, which saves seconds of imports on every call."""
    with (
        patch("foldwise.api.functions.results_of", results_of),
        patch("foldwise.api.search_cv.results_of", results_of),
        patch.dict(os.environ),
    ):
        yield


@pytest.fixture
def customers():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": generator.integers(18, 80, 240),
            "spend": generator.gamma(2, 50, 240).round(2),
            "city": generator.choice(["Oslo", "Bergen", "Tromsø"], 240),
            "member": generator.random(240) < 0.4,
        },
        index=np.arange(240) * 3 + 100,
    )
    frame.loc[frame.index[::17], "spend"] = np.nan
    risk = (frame["age"] - 50) / 15 + (frame["city"] == "Oslo") - frame["member"]
    return frame.assign(churn=np.where(risk + generator.logistic(size=240) > 0, "left", "stayed"))
