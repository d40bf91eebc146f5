"""A setting that the user gave either takes effect or is refused."""

import itertools
import json
import time
from functools import partial

import numpy as np
import pandas as pd
import pytest
import tables
from commands import table
from in_process import compute, model_of, plan, write_conf
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import metrics
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, LeavePOut

import foldwise
from foldwise import InputError
from foldwise.api.identity import Identity
from foldwise.config.compose.expansion import expand

pytestmark = pytest.mark.usefixtures("inline")
QUICK = {"cv": "single", "explain": False}
WORDS = ("cv=single", "explain=false")


@pytest.mark.parametrize(
    ("given", "built_in"),
    [
        (metrics.get_scorer("roc_auc"), "roc_auc"),
        (metrics.roc_auc_score, "roc_auc"),
        (metrics.get_scorer("average_precision"), "average_precision"),
        (metrics.make_scorer(metrics.f1_score), "f1"),
        (metrics.log_loss, "log_loss"),
    ],
    ids=["scorer", "function", "precision", "f1", "loss"],
)
def test_scikit_learns_scorers_follow_data_positive(customers, given, built_in):
    run = partial(foldwise.run, customers, "churn", model="logistic", data={"positive": "left"}, **QUICK)
    ours, theirs = run(metric=built_in).summary, run(metric=given).summary
    assert theirs["winner"]["cv_mean"] == pytest.approx(ours["winner"]["cv_mean"])
    assert theirs["higher_is_better"] == ours["higher_is_better"]


def shortfall(truth, predicted):
    return (truth - predicted).clip(min=0).mean()


@pytest.mark.parametrize(
    "loss", [metrics.mean_absolute_error, metrics.make_scorer(metrics.max_error), shortfall]
)
def test_a_loss_is_never_maximised(loss):
    run = partial(foldwise.run, "diabetes", None, "model.alpha=1,1e6", model="ridge", metric=loss, **QUICK)
    assert run().summary["winner"]["params"] == {"alpha": 1}
    with pytest.raises(InputError, match="would choose the worst model"):
        run(scoring={"higher_is_better": True})


def test_a_direction_that_cannot_be_found_is_asked():
    run = partial(foldwise.run, "diabetes", model="linear", metric=lambda y, p: (p - y).mean(), **QUICK)
    with pytest.raises(InputError, match=r"Set scoring\.higher_is_better"):
        run()
    assert run(scoring={"higher_is_better": False}).summary["higher_is_better"] is False


@pytest.mark.parametrize(
    ("family", "alias", "name", "values"),
    [
        ("lightgbm", "eta", "learning_rate", "0.001,0.9"),
        ("lightgbm", "max_leaves", "num_leaves", "2,9"),
        ("lightgbm", "l2_regularization", "reg_lambda", "0,500"),
        ("lightgbm", "num_iterations", "n_estimators", "3,30"),
        ("xgboost", "eta", "learning_rate", "0.001,0.9"),
        ("xgboost", "lambda", "reg_lambda", "0,500"),
        ("catboost", "n_estimators", "iterations", "3,30"),
    ],
)
def test_an_alias_acts_as_the_name_that_it_stands_for(tmp_path, family, alias, name, values):
    pytest.importorskip(family)
    short = [] if "3,30" in values else ["model.n_estimators=10"]
    first, second = (
        table(
            compute(
                tmp_path / key, "data=diabetes", f"model={family}", *short, f"model.{key}={values}", *WORDS
            ),
            "leaderboard.csv",
        )
        for key in (alias, name)
    )
    pd.testing.assert_frame_equal(first, second)
    assert first["cv_mean"].nunique() > 2
    with pytest.raises(InputError, match="are one parameter"):
        plan(tmp_path, "data=diabetes", f"model={family}", f"model.{alias}=1", f"model.{name}=2")


def test_a_misspelt_xgboost_parameter_is_refused(tmp_path):
    pytest.importorskip("xgboost")
    with pytest.raises(InputError, match=r"Did you mean 'model\.max_depth'"):
        plan(tmp_path, "data=diabetes", "model=xgboost", "model.max_dept=2")
    assert plan(
        tmp_path, "data=diabetes", "model=xgboost", "model.booster=dart", "model.rate_drop=0.1"
    ).candidates


def test_an_alias_takes_effect_in_an_object():
    grid = (LGBMRegressor(n_estimators=10, verbose=-1), {"eta": [0.001, 0.3]})
    result = foldwise.run("diabetes", model=grid, **QUICK)
    assert result.model.estimator.learning_rate == 0.3 and result.leaderboard["cv_mean"].nunique() == 3


def debts():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"day": pd.Timestamp("2020") + pd.to_timedelta(generator.integers(5, size=400), "D")}
    )
    frame = frame.assign(
        city=generator.choice(["a", "b"], 400), age=generator.random(400), debt=generator.random(400)
    )
    return frame.assign(y=np.sin(9 * frame["debt"]) + np.sin(9 * frame["age"]))


@pytest.mark.parametrize(
    "words",
    [
        ("model=lightgbm", "model.monotone_constraints={debt:1}"),
        ("model=lightgbm", "model.monotone_constraints=[0,0,0,1]"),
        ("model=lightgbm", "model.monotone_constraints=[1,0]", "data.features=[debt,age]"),
        ("model=xgboost,boosting,tree", "model.monotone_constraints={debt:1}", "ensemble=true"),
        ("search.steps=4", "model.monotone_constraints={debt:1}"),
    ],
    ids=["by name", "by place", "in the order of data.features", "other families", "auto"],
)
def test_a_monotone_constraint_holds_for_the_winner(tmp_path, words):
    if "xgboost" in words[0]:
        pytest.importorskip("xgboost")
    summary = compute(tmp_path, *tables.words(debts(), tmp_path), *words, *WORDS)
    model, row = model_of(summary), debts().iloc[[0] * 50]
    assert summary["failed"] == 0
    assert np.diff(model.predict(row.assign(debt=np.linspace(0, 1, 50)))).min() >= -1e-9
    assert np.diff(model.predict(row.assign(age=np.linspace(0, 1, 50)))).min() < -0.01


@pytest.mark.parametrize(
    ("model", "given", "message"),
    [
        ("lightgbm,mlp", "{debt:1}", "model=mlp cannot keep to"),
        ("lightgbm", "{dept:1}", "Did you mean 'debt'"),
        ("lightgbm", "{city:1}", "does not hold numbers"),
        ("lightgbm", "[1]", "each of the 4 features"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(tmp_path, model, given, message):
    with pytest.raises(InputError, match=message):
        plan(
            tmp_path,
            *tables.words(debts(), tmp_path),
            f"model={model}",
            f"model.monotone_constraints={given}",
        )


def test_a_series_is_paired_by_its_index():
    frame = tables.houses(200).set_index(np.arange(200) * 2)
    X, y = frame[["area", "age"]], (3 * frame["area"] + 2 * frame["age"]).rename("y")
    assert foldwise.run(X.sort_values("age"), y, model="linear", **QUICK).summary["holdout"]["score"] < 1e-9
    with pytest.raises(InputError, match="index is not the frame's"):
        foldwise.run(X, y.set_axis(y.index + 2))


def test_a_functions_attribute_is_part_of_its_identity():
    def keep(X):
        return X

    keep.k = 1
    before = Identity(keep).digest
    keep.k = 2
    assert Identity(keep).digest != before


SCALED = """
import json, pathlib
from sklearn.linear_model import Ridge
from .helper import shifted
SCALE, SEEN = 1, []

class Scaled(Ridge):
    def predict(self, X):
        SEEN.append(len(X))
        offset = json.loads(next(pathlib.Path(__file__).parent.glob("*.json")).read_text())
        return shifted(super().predict(X)) * SCALE + offset
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    name = f"mine_{abs(hash(tmp_path))}"
    (folder := tmp_path / name).mkdir()
    texts = {
        "__init__.py": "",
        "model.py": SCALED,
        "helper.py": "def shifted(x): return x",
        "offset.json": "0",
    }
    for file, text in (texts | {"local_settings.py": "PASSWORD = 'hunter2'"}).items():
        (folder / file).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    return folder, __import__(f"{name}.model").model


@pytest.mark.slow
def test_code_in_memory_that_is_not_its_file_is_refused(package, monkeypatch):
    monkeypatch.setattr("foldwise.api.search_cv.results_of", foldwise.api.calling.results_of)
    (folder, module), frame = package, tables.houses(60)
    fit = partial(
        foldwise.SearchCV(module.Scaled(), {"alpha": [1]}, cv=2).fit, frame[["area"]], frame["price"]
    )
    assert fit().score(frame[["area"]], frame["price"]) > 0.5 and module.SEEN
    assert fit().best_score_ > 0.5
    module.SCALE = 10
    with pytest.raises(InputError, match=r"model\.SCALE in this session is not what its file gives"):
        fit()
    module.SCALE = 1
    (folder / "helper.py").write_text("def shifted(x): return x + 100")
    with pytest.raises(InputError, match=r"shifted in this session"):
        fit()


def test_a_data_file_of_the_users_package_is_part_of_the_cache_key(package):
    from foldwise.store import fingerprints

    folder, _ = package
    digests = set()
    for offset in "01":
        (folder / "offset.json").write_text(offset)
        (folder / "fits.log").write_text(offset * 9)
        digests.add(fingerprints.user_code.__wrapped__((folder.name,), None).digest)
    (folder / "fits.log").unlink()
    assert len(digests) == 2 and fingerprints.user_code.__wrapped__((folder.name,), None).digest in digests


def test_a_model_bundles_what_is_imported_and_what_bundle_names(package):
    folder, module = package

    def bundled(**keys):
        result = foldwise.run("diabetes", model=module.Scaled(), **QUICK, **keys)
        return {file.name for file in (result.path / "model" / "code" / folder.name).iterdir()}

    assert bundled() == {"__init__.py", "model.py", "helper.py"}
    assert bundled(bundle=[f"{folder.name}/*.json"]) == {
        "__init__.py",
        "model.py",
        "helper.py",
        "offset.json",
    }
    with pytest.raises(InputError, match="bundle: there is no"):
        bundled(bundle=["nothing.json"])


def test_a_search_tries_a_passing_failure_again(tmp_path):
    (tmp_path / "short_of_memory.py").write_text(
        "import os\nfrom sklearn.linear_model import Ridge\n"
        "class Model(Ridge):\n    def fit(self, X, y):\n"
        f"        if self.alpha == 1 and os.path.exists({str(tmp_path / 'full')!r}): raise MemoryError\n"
        "        return super().fit(X, y)\n"
    )
    conf = write_conf(tmp_path, model__mine="estimator: short_of_memory.Model\ngrid: {alpha: '1,2,3'}")
    search = partial(
        compute, tmp_path / "out", "data=diabetes", "model=mine", "search.steps=3", *WORDS, conf=conf
    )
    (tmp_path / "full").touch()
    assert search()["search"]["failed"] == 1
    (tmp_path / "full").unlink()
    assert search()["search"]["failed"] == 0


def test_search_after_tries_no_earlier_candidate_beyond_those_it_carries():
    run = partial(foldwise.run, "diabetes", model="ridge,svm", explain=False)
    first = run(search={"steps": 14})
    second = run(search={"steps": 20, "after": first.path}).table("search")
    assert second["candidate"].is_unique
    repeated = second["candidate"].isin(first.table("search")["candidate"])
    assert repeated.tolist() == sorted(repeated, reverse=True) and 0 < repeated.sum() <= 10


def test_search_cv_takes_the_boosting_libraries_own_parameters(customers):
    catboost = pytest.importorskip("catboost")
    X, y = customers[["age", "spend"]], customers["churn"]
    for estimator, grid in (
        (LGBMClassifier(n_estimators=5, verbose=-1, random_state=0), {"feature_fraction": [0.5, 1.0]}),
        (
            catboost.CatBoostClassifier(iterations=5, verbose=0, thread_count=2, allow_writing_files=False),
            {"depth": [1, 3]},
        ),
    ):
        ours, theirs = (kind(estimator, grid, cv=2).fit(X, y) for kind in (foldwise.SearchCV, GridSearchCV))
        np.testing.assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
        np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    with pytest.raises(InputError, match="Unknown parameter 'feature_fractoin'"):
        foldwise.SearchCV(LGBMClassifier(), {"feature_fractoin": [0.5]}).fit(X, y)


def test_xgboost_trains_on_a_fold_that_lacks_a_middle_class(tmp_path):
    pytest.importorskip("xgboost")
    frame = tables.houses(90).assign(price=lambda f: np.where(f["area"] > 1.5, "c", "a"))
    frame.loc[0, "price"] = "b"
    words = ("model=xgboost", "model.n_estimators=3,6", "holdout=none", "data.trust=all", "cv.folds=3")
    summary = compute(tmp_path, *tables.words(frame, tmp_path), *words)
    assert summary["failed"] == 0 and summary["winner"]["cv_mean"] > 0.9 and summary["explanation"]


@pytest.mark.parametrize("word", ["[],[age],['a],[b',c]", "choice([], [age], ['a],[b',c])"])
def test_lists_can_be_swept(word):
    requests = expand("experiment", [f"data.drop={word}"])
    assert [request.settings.data.drop for request in requests] == [(), ("age",), ("a],[b", "c")]
    for request in requests:
        assert expand("experiment", request.overrides)[0].settings == request.settings
    assert expand("experiment", ["data.drop=[size[cm],b]"])[0].settings.data.drop == ("size[cm]", "b")


def test_a_sweep_of_lists_runs_as_a_campaign(tmp_path):
    found = foldwise.run("diabetes", model="linear", data={"drop": [[], ["bmi", "s5"]]}, **QUICK)
    assert found[0].summary["winner"]["cv_mean"] < found[1].summary["winner"]["cv_mean"]
    (campaign,) = tmp_path.glob("results/campaigns/*/campaign.json")
    assert "bmi" in json.dumps(json.loads(campaign.read_text()))


@pytest.mark.parametrize(
    "arguments",
    [
        {"cv": LeavePOut(6)},
        {"cv": itertools.repeat((np.arange(50), np.arange(50, 100)))},
        {"grid": {"alpha": range(10**9)}},
        {
            "grid": {
                name: list(range(10**4))
                for name in ("alpha", "tol", "max_iter", "random_state", "solver", "positive")
            }
        },
        {"steps": 10**9},
    ],
    ids=["splits", "endless splits", "values", "grid", "steps"],
)
def test_input_past_a_limit_is_refused_before_any_process_starts(arguments, monkeypatch):
    for module in ("functions", "search_cv"):
        monkeypatch.setattr(f"foldwise.api.{module}.results_of", None)
    frame, grid, cv, steps = (
        tables.houses(100),
        arguments.get("grid", {"alpha": [1]}),
        arguments.get("cv", 3),
        arguments.get("steps"),
    )
    with pytest.raises(InputError, match="past the limit"):
        foldwise.SearchCV(Ridge(), grid, cv=cv, steps=steps).fit(frame[["area"]], frame["price"])
    with pytest.raises(InputError, match="past the limit"):
        foldwise.run(frame, "price", model=(Ridge(), grid), cv=cv, search={"steps": steps})


def test_linked_objects_are_hashed_once_each(monkeypatch):
    nodes = [{} for _ in range(36)]
    for node in nodes:
        node["neighbours"] = list(nodes)
    calls, content = [], Identity._content
    monkeypatch.setattr(Identity, "_content", lambda self, item: calls.append(1) or content(self, item))
    Identity(nodes)
    assert len(calls) == 1 + 2 * len(nodes)


def test_slow_start_up_does_not_cost_a_search_its_only_model(tmp_path):
    summary = compute(tmp_path, "data=diabetes", "search.time=60", *WORDS, began=time.time() - 100)
    assert summary["search"]["steps"] >= 1 and summary["winner"]["cv_mean"] < summary["baseline"]
