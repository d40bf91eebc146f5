"""What `load_model` returns is a scikit-learn estimator."""

import matplotlib
import numpy as np
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV, CalibrationDisplay
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import PartialDependenceDisplay, permutation_importance
from sklearn.metrics import ConfusionMatrixDisplay, PredictionErrorDisplay, RocCurveDisplay, roc_auc_score

import foldwise

pytestmark = pytest.mark.usefixtures("inline")
matplotlib.use("agg")


@pytest.mark.parametrize(
    "words", [["model=svm", "model.C=1"], ["model=logistic,lightgbm", "ensemble=true", "metric=log_loss"]]
)
def test_scikit_learns_tools_accept_a_classifier(customers, words):
    model, y = foldwise.run(customers, "churn", *words).model, customers.pop("churn")
    assert is_classifier(model) and list(model.feature_names_in_) == list(customers)
    drops = permutation_importance(model, customers, y, n_repeats=2, random_state=0).importances_mean
    assert customers.columns[drops.argmax()] == "age"
    for inner in (FrozenEstimator(model), model):
        calibrated = CalibratedClassifierCV(inner, cv=2).fit(customers, y)
        assert roc_auc_score(y, calibrated.predict_proba(customers)[:, 1]) > 0.7
    assert RocCurveDisplay.from_estimator(model, customers, y).roc_auc > 0.7
    assert ConfusionMatrixDisplay.from_estimator(model, customers, y).confusion_matrix.sum() == 240
    if hasattr(model, "predict_proba"):
        assert len(CalibrationDisplay.from_estimator(model, customers, y).prob_true)


def test_a_regressor_is_displayed_and_refitting_a_clone_leaves_it_alone(customers):
    model, y = foldwise.run(customers, "age", model="ridge").model, customers.pop("age")
    assert is_regressor(model) and not hasattr(model, "predict_proba")
    before = PredictionErrorDisplay.from_estimator(model, customers, y).y_pred
    assert PartialDependenceDisplay.from_estimator(model, customers.dropna(), ["spend"]).pd_results
    assert clone(model).fit(customers, y + 1000).predict(customers).min() > 1000
    np.testing.assert_array_equal(model.predict(customers), before)


def test_dicts_are_read_as_a_frame_is_and_a_misspelt_key_is_not_a_gap(customers):
    model, rows = foldwise.run(customers, "age", model="ridge").model, customers[:5]
    for orient in ("list", "records"):
        shouted = rows.rename(columns=str.upper).to_dict(orient)
        np.testing.assert_array_equal(model.predict(shouted), model.predict(rows))
        with pytest.raises(foldwise.InputError, match="Missing 1 column used in training: 'city'"):
            model.predict(rows.rename(columns={"city": "cty"}).to_dict(orient))
