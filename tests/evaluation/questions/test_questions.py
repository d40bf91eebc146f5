import re
import shlex

import numpy as np
import pandas as pd
import pytest
import tables
from commands import foldwise as command
from in_process import compute, plan
from misleading import Tables
from shared_data import shared

import foldwise
from foldwise.errors import InputError
from foldwise.evaluation.questions import asking


def answers(tmp_path, *words):
    """The two answers to each question, as they would be pasted. Empty if the run goes ahead."""
    try:
        plan(tmp_path / "out", *words)
    except InputError as error:
        assert str(error).startswith("The score depends on something that only you can know.")
        return [
            tuple(map(shlex.split, pair)) for pair in re.findall(r"\n  .*?: +(.*)\n  .*?: +(.*)", str(error))
        ]
    return []


def first_answers(tmp_path, frame, *words):
    return [key for first, _ in answers(tmp_path, *tables.words(frame, tmp_path), *words) for key in first]


TRAPS = {
    "patients": (lambda t: t.visits(60), "data.group=who"),
    "numbered patients": (lambda t: t.visits(60, "mrn", lambda n: 7 * n), "data.group=mrn"),
    "two visits each": (lambda t: t.visits(300), "data.group=who"),
    "a few mice": (lambda t: t.visits(20, "mouse"), "data.group=mouse"),
    "an effect of each customer": (lambda t: t.shops(60, "customer_id"), "data.group=customer_id"),
    "a walk": (lambda t: t.x.assign(day=t.days, y=t.walk), "data.time=day"),
    "a shuffled walk": (lambda t: t.shuffled(t.x.assign(day=t.days, y=t.walk)), "data.time=day"),
    "a numbered walk": (lambda t: t.x.assign(n=range(t.rows), y=t.walk), "data.time=n"),
    "a refund": (lambda t: t.for_leavers(t.fees(), otherwise=0), "data.drop=late"),
    "a fee that most leavers paid": (lambda t: t.for_leavers(t.fees(), 0.7), "data.drop=late"),
    "a leaving date": (lambda t: t.for_leavers(t.days), "data.drop=late"),
    "a tax": (lambda t: t.x.assign(tax=t.amounts / 5, y=t.amounts), "data.drop=tax"),
    "parts": (lambda t: t.x.assign(y=t.x["f0"] + 1e-3 * t.amounts + t.x["f1"]), "data.drop=[f"),
    "a code in features": (lambda t: t.with_gaps_as(-999), "data.missing=-999"),
    "a code in the target": (
        lambda t: t.x.assign(y=t.amounts.mask(t.x["f1"] > 2, 9999)),
        "data.missing=9999",
    ),
}
INNOCENT = {
    "a small category": lambda t: t.shops(25, "shop_id"),
    "a category that recurs": lambda t: t.shops(35),
    "dates with no trend": lambda t: t.x.assign(day=t.days, y=t.classes),
    "birth dates": lambda t: t.births(lambda years: years / 5),
    "birth dates with a peak": lambda t: t.births(lambda years: (years / 10) ** 2),
    "a strong measurement": lambda t: t.x.assign(y=t.drawn(6 * t.x["f0"])),
    "the only feature": lambda t: t.x[["f0"]].assign(y=t.x["f0"] * 2),
    "a law": lambda t: t.x.assign(y=2 * t.x["f0"] - t.x["f1"]),
    "gaps that say a little": lambda t: t.for_leavers(t.fees(), 0.3),
    "a scale from -1": lambda t: t.x.assign(
        a=t.random.integers(-1, 5, t.rows), b=lambda f: f["a"], y=t.classes
    ),
}


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_is_asked_about_and_either_answer_settles_it(tmp_path, name):
    make, expected = TRAPS[name]
    words = tables.words(make(Tables()), tmp_path)
    ((first, second),) = answers(tmp_path, *words)
    assert first[0].startswith(expected) and second[0].startswith("data.trust=")
    assert answers(tmp_path, *words, *first) == answers(tmp_path, *words, *second) == []


@pytest.mark.parametrize("name", INNOCENT)
def test_a_look_alike_is_not(tmp_path, name):
    assert first_answers(tmp_path, INNOCENT[name](Tables())) == []


def test_the_answer_gives_a_score_that_new_rows_bear_out(tmp_path):
    words = [*tables.words(Tables().visits(100), tmp_path), "model=knn", "explain=false"]
    assert compute(tmp_path, *words, "data.trust=who")["holdout"]["low"] > 0.8
    held = compute(tmp_path, *words, "data.group=who")["holdout"]
    assert held["low"] < 0.5 < held["high"]


def test_dropping_the_entity_does_not_hide_it(tmp_path):
    assert first_answers(tmp_path, Tables().visits(60), "data.drop=who") == ["data.group=who"]


def test_the_finest_entity_is_named_and_trusting_it_covers_the_coarser(tmp_path):
    frame = Tables().visits(120)
    frame.insert(0, "age", frame["who"].str[1:].astype(int) // 2 + 20)
    assert first_answers(tmp_path, frame) == ["data.group=who"]
    assert first_answers(tmp_path, frame, "data.trust=who") == []


def test_time_against_groups(tmp_path):
    made = Tables()
    frame = pd.DataFrame({"day": made.days}).join(made.visits(60))
    both = ("data.time=day", "data.group=who")
    assert first_answers(tmp_path, frame, *both) == ["data.time=null"]
    assert first_answers(tmp_path, frame, *both, "data.trust=who") == []
    assert first_answers(tmp_path, frame, "data.time=day") == ["data.group=who", "data.time=null"]
    assert first_answers(tmp_path, frame.assign(y=made.classes), *both) == []


@pytest.mark.parametrize("settled", ["cv=kfold", "cv.kind=shuffle", "holdout=random", "holdout=none"])
def test_a_kind_of_split_settles_the_splits_but_not_a_leak(tmp_path, settled):
    assert first_answers(tmp_path, Tables().visits(60), settled) == []
    assert first_answers(tmp_path, Tables().for_leavers(Tables().fees()), settled) == ["data.drop=late"]


def test_a_number_of_folds_settles_nothing_and_listed_features_only_leaks(tmp_path):
    assert first_answers(tmp_path, Tables().visits(60), "cv.folds=3", "data.features=[f0,f1,f2,f3]") != []
    assert first_answers(tmp_path, Tables().for_leavers(Tables().fees()), "data.features=[f0,late]") == []


def test_all_questions_come_at_once_and_their_answers_paste_together(tmp_path):
    made = Tables()
    frame = made.x.assign(day=made.days, y=made.walk)
    frame.insert(0, "tax, net", made.walk / 5)
    frame.loc[::20, "y"] = -999
    words = [*tables.words(frame, tmp_path), "data.drop=f3"]
    asked = answers(tmp_path, *words)
    assert [first for first, _ in asked] == [
        ["data.missing=-999"],
        ["data.time=day"],
        ['data.drop=[f3,"tax, net"]'],
    ]
    for side in (0, 1):
        assert answers(tmp_path, *words, *(key for pair in asked for key in pair[side])) == []


def test_a_rerun_or_another_model_does_not_probe_again(tmp_path, monkeypatch):
    frame = Tables().visits(60)
    assert first_answers(tmp_path, frame) == ["data.group=who"]
    monkeypatch.delattr(asking, "doubts")
    assert first_answers(tmp_path, frame, "model=tree") == ["data.group=who"]


def test_the_holdouts_labels_play_no_part(tmp_path):
    made = Tables()
    frame = tables.with_part(made.x.assign(y=made.amounts))
    assert first_answers(tmp_path, frame.assign(y=frame["y"].mask(frame.index % 9 == 0, -999)), *tables.HELD)
    coded = frame["y"].mask((frame.index % 9 == 0) & (frame["part"] == "test"), -999)
    assert first_answers(tmp_path, frame.assign(y=coded), *tables.HELD) == []


def test_the_command_stops_a_whole_campaign_with_the_evidence(tmp_path):
    made = Tables()
    made.visits(60).to_csv(tmp_path / "visits.csv", index=False)
    made.x.assign(y=made.classes).to_csv(tmp_path / "plain.csv", index=False)
    done = command("run", "data.path=choice(plain.csv,visits.csv)", "data.target=y", status=2, cwd=tmp_path)
    said = " ".join(done.stderr.split())
    assert re.search(
        r"visits.csv: 'who' .* is (0\.9\d|1\.00) with random splits, and 0\.[3-6]\d on unseen values", said
    )
    assert "plain" not in said and not list(tmp_path.glob("results/*/*/summary.json"))


@pytest.mark.slow
def test_python_raises_but_search_cv_never_asks(tmp_path):
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsClassifier

    frame = Tables().visits(60, "patient_id", int)
    frame = pd.concat([frame, frame.head(100)])
    with pytest.raises(foldwise.InputError, match=r"data\.group=patient_id"):
        foldwise.run(frame, "y", out=tmp_path)
    arguments, X = (KNeighborsClassifier(), {"n_neighbors": [1, 5]}), frame.drop(columns="y")
    np.testing.assert_allclose(
        foldwise.SearchCV(*arguments, out=tmp_path).fit(X, frame["y"]).cv_results_["mean_test_score"],
        GridSearchCV(*arguments).fit(X, frame["y"]).cv_results_["mean_test_score"],
    )


@pytest.mark.parametrize(
    ("table", "target", "expected"),
    [
        ("tables/bike-day.csv", "cnt", ["data.time=dteday", "data.drop=[registered,casual]"]),
        ("tables/parkinsons_updrs.data", "total_UPDRS", ["data.group=subject#"]),
        ("tables/AirQualityUCI.csv", "CO(GT)", ["data.missing=-200", "data.time=Date"]),
        ("tables/penguins_raw.csv", "Species", []),
        ("published/Auto.csv", "mpg", []),
        ("text_tables/salaries.csv.gz", "target", []),
        ("suite/page_blocks.csv.gz", "target", []),
    ],
)
def test_real_tables(tmp_path, table, target, expected):
    asked = answers(tmp_path, f"data.path={shared(table)}", f"data.target={target}")
    assert [key for first, _ in asked for key in first] == expected
