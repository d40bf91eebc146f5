import numpy as np
import pandas as pd
import pytest
import tables
from commands import table
from in_process import compute, model_of, plan
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss, make_scorer
from sklearn.model_selection import StratifiedKFold, TunedThresholdClassifierCV
from sklearn.svm import SVC

from foldwise import InputError
from foldwise.config.settings import Gains
from foldwise.estimators.outputs import Output
from foldwise.evaluation.decisions import calibration, conformal, threshold
from foldwise.search.metrics import Truth
from foldwise.search.thresholds import gain_metric

NUMBERS = ["minutes", "noise"]
PLAIN = (*tables.HELD, "data.drop=job", "preprocess=none", "cv.shuffle=false", "model.C=1", "explain=false")
GAINS = "decision.gains={tp:90,fp:-10}"


def gain(truth, predicted):
    return np.mean(np.where(predicted == "yes", np.where(truth == "yes", 90, -10), 0))


@pytest.fixture
def calls():
    return tables.with_part(tables.calls())


@pytest.mark.parametrize(
    ("words", "score"),
    [
        ([GAINS], gain),
        (["decision.threshold=auto", "metric=f1"], lambda a, b: f1_score(a, b, pos_label="yes")),
    ],
)
def test_the_threshold_is_that_of_tuned_threshold_classifier(tmp_path, calls, words, score):
    summary = compute(tmp_path, *tables.words(calls, tmp_path), *PLAIN, "model=logistic", *words)
    theirs = TunedThresholdClassifierCV(
        LogisticRegression(), scoring=make_scorer(score), cv=StratifiedKFold()
    )
    theirs.fit(calls[:600][NUMBERS], calls[:600]["sale"])
    assert summary["decision"]["threshold"] == pytest.approx(theirs.best_threshold_)
    assert summary["decision"]["threshold"] < 0.45
    expected = list(theirs.predict(calls[600:][NUMBERS]))
    assert list(table(summary, "holdout.csv")["prediction"]) == expected
    assert list(model_of(summary).predict(calls[600:])) == expected


def test_the_gains_reported_are_those_of_the_holdouts_rows(tmp_path, calls):
    summary = compute(tmp_path, *tables.words(calls, tmp_path), *PLAIN, "model=logistic", GAINS)
    held, found = table(summary, "holdout.csv"), summary["decision"]
    assert found["gain"]["low"] < found["gain"]["score"] < found["gain"]["high"]
    assert found["gain"]["score"] == pytest.approx(gain(held["truth"], held["prediction"]))
    at_half = np.where(held["probability_yes"] >= 0.5, "yes", "no")
    assert found["gain_at_half"] == pytest.approx(gain(held["truth"], at_half))
    assert found["gain_on_everyone"] == pytest.approx(gain(held["truth"], np.repeat("yes", len(held))))
    assert found["gain_on_no_one"] == 0 < found["gain_at_half"] < found["gain"]["score"]


def test_a_threshold_for_a_rare_class_is_found_below_scikit_learns_first_step():
    generator = np.random.default_rng(0)
    probability = 1 / (1 + np.exp(7 - 2.5 * generator.normal(size=60_000)))
    truth, gains = Truth((generator.random(60_000) < probability) * 1, 2, 1), Gains(tp=500, fp=-1)
    found = threshold.tuned(gain_metric(gains), truth, probability, np.arange(60_000) % 5)
    assert found == pytest.approx(threshold.break_even(gains), rel=0.7)


def test_weights_move_the_threshold_as_gains_do():
    generator = np.random.default_rng(0)
    probability, folds = generator.random(2_000), np.arange(2_000) % 4
    y = (generator.random(2_000) < probability) * 1
    by_weight = threshold.tuned(
        gain_metric(Gains(tp=1, fp=-1)), Truth(y, 2, 1, 1 + 3.0 * y), probability, folds
    )
    assert by_weight == pytest.approx(0.2, abs=0.07)


def test_a_model_with_only_scores_is_calibrated_as_scikit_learn_does_it(tmp_path, calls):
    summary = compute(tmp_path, *tables.words(calls, tmp_path), *PLAIN, "model=svm", "decision.threshold=0.2")
    theirs = CalibratedClassifierCV(SVC(), cv=StratifiedKFold(), ensemble=False)
    expected = theirs.fit(calls[:600][NUMBERS], calls[:600]["sale"]).predict_proba(calls[NUMBERS])
    assert model_of(summary).predict_proba(calls) == pytest.approx(expected, abs=1e-6)
    assert list(model_of(summary).predict(calls) == "yes") == list(expected[:, 1] >= 0.2)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_calibration_mends_overconfidence(n_classes):
    generator = np.random.default_rng(0)
    exact = generator.dirichlet(np.ones(n_classes), 6_000)
    y = (generator.random((6_000, 1)) > exact.cumsum(axis=1)).sum(axis=1)
    output = Output(exact.argmax(axis=1), exact**3 / (exact**3).sum(axis=1, keepdims=True))
    fitted, _ = calibration.fit(
        Truth(y[:3000], n_classes), output.take(slice(3000)), np.arange(3000) % 2 == 0
    )
    best, mended, before = (
        log_loss(y[3000:], p[3000:]) for p in (exact, fitted.probabilities(output), output.probability)
    )
    assert mended - best < 0.1 * (before - best)


@pytest.mark.parametrize("n_rows", [40, 2_000])
def test_intervals_cover_as_asked_and_with_enough_rows_in_every_fifth(n_rows):
    generator, covered = np.random.default_rng(0), []
    for _ in range(80_000 // n_rows // 10):
        prediction = np.exp(generator.normal(size=n_rows + 1_000))
        y = prediction * np.exp(generator.normal(0, 0.4, len(prediction)))
        margins = conformal.fit(
            Truth(y[:n_rows]), prediction[:n_rows], np.arange(n_rows) % 10, n_rows, 0.9, False
        )
        order = n_rows + np.argsort(prediction[n_rows:])
        low, high = margins.around(prediction[order]).T
        covered.append(((low <= y[order]) & (y[order] <= high)).reshape(5, -1).mean(axis=1))
    assert 0.885 < np.mean(covered) < 0.93
    assert n_rows < 100 or np.mean(covered, axis=0).min() > 0.86


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (tables.calls(450), ["metric=brier", GAINS, "decision.calibrate=true"]),
        (tables.houses(450), ["decision.coverage=0.9", "preprocess.target=log"]),
    ],
    ids=["threshold and calibration", "intervals"],
)
def test_the_holdouts_labels_change_no_decision_of_an_ensemble(tmp_path, frame, words):
    def decided(frame):
        summary = compute(tmp_path, *tables.words(frame, tmp_path), *tables.HELD, *blend, *words)
        assert summary["winner"]["family"] == "ensemble"
        return summary, model_of(summary).predict_table(frame)

    blend = ["model=knn,tree", "model.n_neighbors=3", "model.max_depth=3", "ensemble=true", "explain=false"]
    frame = tables.with_part(frame)
    changed = frame.copy()
    changed.iloc[300:, -1] = frame.iloc[300:, -1].to_numpy()[::-1]
    (first, before), (second, after) = decided(frame), decided(changed)
    pd.testing.assert_frame_equal(before, after, check_exact=True)
    assert first["decision"]["threshold"] == second["decision"]["threshold"]
    assert first["decision"] != second["decision"]
    # The check can fail: a development row's label does reach the decision.
    changed.iloc[:30, -1] = frame.iloc[:30, -1].to_numpy()[::-1]
    assert not before.equals(decided(changed)[1])


def test_a_decision_on_a_finished_search_fits_no_cell_and_gives_another_result(tmp_path):
    words = [*tables.words(tables.houses(200), tmp_path), "model=ridge", "search.steps=3", "holdout=none"]
    plain, decided = compute(tmp_path, *words), compute(tmp_path, *words, "decision.coverage=0.8")
    assert (plain["decision"], decided["cells"]["computed"]) == (None, 0)
    assert plain["plan"].search.key == decided["plan"].search.key
    assert plain["id"] != decided["id"]
    assert decided["decision"]["measured_on"] == "validation"
    assert decided["decision"]["covered"]["score"] == pytest.approx(0.8, abs=0.03)


def test_rows_in_time_order_give_the_same_intervals_with_or_without_a_time_column(tmp_path):
    frame = tables.houses(400)
    words = ("model=ridge", "model.alpha=1", "decision.coverage=0.8", "cv=time", "holdout=last")
    dated = pd.DataFrame({"day": np.arange(400)}).join(frame)
    by_order = compute(tmp_path, *tables.words(frame, tmp_path), *words)
    by_column = compute(tmp_path, *tables.words(dated, tmp_path), *words, "data.time=day")
    assert by_order["decision"] == by_column["decision"]
    assert any("In time order" in note for note in by_order["notes"])
    pd.testing.assert_frame_equal(table(by_order, "importances.csv"), table(by_column, "importances.csv"))


def test_a_class_that_only_the_holdout_has_is_refused_before_any_fit(tmp_path, calls):
    calls.loc[len(calls) - 1, "sale"] = "maybe"
    with pytest.raises(InputError, match="Only the holdout has the class 'maybe'"):
        plan(tmp_path, *tables.words(calls, tmp_path), *tables.HELD, GAINS, "refit.include_holdout=true")
