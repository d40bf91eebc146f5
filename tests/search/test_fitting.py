import errno
import os

import pandas as pd
import pytest
import tables
from commands import table
from in_process import compute
from sklearn.linear_model import Ridge

from foldwise.errors import RunError
from foldwise.search import preparing

WORDS = ("data=diabetes", "model=ridge", "model.solver=svd", "model.alpha=1,2")


def fail_at_alpha_2(monkeypatch, error):
    honest = Ridge.fit

    def fit(self, X, y):
        if self.alpha == 2:
            raise error
        return honest(self, X, y)

    monkeypatch.setattr(Ridge, "fit", fit)


def test_a_full_disk_stops_the_job_and_blames_no_candidate(tmp_path, monkeypatch):
    fail_at_alpha_2(monkeypatch, OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))
    with pytest.raises(RunError, match="The disk is full"):
        compute(tmp_path, *WORDS)


@pytest.mark.parametrize(("error", "computed_again"), [(ValueError("bad"), 0), (MemoryError(), 5)])
def test_only_a_failure_that_would_recur_is_cached(tmp_path, monkeypatch, error, computed_again):
    fail_at_alpha_2(monkeypatch, error)
    assert table(compute(tmp_path, *WORDS), "leaderboard.csv")["status"].tolist() == ["ok", "ok", "failed"]
    assert compute(tmp_path, *WORDS)["cells"]["computed"] == computed_again


def test_validation_rows_in_parts_are_scored_as_if_whole(tmp_path, monkeypatch):
    words = (*tables.words(tables.calls(300), tmp_path), "metric=log_loss")
    words += ("model=logistic,tree,knn", "model.C=1", "model.max_depth=3", "model.n_neighbors=5,9")
    whole = compute(tmp_path / "whole", *words)
    monkeypatch.setattr(preparing, "_MOST_HELD_ROWS", 10)
    monkeypatch.setattr(preparing, "_ROWS_AT_ONCE", 7)
    in_parts = compute(tmp_path / "parts", *words)
    pd.testing.assert_frame_equal(table(in_parts, "folds.csv"), table(whole, "folds.csv"), rtol=1e-12)
