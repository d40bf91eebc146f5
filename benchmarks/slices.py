"""How often a slice is marked as worse: where none is weak, and where one has twice the error.

Each world has 3,000 rows, of which 2,400 are development rows. A linear model gives out-of-fold predictions,
and every column is sliced: five numbers, three of which matter, and a region that has ten values.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from foldwise.estimators.outputs import Output
from foldwise.evaluation.slices import scoring
from foldwise.evaluation.slices.weakness import Predictions
from foldwise.evaluation.units import Units
from foldwise.search.metrics import METRICS, Truth

ROWS, REGIONS, PER_PATIENT = 2_400, 10, 12
SLOPES = np.array([1, 0.7, 0.5, 0, 0])
WORLDS = {
    "regression": {"metric": "rmse"},
    "regression, heavy tails": {"metric": "rmse", "freedom": 3},
    "regression, patients": {"metric": "rmse", "patients": True},
    "regression, in time": {"metric": "rmse", "in_time": True},
    "accuracy": {"metric": "accuracy"},
    "log loss": {"metric": "log_loss"},
    "ROC AUC": {"metric": "roc_auc"},
    "balances that the model ignores": {"metric": "f1", "shares": np.linspace(0.05, 0.6, REGIONS)},
    "balances that it learns": {
        "metric": "accuracy",
        "shares": np.linspace(0.03, 0.97, REGIONS),
        "learns": True,
    },
    "regression, twice the MSE": {"metric": "rmse", "weak": True},
    "a rare class, twice the error": {
        "metric": "accuracy",
        "weak": True,
        "error": 0.12,
        "rare": True,
        "learns": True,
    },
    "error 10%, and 20%": {"metric": "accuracy", "weak": True, "error": 0.1},
    "error 15%, and 30%": {"metric": "accuracy", "weak": True, "error": 0.15},
    "error 20%, and 40%": {"metric": "accuracy", "weak": True, "error": 0.2},
}


def marked(
    seed,
    metric,
    weak=False,
    freedom=None,
    patients=False,
    shares=None,
    learns=False,
    error=None,
    rare=False,
    in_time=False,
):
    """The slices that are marked, as (column, value). If one is weak, it is region 0."""
    random, metric = np.random.default_rng(seed), METRICS[metric]
    units = np.arange(ROWS) // (PER_PATIENT if patients else 1)
    X, region = random.normal(size=(ROWS, len(SLOPES))), random.integers(REGIONS, size=ROWS)[units]
    doubled = 1 + weak * (region == 0)
    if metric.task == "regression":
        noise = random.standard_t(freedom, ROWS) if freedom else random.normal(size=ROWS)
        noise = lfilter([0.6], [1, -0.8], noise) if in_time else noise
        y = X @ SLOPES + noise * doubled**0.5 + patients * random.normal(size=ROWS)[units]
    elif shares is not None:
        y = (random.random(ROWS) < shares[region]).astype(int)
        X += 1.5 * y[:, None] * SLOPES
    elif error:
        y = (random.random(ROWS) < (0.15 if rare else 0.5)).astype(int)
        X += 6 * y[:, None] * SLOPES
        y ^= random.random(ROWS) < error * doubled
    else:
        y = (random.random(ROWS) < expit(2 * X @ SLOPES)).astype(int)
    inputs, folds = (
        np.column_stack([X, *[np.eye(REGIONS)[region]] * learns]),
        {"cv": GroupKFold(), "groups": units},
    )
    if metric.task == "regression":
        truth, output = Truth(y), Output(cross_val_predict(LinearRegression(), inputs, y, **folds))
    else:
        probability = cross_val_predict(LogisticRegression(), inputs, y, method="predict_proba", **folds)
        truth, output = Truth(y, 2, 1), Output(probability.argmax(axis=1), probability)
    counted = Units.in_time(units) if in_time else Units(units, "groups" if patients else "rows")
    made = Predictions(metric, truth, output, np.arange(ROWS), counted)
    columns = {f"x{at}": column for at, column in enumerate(X.T)} | {
        "region": pd.Categorical(region.astype(str))
    }
    columns |= {"time": np.datetime64("2023-01-01T00") + 3 * units} if in_time else {}
    table, _ = scoring.score(made, columns, False, seed)
    return set(table.loc[table["worse"], ["column", "value"]].itertuples(index=False, name=None))


def share(world, runs):
    """Of runs that find the weak slice or, if there is none, that mark any."""
    found = (marked(seed, **WORLDS[world]) for seed in range(runs))
    return np.mean([("region", "0") in one if WORLDS[world].get("weak") else bool(one) for one in found])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1_000)
    runs = parser.parse_args().runs
    for world, settings in WORLDS.items():
        print(
            f"{world}: {'found' if settings.get('weak') else 'any marked'} in {share(world, runs):.1%}",
            flush=True,
        )
