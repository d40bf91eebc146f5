import numpy as np
import pandas as pd
import pytest
import tables
from in_process import codes, compute, published

from foldwise.evaluation.checks import results
from foldwise.search.candidates import baseline

ABOUT_THE_DATA = {
    "duplicate_rows",
    "id_column",
    "target_leak",
    "rare_class",
    "no_better_than_baseline",
    "holdout_surprise",
}


@pytest.fixture
def frame():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"a": generator.normal(size=200), "b": generator.normal(size=200)})
    return frame.assign(y=frame["a"] + generator.normal(scale=0.5, size=200))


def warned(tmp_path, frame, *words):
    frame.to_parquet(tmp_path / "t.parquet")
    summary = compute(tmp_path, f"data.path={tmp_path}/t.parquet", "data.target=y", "model=tree", *words)
    return {warning["code"]: warning["message"] for warning in summary["warnings"]}


@pytest.mark.parametrize("data", ["breast_cancer", "diabetes", "wine", "iris"])
def test_clean_data_raises_no_alarm(tmp_path, data):
    assert not codes(compute(tmp_path, f"data={data}")) & ABOUT_THE_DATA


def test_the_plain_frame_raises_none(tmp_path, frame):
    assert warned(tmp_path, frame) == {}


@pytest.mark.parametrize("leak", [lambda y: np.where(y > 0, "p", "q"), lambda y: y])
def test_a_listed_feature_that_gives_away_the_class(tmp_path, frame, leak):
    leaky = frame.assign(tell=leak(frame["y"]), y=frame["y"] > 0)
    assert "'tell'" in warned(tmp_path, leaky, "data.features=[a,tell]")["target_leak"]
    assert "target_leak" not in warned(tmp_path, leaky, "data.features=[a,tell]", "data.trust=tell")


def test_copies_that_are_let_fall_apart(tmp_path, frame):
    copied = pd.concat([frame, frame.head(40)])
    assert "40 of 240 rows" in warned(tmp_path, copied, "data.copies=independent")["duplicate_rows"]
    assert "duplicate_rows" not in warned(tmp_path, copied)


def test_rows_that_differ_only_in_the_last_columns_of_a_wide_table_are_not_copies(tmp_path, frame):
    rare_flags = pd.DataFrame({f"flag{at}": np.arange(200) == at % 50 for at in range(300)}).astype(float)
    assert "duplicate_rows" not in warned(
        tmp_path, rare_flags.join(frame), "explain=false", "data.copies=independent"
    )


def test_copies_joined_by_a_group_are_fine(tmp_path, frame):
    assert "duplicate_rows" not in warned(
        tmp_path, pd.concat([frame, frame]).reset_index(), "data.group=index", "data.copies=independent"
    )


def test_ids_and_free_text_are_left_out(tmp_path, frame):
    found = warned(
        tmp_path,
        frame.assign(who=[f"p{n}" for n in range(200)], said=[f"it was day {n} then" for n in range(200)]),
    )
    assert "'who'" in found["id_column"]
    assert "'said'" in found["free_text"]


def test_noise(tmp_path, frame):
    assert "no_better_than_baseline" in warned(tmp_path, frame, "data.drop=a")


def remedy_for_no_lead(tmp_path, frame):
    summary = compute(tmp_path, *tables.words(frame, tmp_path), "model=ridge", "explain=false")
    assert "grid_edge" not in codes(summary)
    return next(one["remedy"] for one in summary["warnings"] if one["code"] == "no_better_than_baseline")


def test_more_rows_are_advised_only_where_they_could_help(tmp_path, frame):
    misaligned = frame.assign(y=np.roll(frame["y"], 1))
    assert "each row has its own target" in remedy_for_no_lead(tmp_path, misaligned)
    texts = pd.DataFrame({"said": [f"it was day {n} then" for n in range(200)]})
    assert "'said' was not used: list it in data.text" in remedy_for_no_lead(tmp_path, texts.join(misaligned))
    assert "More rows would settle it" in remedy_for_no_lead(tmp_path, misaligned.head(30))


def test_a_holdout_is_reused_only_within_one_table(tmp_path, frame):
    def looks(table, name, *words):
        found = published(tmp_path / "out", *tables.words(table, tmp_path, name), "cv.folds=2", *words)
        return found.summary["holdout"]["looks"]

    assert looks(frame, "first.csv", "model=linear") == 1
    assert looks(frame.assign(a=frame["b"] * 2, b=frame["a"] * 3), "other.csv", "model=tree") == 1
    assert looks(frame.assign(b=frame["b"] ** 2), "edited.csv", "model=knn") == 2


def test_a_rare_class_is_named_with_its_count(tmp_path, frame):
    labels = np.where(np.arange(200) < 2, "rare", np.where(frame["y"] > 0, "up", "down"))
    assert "'rare' (2 rows)" in warned(tmp_path, frame.assign(y=labels), "holdout=none")["rare_class"]


def test_a_holdout_from_another_world(tmp_path, frame):
    frame.loc[160:, "y"] += 4
    assert "holdout_surprise" in warned(tmp_path, frame, "holdout=last")


def test_the_edge_of_the_grid(tmp_path, frame):
    assert "is the lowest" in warned(tmp_path, frame, "model.max_depth=3,10,20")["grid_edge"]


def test_tuning_on_half(tmp_path, frame):
    assert (
        "80 rows but is refitted on 160" in warned(tmp_path, frame, "cv=single", "cv.size=0.5")["size_drift"]
    )


def test_time_and_groups(tmp_path, frame):
    frame = frame.assign(day=np.arange(200) // 2, who=np.arange(200) % 9, part=np.arange(200) % 4)
    assert "shuffled_time" in warned(tmp_path, frame, "data.time=day", "cv=kfold")
    assert "time_over_group" in warned(tmp_path, frame, "data.time=day", "data.group=who")
    assert "groups_overlap" in warned(
        tmp_path, frame, "data.group=who", "holdout.column=part", "holdout.value=0"
    )


@pytest.mark.parametrize("other", [{}, {"gamma": [1, 2]}], ids=["absent", "a list"])
def test_the_edge_of_a_setting_that_is_not_a_number_in_every_candidate(other):
    grid = [
        baseline("regression").with_params(one) for one in ({"gamma": 2}, {"gamma": 4}, {"gamma": 8}, other)
    ]
    (found,) = results.grid_edge(grid, grid[2], {}, 0)
    assert "gamma, 8, is the highest" in found.message
    assert not list(results.grid_edge(grid, grid[3], {}, 0))
