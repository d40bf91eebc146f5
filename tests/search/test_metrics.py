from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as theirs

from foldwise.estimators.outputs import Output
from foldwise.search.metrics import METRICS, Truth

REFERENCES = {
    "mse": lambda y, o, w: theirs.mean_squared_error(y, o.prediction, sample_weight=w),
    "rmse": lambda y, o, w: theirs.root_mean_squared_error(y, o.prediction, sample_weight=w),
    "mae": lambda y, o, w: theirs.mean_absolute_error(y, o.prediction, sample_weight=w),
    "mape": lambda y, o, w: theirs.mean_absolute_percentage_error(y, o.prediction, sample_weight=w),
    "mcc": lambda y, o, w: theirs.matthews_corrcoef(y, o.prediction, sample_weight=w),
    "average_precision": lambda y, o, w: (
        theirs.average_precision_score(y, o.probability, sample_weight=w)
        if o.probability.shape[1] > 2
        else theirs.average_precision_score(y, o.probability[:, 0], pos_label=0, sample_weight=w)
    ),
    "r2": lambda y, o, w: theirs.r2_score(y, o.prediction, sample_weight=w),
    "accuracy": lambda y, o, w: theirs.accuracy_score(y, o.prediction, sample_weight=w),
    "balanced_accuracy": lambda y, o, w: theirs.balanced_accuracy_score(y, o.prediction, sample_weight=w),
    "f1_macro": lambda y, o, w: theirs.f1_score(y, o.prediction, average="macro", sample_weight=w),
    "f1": lambda y, o, w: theirs.f1_score(y, o.prediction, pos_label=0, sample_weight=w),
    "precision": lambda y, o, w: theirs.precision_score(
        y, o.prediction, pos_label=0, sample_weight=w, zero_division=0
    ),
    "recall": lambda y, o, w: theirs.recall_score(y, o.prediction, pos_label=0, sample_weight=w),
    "log_loss": lambda y, o, w: theirs.log_loss(y, o.probability, sample_weight=w),
    "brier": lambda y, o, w: theirs.brier_score_loss(y, o.probability[:, 0], pos_label=0, sample_weight=w),
    "roc_auc": lambda y, o, w: theirs.roc_auc_score(
        y,
        o.probability if o.probability.shape[1] > 2 else o.probability[:, 1],
        multi_class="ovr",
        sample_weight=w,
    ),
}


def test_every_table_metric_has_a_reference():
    assert set(REFERENCES) == {name for name, metric in METRICS.items() if metric.task != "multilabel"}


@pytest.mark.parametrize("name", REFERENCES)
@given(seed=st.integers(0, 10**6), classes=st.integers(2, 4))
def test_plain_and_weighted_scores_equal_scikit_learns(name, seed, classes):
    metric, generator = METRICS[name], np.random.default_rng(seed)
    if metric.task == "regression":
        y = generator.normal(1e6, size=30)
        truth, output = Truth(y), Output(y + generator.normal(size=30))
    else:
        classes = 2 if metric.two_classes_only else classes
        y = np.arange(30) % classes
        # Eighths, so that there are ties and zeros, and the shares sum to exactly one.
        probability = generator.multinomial(8, np.ones(classes) / classes, size=30) / 8
        truth, output = (
            Truth(y, classes, 0 if classes == 2 else None),
            Output(probability.argmax(axis=1), probability),
        )
    weights = generator.integers(1, 4, size=(30, 2)).astype(float)
    assert metric.score(truth, output) == pytest.approx(REFERENCES[name](y, output, None))
    assert metric.weighted(truth, output, weights)[1] == pytest.approx(
        REFERENCES[name](y, output, weights[:, 1])
    )
    weighed = replace(truth, weights=generator.random(30))
    assert metric.score(weighed, output) == pytest.approx(REFERENCES[name](y, output, weighed.weights))
    assert metric.weighted(weighed, output, weights)[0] == pytest.approx(
        REFERENCES[name](y, output, weighed.weights * weights[:, 0])
    )


def test_r_precision_on_a_worked_case():
    y = np.array([[1, 0, 1, 0], [0, 0, 0, 1], [1, 1, 0, 1]], dtype=bool)
    # One of the top two; a miss, as the right label is second; two of three, as -1 is no label.
    ranking = np.array([[0, 1, 2], [0, 3, -1], [1, 0, -1]])
    assert METRICS["r_precision"].score(Truth(y, 4), Output(ranking)) == pytest.approx(
        (1 / 2 + 0 + 2 / 3) / 3
    )
    assert METRICS["precision_at_1"].score(Truth(y, 4), Output(ranking)) == pytest.approx(2 / 3)
