import os
import shutil

import pandas as pd
import pytest
from commands import table
from in_process import compute, plan, planned
from sklearn.datasets import load_iris

from foldwise.store.layout import Out
from foldwise.workflow.dry_run import count_cached

KNN = ("data=wine", "model=knn", "model.n_neighbors=range(1,11)")


@pytest.mark.parametrize(
    ("change", "computed"),
    [
        ("model.n_neighbors=range(1,16)", 25),
        ("model=knn,tree model.max_depth=2", 5),
        ("cv.repeats=2", 55),
        ("seed=1", 55),
        ("metric=log_loss", 0),
        ("selection=one_se", 0),
        ("name=other train.jobs=2", 0),
    ],
)
def test_only_new_cells_are_fitted(tmp_path, change, computed):
    assert compute(tmp_path, *KNN)["cells"] == {"computed": 55, "reused": 0}
    with planned(tmp_path, *KNN, *change.split()) as (_, made):
        (work,) = tmp_path.glob(".work/command-*")
        assert made.entry.cells - count_cached(Out(tmp_path), work, 0) == computed
    reusing, fresh = (compute(out, *KNN, *change.split()) for out in (tmp_path, tmp_path / "fresh"))
    assert reusing["cells"]["computed"] == computed
    pd.testing.assert_frame_equal(
        table(reusing, "leaderboard.csv"), table(fresh, "leaderboard.csv"), check_exact=True
    )


def test_content_decides_and_not_time_or_place(tmp_path):
    path, frame = tmp_path / "a.csv", load_iris(as_frame=True).frame
    frame.to_csv(path, index=False)
    first = compute(tmp_path, f"data.path={path}", "data.target=target")
    moved = compute(tmp_path, f"data.path={shutil.copy(path, tmp_path / 'b.csv')}", "data.target=target")
    assert (moved["id"], moved["cells"]["computed"]) == (first["id"], 0)
    frame.iloc[:5, 0] += 1
    frame.to_csv(path, index=False)
    os.utime(path, (0, 0))
    changed = compute(tmp_path, f"data.path={path}", "data.target=target")
    assert changed["id"] != first["id"]
    assert changed["cells"]["reused"] == 0


def test_a_setting_for_reading_new_files_makes_a_new_result(tmp_path):
    load_iris(as_frame=True).frame.to_csv(tmp_path / "a.csv", index=False)
    words = (f"data.path={tmp_path}/a.csv", "data.target=target")
    assert plan(tmp_path, *words).entry.key != plan(tmp_path, *words, "data.missing=-200").entry.key


def test_the_order_of_candidates_is_no_part_of_the_id(tmp_path):
    words = [("model=knn,tree", "model.max_depth=1,2"), ("model.max_depth=2,1", "model=tree,knn")]
    assert len({plan(tmp_path, *each).entry.key for each in words}) == 1


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:9], lambda b: b[:-40], lambda b: b[:-99] + b"?" + b[-98:]]
)
def test_a_damaged_batch_is_computed_again(tmp_path, damage):
    before = compute(tmp_path, *KNN)
    batch = min(tmp_path.glob("cache/cells/*/*.cells"))
    batch.write_bytes(damage(batch.read_bytes()))
    after = compute(tmp_path, *KNN)
    assert after["cells"] == {"computed": 11, "reused": 44}
    assert after["winner"] == before["winner"]


def test_leave_one_out_pays_no_job_or_file_per_row(tmp_path):
    summary = compute(tmp_path, "data=diabetes", "model=ridge", "cv=loo")
    assert summary["splits"] == 353
    assert len(list(tmp_path.glob("cache/cells/*/*"))) < 30
