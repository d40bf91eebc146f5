import sys

import numpy as np
import pytest
import tables
from commands import table
from in_process import compute, plan
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.model_selection import KFold, cross_val_score

from foldwise.config.compose.expansion import expand
from foldwise.errors import InputError
from foldwise.estimators import outputs
from foldwise.search import own_metric
from foldwise.search.metrics import Truth

PLAIN = ("model=ridge", "model.alpha=1,100", "preprocess=none", "cv.shuffle=false", "holdout=last")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in get_scorer_names() if not name.endswith("_samples")])
def test_every_scorer_name_gives_scikit_learns_score(name):
    (request,) = expand("experiment", [f"metric={name}"])
    metric, generator = own_metric.chosen(request, "classification", ("a", "b"), ""), np.random.default_rng(0)
    X = generator.normal(size=(80, 2))
    if metric.task == "regression":
        y = 20 + X[:, 0] + generator.normal(size=80)
        fitted, truth = Ridge().fit(X, y), Truth(y)
        output = outputs.of(fitted, X, outputs.Shape("regression", 0, 0))
    else:
        # The positive label has code 0 here, and is 1 for scikit-learn.
        y = (X[:, 0] + generator.normal(size=80) > 0.5) * 1
        fitted, truth = LogisticRegression().fit(X, y), Truth(1 - y, 2, 0)
        output = outputs.of(LogisticRegression().fit(X, 1 - y), X, outputs.Shape("classification", 2, 0))
    assert metric.score(truth, output) == pytest.approx(get_scorer(name)(fitted, X, y), abs=1e-6)


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """Writes the module `mine` into the working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield lambda source: (tmp_path / "mine.py").write_text(source)
    sys.modules.pop("mine", None)


def test_other_metrics_fit_nothing_and_have_comparisons_and_intervals(tmp_path, mine):
    mine("def worst(truth, predicted):\n    return abs(truth - predicted).max()\n")
    frame = tables.houses(200)
    words = [*tables.words(frame, tmp_path), *PLAIN, "explain=false"]
    assert compute(tmp_path / "out", *words)["cells"]["computed"] == 15
    for own, scorer, sign in (
        (["metric=neg_median_absolute_error"], "neg_median_absolute_error", 1),
        (["metric=neg_mean_absolute_error"], "neg_mean_absolute_error", 1),
        (["metric=mine.worst", "scoring.higher_is_better=false"], "neg_max_error", -1),
    ):
        summary = compute(tmp_path / "out", *words, *own)
        best = max(
            cross_val_score(
                Ridge(alpha), frame[:160][["area", "age"]], frame[:160]["price"], cv=KFold(), scoring=scorer
            ).mean()
            for alpha in (1, 100)
        )
        assert summary["cells"]["computed"] == 0
        assert summary["winner"]["cv_mean"] == pytest.approx(sign * best)
        assert summary["holdout"]["low"] < summary["holdout"]["high"]
        assert summary["corrected"]["low"] < summary["corrected"]["high"]
        assert table(summary, "comparisons.csv")["p_adjusted"].between(0, 1).all()


def test_a_function_gets_the_users_labels_and_the_named_positive_labels_probability(tmp_path, mine):
    mine("def mean_for_no(truth, probability):\n    return probability[truth == 'no'].mean()\n")
    words = [*tables.words(tables.calls(300), tmp_path), "model=logistic", "model.C=1", "explain=false"]
    words += ["metric=mine:mean_for_no", "scoring.response=probability"]
    for more, column in (([], "probability_yes"), (["data.positive=no"], "probability_no")):
        summary = compute(tmp_path / "out", *words, *more)
        held = table(summary, "holdout.csv")
        assert summary["holdout"]["score"] == pytest.approx(held[column][held["truth"] == "no"].mean())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["metric=mine.broken"], "mine.broken raised ZeroDivisionError"),
        (["metric=mine.wordy"], "mine.wordy raised ValueError"),
        (["metric=mine.absent"], "Cannot import metric=mine.absent"),
        (["metric=mine.wordy", "data.weight=area"], "needs a parameter named sample_weight"),
        (["metric=jaccard"], "is for classification"),
        (["metric=neg_max_eror"], "Did you mean 'neg_max_error'"),
    ],
)
def test_a_faulty_metric_is_refused_in_the_plan(tmp_path, mine, words, message):
    mine("def broken(a, b):\n    return 1 / 0\n\n\ndef wordy(a, b):\n    return 'good'\n")
    with pytest.raises(InputError, match=message):
        plan(tmp_path / "out", *tables.words(tables.houses(50), tmp_path), *words)
