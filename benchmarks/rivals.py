"""One rival on one table. Run by automl.py, with the Python of an environment that holds the rivals.

rivals.py RIVAL TASK TRAIN.parquet TEST.parquet PREDICTIONS.parquet SECONDS
"""

import json
import sys
import time
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd

CORES = 2
METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}
# AutoGluon and FLAML leave out a model whose library is missing, which would flatter foldwise.
BOOSTERS = ("lightgbm", "catboost", "xgboost")
LIBRARIES = {"autogluon": (*BOOSTERS, "torch", "fastai"), "flaml": BOOSTERS, "optuna": ("lightgbm",)}


def autogluon(task, train, test, seconds, best=False):
    from autogluon.tabular import TabularPredictor

    predictor = TabularPredictor("target", problem_type=task, eval_metric=METRICS[task], verbosity=0)
    how = {"presets": "best_quality_v150"} if best else {"num_bag_folds": 5, "num_stack_levels": 0}
    predictor.fit(train, time_limit=seconds, num_cpus=CORES, **how)
    print(json.dumps({"tried": predictor.model_names()}))
    return predictor.predict(test) if task == "regression" else predictor.predict_proba(test)


def flaml(task, train, test, seconds):
    from flaml import AutoML

    automl = AutoML()
    automl.fit(
        dataframe=train,
        label="target",
        task="regression" if task == "regression" else "classification",
        metric=METRICS[task],
        time_budget=seconds,
        n_jobs=CORES,
        seed=0,
        verbose=0,
    )
    if task == "regression":
        return automl.predict(test)
    return pd.DataFrame(automl.predict_proba(test), columns=automl.classes_)


def optuna(task, train, test, seconds):
    """TPE over LightGBM, with lightgbm.cv's early stopping on five folds, then a refit on all rows."""
    import lightgbm
    import optuna

    deadline = time.monotonic() + seconds
    X, y = train.drop(columns="target"), train["target"]
    categories = {name: pd.CategoricalDtype(X[name].dropna().unique()) for name in X if X[name].dtype == "O"}
    X, test = X.astype(categories), test.astype(categories)
    fixed = {"objective": task, "num_threads": CORES, "verbose": -1, "seed": 0, "bagging_freq": 1}
    fixed["metric"] = {"binary": "auc", "multiclass": "multi_logloss", "regression": "rmse"}[task]
    if task != "regression":
        y, classes = pd.factorize(y, sort=True)
        fixed["num_class"] = len(classes) if task == "multiclass" else 1

    def stop_at_deadline(env):
        if time.monotonic() > deadline and any(trial.value is not None for trial in study.trials):
            raise optuna.TrialPruned

    def objective(trial):
        params = {
            "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.3, log=True),
            "num_leaves": trial.suggest_int("num_leaves", 4, 256, log=True),
            "min_child_samples": trial.suggest_int("min_child_samples", 2, 100, log=True),
            "feature_fraction": trial.suggest_float("feature_fraction", 0.4, 1),
            "bagging_fraction": trial.suggest_float("bagging_fraction", 0.4, 1),
            "lambda_l1": trial.suggest_float("lambda_l1", 1e-8, 10, log=True),
            "lambda_l2": trial.suggest_float("lambda_l2", 1e-8, 10, log=True),
        }
        curve = lightgbm.cv(
            fixed | params,
            lightgbm.Dataset(X, y),
            num_boost_round=2000,
            stratified=task != "regression",
            callbacks=[lightgbm.early_stopping(50, verbose=False), stop_at_deadline],
        )[f"valid {fixed['metric']}-mean"]
        trial.set_user_attr("rounds", len(curve))
        return curve[-1]

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    direction = "maximize" if task == "binary" else "minimize"
    study = optuna.create_study(direction=direction, sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, timeout=seconds)
    print(json.dumps({"tried": len(study.trials)}))
    best = study.best_trial
    booster = lightgbm.train(fixed | best.params, lightgbm.Dataset(X, y), best.user_attrs["rounds"])
    predicted = booster.predict(test)
    if task == "regression":
        return predicted
    return pd.DataFrame(np.c_[1 - predicted, predicted] if task == "binary" else predicted, columns=classes)


def read(path):
    frame = pd.read_parquet(path)
    return frame.astype({name: object for name in frame if not pd.api.types.is_numeric_dtype(frame[name])})


if __name__ == "__main__":
    rival, task, train, test, target, seconds = sys.argv[1:]
    if missing := [
        library for library in LIBRARIES[rival.removesuffix("_best")] if find_spec(library) is None
    ]:
        sys.exit(f"{rival} needs {', '.join(missing)} for its default models")
    fit = {
        "autogluon": autogluon,
        "autogluon_best": partial(autogluon, best=True),
        "flaml": flaml,
        "optuna": optuna,
    }[rival]
    predicted = fit(task, read(train), read(test), float(seconds))
    if task == "regression":
        pd.DataFrame({"prediction": np.asarray(predicted)}).to_parquet(target)
    else:
        predicted.add_prefix("probability_").to_parquet(target)
