"""What a run does unasked, where the table shows what is right."""

import numpy as np
import pandas as pd
import pytest
import tables
from commands import table
from in_process import codes, compute, model_of, plan, planned
from misleading import Tables
from sklearn import metrics
from sklearn.model_selection import GroupShuffleSplit

from foldwise.config.settings import CrossValidation
from foldwise.data.splits import folds, parts
from foldwise.data.splits.population import Population
from foldwise.estimators.outputs import Output
from foldwise.search.metrics import METRICS, Truth
from foldwise.search.thresholds import OwnThreshold

MEMORISING = ("model=knn", "model.n_neighbors=1", "explain=false")


def loaded(tmp_path, frame, *words):
    with planned(tmp_path / "out", *tables.words(frame, tmp_path), *words) as found:
        return found


def twice(made):
    return made.shuffled(pd.concat([made.x.assign(y=made.drawn(np.zeros(made.rows)))] * 2))


@pytest.mark.parametrize(
    "ids",
    [None, np.arange(1200), [f"r{n}" for n in range(1200)], pd.date_range("2020", periods=1200, freq="min")],
)
def test_copies_of_noise_score_at_chance(tmp_path, ids):
    frame = twice(Tables())
    words = tables.words(frame if ids is None else pd.DataFrame({"id": ids}).join(frame), tmp_path)
    summary = compute(tmp_path, *words, *MEMORISING)
    assert (
        summary["holdout"]["low"] < 0.5 < summary["holdout"]["high"] and summary["winner"]["cv_mean"] < 0.58
    )
    assert summary["tested_on"] == {"unit": "distinct rows", "count": 480}
    assert sum("600 of the rows are copies" in note for note in summary["data"]["notes"]) == 1


def test_independent_copies_are_memorised(tmp_path):
    words = tables.words(twice(Tables()), tmp_path)
    assert compute(tmp_path, *words, *MEMORISING, "data.copies=independent")["holdout"]["score"] > 0.8


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(
    "cv",
    [
        {},
        {"shuffle": False},
        {"kind": "loo"},
        {"kind": "shuffle", "size": 9},
        {"kind": "single", "shuffle": False},
    ],
)
def test_no_split_trains_on_a_copy_of_what_it_scores(cv, grouped):
    generator = np.random.default_rng(0)
    copies = generator.integers(40, size=90)
    population = Population(
        90, copies % 2, generator.integers(15, size=90) if grouped else None, copies=copies
    )
    splits = list(folds.make(population, CrossValidation(**cv), 0))
    assert len(splits) == folds.count(population, CrossValidation(**cv))
    assert not any(np.isin(copies[one.train], copies[one.validation]).any() for one in splits)


def test_a_given_holdout_is_kept_whole_and_its_copies_are_not_trained_on(tmp_path):
    frame = tables.with_part(twice(Tables()))
    _, made = loaded(tmp_path, frame, *tables.HELD)
    held = frame["part"] == "test"
    assert made.rows["holdout"] == held.sum()
    assert (
        made.rows["development"]
        == (~frame["f0"].add(frame["f1"] * 1e3).pipe(lambda k: k.isin(k[held]))).sum()
    )


def test_an_oversampled_class_is_found_beside_natural_repeats(tmp_path):
    made = Tables()
    rare = made.noise(30).assign(y="rare").sample(300, replace=True, random_state=0)
    common = (made.x > 0).astype(int).assign(y="common")
    dataset, _ = loaded(tmp_path, pd.concat([rare, common]), "data.trust=all")
    assert len(np.unique(dataset.copies[:300])) == 30 and len(np.unique(dataset.copies[300:])) == 600


@pytest.mark.parametrize("noisy", [False, True])
def test_natural_repeats_are_left_alone_unless_asked(tmp_path, noisy):
    made = Tables()
    flags = (made.noise(made.rows, 7) > 0).astype(int)
    frame = flags.assign(y=made.drawn(3 * flags["f0"] - 1) if noisy else flags["f0"] ^ flags["f1"])
    assert loaded(tmp_path, frame)[0].copies is None
    together = loaded(tmp_path, frame, "data.copies=together")[0].copies
    assert len(np.unique(together)) == len(frame.drop_duplicates())


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("", np.arange(600)),
        ("n", np.random.default_rng(0).permutation(600)),
        ("ref", 10 * np.arange(600)),
        ("ref", np.r_[0:300, 0:300]),
        ("order_no", np.random.default_rng(0).choice(10**8, 600)),
    ],
)
def test_counters_and_numeric_ids_are_left_out(tmp_path, name, values):
    made = Tables()
    frame = pd.DataFrame({name: values}).join(made.x.assign(y=np.sort(made.classes)))
    found = plan(tmp_path / "out", *tables.words(frame, tmp_path))
    assert found.features == tuple(made.x) and [one.code for one in found.findings] == ["id_column"]


def test_quantities_and_columns_that_were_vouched_for_are_kept(tmp_path):
    made = Tables()
    prices = np.sort(made.random.integers(10**4, 10**6, made.rows))
    frame = made.x.assign(price=prices, n=range(made.rows), y=made.classes)
    assert loaded(tmp_path, frame)[1].features == (*made.x, "price")
    assert "n" in loaded(tmp_path, frame, "data.trust=n")[1].features
    assert loaded(tmp_path, frame, "data.features=[f0,n]")[1].features == ("f0", "n")
    assert loaded(tmp_path, frame[["n", "y"]])[1].features == ("n",)


def test_labels_in_another_case_are_one_class(tmp_path):
    made = Tables()
    clean = made.x.assign(y=made.classes)
    typed = clean.assign(y=clean["y"].mask(clean.index % 3 == 0, clean["y"].str.upper() + " "))
    first, second = (
        compute(tmp_path, *tables.words(frame, tmp_path), "model=logistic", "data.positive=Left")
        for frame in (clean, typed)
    )
    assert first["holdout"]["score"] == second["holdout"]["score"]
    assert model_of(second).classes_.tolist() == ["left", "stayed"] and second["positive"] == "left"
    assert len(loaded(tmp_path, typed, "data.trust=y")[0].labels) == 4


@pytest.mark.parametrize("labels", [["AA", "Aa", "aa"], list("abcdefABCDEF")])
def test_case_that_carries_the_meaning_is_kept(tmp_path, labels):
    assert loaded(tmp_path, Tables().x.assign(y=np.resize(labels, 600)))[0].labels == tuple(sorted(labels))


def test_a_grouped_holdout_always_has_its_share_of_the_cases():
    groups = np.arange(1000) % 100
    population = Population(1000, (groups < 10).astype(int), groups)
    for seed in range(50):
        (split,) = parts.shuffled(population, 0.2, 1, seed, "holdout.size")
        assert np.unique(groups[split.validation]).searchsorted([10, 100]).tolist() == [2, 20]
    (plain,) = parts.shuffled(population.stratified(False), 0.2, 1, 3, "holdout.size")
    assert (
        plain.validation.tolist()
        == next(GroupShuffleSplit(1, random_state=3).split(groups, None, groups))[1].tolist()
    )


@pytest.mark.parametrize(
    ("share", "words", "expected"),
    [
        (0.75, [], "accuracy"),
        (0.8, [], "log_loss"),
        (0.5, ["decision.threshold=auto"], "log_loss"),
        (0.5, ["decision.calibrate=true"], "log_loss"),
        (0.9, ["metric=accuracy"], "accuracy"),
        (0.9, ["model=svm"], "balanced_accuracy"),
    ],
)
def test_the_default_metric(tmp_path, share, words, expected):
    frame = Tables().x.assign(y=np.where(np.arange(600) < 600 * share, "no", "yes"))
    assert loaded(tmp_path, frame, *words)[1].metric == expected


@pytest.mark.parametrize("positive", [0, 1])
def test_an_own_threshold_is_the_best_on_the_other_rows(positive):
    generator = np.random.default_rng(0)
    scores, weights = generator.random(150), generator.uniform(0.5, 2, 150)
    is_positive, rows = generator.random(150) < scores**3, np.arange(150)
    truth = Truth(np.where(is_positive, positive, 1 - positive), 2, positive, weights)
    output = Output(np.zeros(150), np.column_stack([1 - scores, scores])[:, :: 1 if positive else -1])
    acts = OwnThreshold(METRICS["f1"], None).applied(truth, output, rows).prediction == positive
    for part in range(5):
        other = rows % 5 != part
        best = max(
            np.sort(scores),
            key=lambda t: round(
                metrics.f1_score(is_positive[other], scores[other] >= t, sample_weight=weights[other]), 12
            ),
        )
        assert acts[~other].tolist() == (scores[~other] >= best).tolist()


@pytest.mark.parametrize("search", [(), ("search.race=true",)])
def test_with_a_threshold_the_verdict_compares_like_with_like(tmp_path, search):
    words = [*tables.words(tables.calls(2000), tmp_path), "metric=f1", "decision.threshold=auto", *search]
    words += ["model=logistic,tree", "model.C=0.001", "model.max_depth=20", "explain=false"]
    summary = compute(tmp_path, *words)
    assert summary["winner"]["family"] == "logistic" and "holdout_surprise" not in codes(summary)
    assert summary["holdout"]["low"] < summary["corrected"]["score"] < summary["holdout"]["high"]
    predicted = table(summary, "predictions.parquet").query(
        f"candidate == '{summary['winner']['candidate']}'"
    )
    by_fold = [
        metrics.f1_score(one["truth"], one["prediction"], pos_label="yes")
        for _, one in predicted.groupby("fold")
    ]
    assert summary["winner"]["cv_mean"] == pytest.approx(np.mean(by_fold))
    assert compute(tmp_path, *words, "decision.own_thresholds=false")["winner"]["family"] == "tree"


def test_the_verdict_has_the_calibrated_score_and_the_summary_the_plain_one(tmp_path):
    words = [*tables.words(tables.calls(), tmp_path), "model=tree", "model.max_depth=8", "explain=false"]
    plain, calibrated = compute(tmp_path, *words), compute(tmp_path, *words, "decision.calibrate=true")
    assert calibrated["holdout"]["before_decision"]["score"] == plain["holdout"]["score"]
    assert f"a log loss of {calibrated['holdout']['score']:.4f}" in calibrated["verdict"]


def test_an_own_metric_under_a_budget_gets_a_corrected_score_from_one_split(tmp_path):
    words = (
        "data=diabetes",
        "model=ridge",
        "metric=neg_median_absolute_error",
        "cv=single",
        "search.steps=2",
    )
    assert compute(tmp_path, *words, "explain=false")["corrected"]["low"] < 0
