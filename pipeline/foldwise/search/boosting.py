"""The names that the boosting libraries take for their parameters, most of which have several."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

LIBRARIES = ("lightgbm", "xgboost", "catboost")
# XGBoost declares these in its C++ source, and has no call that lists them.
_XGBOOST = {
    "eta": "learning_rate",
    "min_split_loss": "gamma",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "nthread": "n_jobs",
    "seed": "random_state",
    "num_boost_round": "n_estimators",
}
_XGBOOST_MODES: tuple[dict[str, Any], ...] = (
    {},
    {"booster": "dart"},
    {"booster": "gblinear"},
    {"objective": "reg:tweedie"},
    {"objective": "reg:pseudohubererror"},
    {"objective": "reg:quantileerror", "quantile_alpha": 0.5},
)


def library_of(estimator: Any) -> str:
    """For an import path or an object; empty if it is none of the three."""
    paths = (
        [estimator] if isinstance(estimator, str) else [kind.__module__ for kind in type(estimator).__mro__]
    )
    return next((top for path in paths if (top := path.partition(".")[0]) in LIBRARIES), "")


def main_name(library: str, name: str) -> str:
    """The same for all of a parameter's names."""
    if library == "lightgbm":
        return _lightgbm_names().get(name, name)
    if library == "catboost":
        from catboost.core import _process_synonyms  # the only place where it keeps them

        with suppress(Exception):  # it also converts a few values, and may not like this one
            _process_synonyms(params := {name: 1})
            return next(iter(params))
    return _XGBOOST.get(name, name) if library == "xgboost" else name


def effective_name(library: str, name: str, in_use: Collection[str], declared: Collection[str]) -> str:
    """The name under which it is not overruled by one `in_use`, or by a `declared` one's default."""
    main = main_name(library, name)
    same = [
        other for other in (*in_use, *(() if name == main else declared)) if main_name(library, other) == main
    ]
    return name if name in in_use or not same else same[0]


def renamed(estimator: Any, params: dict[str, Any]) -> dict[str, Any]:
    """For `estimator.set_params`, which may reach into a Pipeline."""
    steps, found = estimator.get_params() | params, {}
    for key, value in params.items():
        step, joint, name = key.rpartition("__")
        if library := library_of(owner := steps.get(step) if step else estimator):
            declared = owner.get_params()  # CatBoost's holds only what was set
            name = effective_name(library, name, declared if library == "catboost" else (), declared)
        found[f"{step}{joint}{name}"] = value
    return found


def knows(library: str, name: str) -> bool:
    """LightGBM and XGBoost take any keyword, and ignore one that is misspelt."""
    if library == "lightgbm":
        return name in _lightgbm_names()
    if library == "catboost":
        from inspect import signature

        from catboost import CatBoostClassifier, CatBoostRegressor

        return any(name in signature(kind).parameters for kind in (CatBoostClassifier, CatBoostRegressor))
    return name in _XGBOOST or name in _xgboost_names()


@cache
def _xgboost_names() -> set[str]:
    """A trained model's config lists every parameter of its booster and objective."""
    import xgboost

    rows, names = (
        xgboost.DMatrix(np.eye(2), [0, 1], nthread=1),
        {*xgboost.XGBModel().get_params(), "eval_metric"},
    )
    for mode in _XGBOOST_MODES:
        names.update(re.findall(r'"(\w+)":"', xgboost.train(mode | {"nthread": 1}, rows, 1).save_config()))
    return names


@cache
def _lightgbm_names() -> dict[str, str]:
    from lightgbm.basic import _ConfigAliases  # its C API's table, which Python exposes nowhere else

    return {name: main for main, names in _ConfigAliases._get_all_param_aliases().items() for name in names}
