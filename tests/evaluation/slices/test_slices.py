import re

import numpy as np
import pandas as pd
import pytest
import slices as simulation
import tables
from commands import table
from in_process import compute
from scipy import stats
from sklearn import metrics

from foldwise.errors import InputError
from foldwise.evaluation.slices import cutting
from foldwise.evaluation.slices.excess import Errors


def shops(n_rows=1500):
    """In the north, the label is wrong in a third of the rows."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "x": random.normal(size=n_rows).round(3),
            "region": random.choice(["north", "south", "east", "=west", None], n_rows),
            "age": random.integers(18, 80, n_rows),
            "joined": pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(365, size=n_rows), "D"),
        }
    )
    wrong = random.random(n_rows) < np.where(frame["region"] == "north", 0.35, 0.05)
    return frame.assign(sale=np.where((frame["x"] > 0.3) ^ wrong, "yes", "no"))


def run(folder, frame, *more):
    return compute(
        folder, *tables.words(frame, folder), "model=logistic", "model.C=1", "explain=false", *more
    )


def predicted(summary, frame):
    own = table(summary, "predictions.parquet").query(f"candidate == '{summary['winner']['candidate']}'")
    return own.join(frame, on="row")


def ends_of(band):
    numbers = list(map(float, re.findall(r"-?[\d.]+", band)))
    return [-np.inf, *numbers] if band.startswith("up") else [*numbers, np.inf][:2]


def test_scores_are_scikit_learns_on_each_category_band_and_period(tmp_path):
    frame = shops()
    summary = run(tmp_path, frame, "metric=f1")
    found, rows = table(summary, "slices.csv"), predicted(summary, frame)
    assert list(found)[:7] == ["column", "value", "rows", "score", "low", "high", "worse"]
    assert set(found["column"]) == {"x", "region", "age", "joined"}
    assert (found.groupby("column")["rows"].sum() == 1200).all()
    for line in found.itertuples():
        if line.column == "region":
            inside = rows["region"].fillna("(missing)") == line.value.lstrip("'")
        elif line.column == "joined":
            inside = rows["joined"].dt.strftime("%Y-%m") == line.value
        else:
            inside = rows[line.column].between(*ends_of(line.value))
        assert inside.sum() == line.rows and line.low <= line.score <= line.high
        truth, prediction = rows.loc[inside, "truth"], rows.loc[inside, "prediction"]
        assert line.score == pytest.approx(metrics.f1_score(truth, prediction, pos_label="yes"))
    assert found.loc[found["worse"], ["column", "value"]].to_numpy().tolist() == [["region", "north"]]
    assert "it does worse where 'region' is north" in summary["verdict"]


@pytest.mark.parametrize("unused", ["data.drop=[region,age]", "data.features=[x]"])
def test_named_columns_need_not_be_features_and_repeats_count_once(tmp_path, unused):
    summary = run(tmp_path, shops(), unused, "slices=[region,age]", "cv.repeats=2")
    found = table(summary, "slices.csv")
    assert found.groupby("column")["rows"].sum().to_dict() == {"age": 1200, "region": 1200}
    assert found.loc[found["worse"], "value"].tolist() == ["north"]
    assert found.query("column == 'age'")["value"].str.fullmatch(r"(from \d\d|up) to \d\d|\d\d or more").all()
    north = found.set_index("value").loc["north"]
    wilson = stats.binomtest(round(north["score"] * north["rows"]), north["rows"]).proportion_ci(
        method="wilson"
    )
    assert north["high"] - north["low"] == pytest.approx(wilson.high - wilson.low, rel=0.3)


def test_a_change_in_a_column_that_is_only_sliced_gives_a_new_result_and_no_new_fit(tmp_path):
    frame, more = shops(300), ("data.drop=region", "slices=region")
    first, second = run(tmp_path, frame, *more), run(tmp_path, frame.assign(region="one"), *more)
    assert first["id"] != second["id"] and second["cells"]["computed"] == 0


def test_the_time_is_sliced_and_slices_can_be_switched_off(tmp_path):
    frame = shops(400)
    assert table(run(tmp_path, frame, "data.time=joined"), "slices.csv")["column"].iloc[0] == "joined"
    assert run(tmp_path, frame, "slices=[]")["slices"] is None


@pytest.mark.parametrize(("name", "message"), [("regoin", "region"), ("sale", "is the target")])
def test_a_column_that_cannot_be_sliced_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=f"slices: .*{message}"):
        run(tmp_path, shops(100), f"slices={name}")


@pytest.mark.parametrize(
    ("metric", "why"), [("roc_auc", "one class"), ("recall", "none of these rows is positive")]
)
def test_an_undefined_metric_says_why(tmp_path, metric, why):
    frame = shops(400)
    frame.loc[frame["region"] == "east", "sale"] = "no"
    east = table(run(tmp_path, frame, f"metric={metric}"), "slices.csv").set_index("value").loc["east"]
    assert np.isnan(east["score"]) and f"{metric} is undefined" in east["note"] and why in east["note"]


def readings():
    """Two a day for a year, from six sites, and noise for the target."""
    random, day = np.random.default_rng(0), np.arange(720) // 2
    frame = pd.DataFrame({"x": random.normal(size=720), "site": [f"s{at % 6}" for at in range(720)]})
    frame["when"], frame["half"] = (
        pd.Timestamp("2023-01-01") + pd.to_timedelta(day, "D"),
        frame["site"] < "s3",
    )
    return frame, random.normal(size=720)


def test_a_bad_month_is_marked_although_it_has_few_blocks_of_time(tmp_path):
    frame, noise = readings()
    frame["y"] = 9 * frame["x"] + noise * np.where(frame["when"].dt.month == 8, 5, 1)
    found = table(
        compute(tmp_path, *tables.words(frame, tmp_path), "data.time=when", "model=linear"), "slices.csv"
    )
    assert found.loc[found["worse"], "value"].tolist() == ["2023-08"]


def test_a_bad_group_is_marked_in_its_own_column_and_few_groups_are_not_cleared(tmp_path):
    frame, noise = readings()
    frame["y"] = 9 * frame["x"] + noise * np.where(frame["site"] == "s3", 5, 1)
    words = [
        *tables.words(frame, tmp_path),
        "data.group=site",
        "holdout=none",
        "model=linear",
        "data.trust=all",
    ]
    found = table(compute(tmp_path, *words, "slices=[site,half]"), "slices.csv")
    assert found.loc[found["worse"], "value"].tolist() == ["s3"]
    assert found.query("column == 'half'")["note"].eq("too few rows or groups to test").all()
    assert "no slice" not in compute(tmp_path, *words, "slices=half")["verdict"]


def test_one_bad_patient_is_no_weak_slice_unless_rows_count_as_independent():
    random, patients = np.random.default_rng(0), np.arange(1200) // 20
    values, inside = (random.random(1200) < np.where(patients == 0, 1, 0.1)).astype(float), patients < 6
    alike = (values, np.zeros(1200, int), np.ones(1200))
    assert Errors(*alike, None).excess(inside)[1] < 1e-4
    assert Errors(*alike, patients).excess(inside)[1] > 0.1


def test_without_groups_or_classes_the_p_is_near_fishers():
    values, inside = np.repeat([1.0, 0, 1, 0], [40, 200, 216, 1944]), np.arange(2400) < 240
    exact = stats.fisher_exact([[40, 200], [216, 1944]], alternative="greater").pvalue
    assert exact / 2 < Errors(values, np.zeros(2400, int), np.ones(2400), None).excess(inside)[1] < exact


def test_bands_that_differ_in_a_late_digit_have_different_names():
    codes, names = cutting.cut(np.append(1e6 + np.arange(100) / 1000, np.nan), named=False)
    assert names[0] == "up to 1000000.024" and names[-1] == "(missing)" and len(set(names)) == 5
    assert np.bincount(codes).tolist() == [25, 25, 25, 25, 1]


@pytest.mark.parametrize(
    "world",
    ["regression, patients", "accuracy", "balances that the model ignores", "balances that it learns"],
)
def test_a_world_with_no_weak_slice_seldom_has_one_marked(world):
    assert simulation.share(world, 12) <= 2 / 12


def test_twice_the_error_is_found():
    assert simulation.share("error 15%, and 30%", 12) >= 11 / 12
