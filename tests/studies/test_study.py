import numpy as np
import pandas as pd
import pytest
from commands import table
from in_process import codes, compute
from shared_data import shared
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from foldwise.data.splits.population import Population
from foldwise.studies import trials

ALPHAS = [0.1, 3, 30, 300]
RIDGE = ("data=diabetes", "holdout=none", "model=ridge", "model.alpha=0.1,3,30,300", "study.test_size=100")


def study(out, *words):
    return compute(out, *words, kind="study")


def test_curves_and_regret_equal_a_loop_in_scikit_learn(tmp_path):
    summary = study(
        tmp_path, *RIDGE, "study.sizes=[40]", "study.trials=6", "study.strategies=[kfold,size_aware]"
    )
    (X, y), curves, regrets = load_diabetes(return_X_y=True), table(summary, "curves.parquet"), []
    for number in range(6):
        split = trials.draw(Population(442), 40, number, 100, 0)
        train = X[split.train], y[split.train]
        models = [make_pipeline(StandardScaler(), Ridge(alpha)).fit(*train) for alpha in ALPHAS]
        errors = [
            mean_squared_error(y[split.validation], model.predict(X[split.validation])) for model in models
        ]
        assert curves.query("trial == @number")["score"].tolist() == pytest.approx(errors)
        assert table(summary, "trials.csv")["best"][number] == ALPHAS[np.argmin(errors)]
        folds = KFold(5, shuffle=True, random_state=trials.inner_seed(0, 40, number))
        search = GridSearchCV(
            models[0], {"ridge__alpha": ALPHAS}, cv=folds, scoring="neg_mean_squared_error"
        ).fit(*train)
        regrets.append(errors[search.best_index_] - min(errors))
    risk = table(summary, "risk.csv").set_index("strategy").loc["kfold"]
    assert max(regrets) > 0
    assert (risk["regret_mean"], risk["regret_se"]) == pytest.approx(
        (np.mean(regrets), pd.Series(regrets).sem())
    )


def test_more_trials_and_sizes_reuse_the_earlier_ones(tmp_path):
    few = study(tmp_path, *RIDGE, "study.sizes=[60]", "study.trials=3")
    many = study(tmp_path, *RIDGE, "study.sizes=[30,60]", "study.trials=5")
    assert many["cells"] == {"computed": 7 * 4, "reused": 3 * 4}
    assert (
        table(many, "trials.csv").query("size == 60").head(3).to_numpy().tolist()
        == table(few, "trials.csv").to_numpy().tolist()
    )


@pytest.mark.parametrize(("family", "setting"), [("knn", "n_neighbors"), ("tree", "min_samples_leaf")])
def test_patience_goes_on_past_the_end_of_the_grid(tmp_path, family, setting):
    words = ("data=diabetes", f"model={family}", "study.sizes=[10,150]", "study.trials=3", "study.patience=4")
    short, long = (
        table(study(tmp_path / str(n), *words, f"model.{setting}=range(1,{n})"), "trials.csv")
        for n in (3, 90)
    )
    assert short["best"].max() > 4
    pd.testing.assert_frame_equal(short, long)


def test_sizes_that_the_data_cannot_supply_are_named(tmp_path):
    listed = study(tmp_path, *RIDGE, "study.sizes=[50,343]", "study.trials=2")
    assert [size["size"] for size in listed["sizes"]] == [50]
    assert "Left out size 343" in listed["warnings"][0]["message"]
    drawn = study(tmp_path, *RIDGE, "study.min_size=1", "study.max_size=9999", "study.trials=40")
    assert "sizes_capped" in codes(drawn)
    assert 300 < table(drawn, "trials.csv")["size"].max() <= 342
    assert sum(size["trials"] for size in drawn["sizes"]) == 40


def test_the_rcv1_sample_gives_the_reference_scores(tmp_path):
    summary = study(
        tmp_path,
        "experiment=olsson_fixed",
        f"data.path={shared('rcv1')}",
        "study.sizes=[100,1000]",
        "study.trials=30",
    )
    assert [size["score_mean"] for size in summary["sizes"]] == pytest.approx([0.619, 0.754], abs=0.01)
    assert [size["best_mean"] for size in summary["sizes"]] == pytest.approx([8.8, 20.2], rel=0.2)
