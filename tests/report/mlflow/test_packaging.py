import pickle
from importlib.util import find_spec

import mlflow
import pytest
from commands import table
from in_process import compute
from sklearn.datasets import load_diabetes, load_iris

from foldwise.report.mlflow import packaging
from foldwise.store.fingerprints import UserCode

BOTH = ("ridge", "knn", "svm", "tree", "forest", "extra_trees", "boosting", "lightgbm", "mlp", "kernel_ridge")
BOTH += ("gaussian_process", "sparse_linear")
EXTRAS = [name for name in ("xgboost", "catboost") if find_spec(name)]
CLASSIFIERS = ("logistic", *BOTH, *EXTRAS)
REGRESSORS = ("linear", "polynomial", "lasso", *BOTH, *EXTRAS)


@pytest.mark.parametrize(
    ("data", "family"), [*(("iris", f) for f in CLASSIFIERS), *(("diabetes", f) for f in REGRESSORS)]
)
def test_the_refit_of_every_family_loads_in_mlflow(tmp_path, monkeypatch, data, family):
    monkeypatch.syspath_prepend(tmp_path)  # so that what MLflow adds to the path is undone
    summary = compute(tmp_path, f"data={data}", f"model={family}", "cv=single")
    model = pickle.loads((summary["path"] / "model.pkl").read_bytes())
    packaging.save(model, summary["path"] / "model", UserCode(), {}, summary["plan"].provenance)
    held = table(summary, "holdout.csv")
    rows = (load_iris if data == "iris" else load_diabetes)(as_frame=True).data.iloc[held["row"]]
    assert mlflow.pyfunc.load_model(str(summary["path"] / "model")).predict(rows) == pytest.approx(
        held["prediction"]
    )
