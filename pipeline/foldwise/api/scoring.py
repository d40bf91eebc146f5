"""How SearchCV's scorers run in the chain. It and search_cv.py use scikit-learn's private names."""

import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from foldwise.search.metrics import SCORER_NAMES
from foldwise.search.scorers import ScorerSet

# foldwise's own metrics, which also have a corrected score, by the name of the scorer that each equals.
_EQUAL_METRICS = {
    **{name: name for name in ("accuracy", "balanced_accuracy", "f1_macro", "r2")},
    **{name: plain for name, plain in SCORER_NAMES.items() if plain in ("mse", "rmse", "mae")},
}
_FOR_TWO_CLASSES = ("roc_auc", "f1", "precision", "recall")
_USUAL_SCORES = {
    ClassifierMixin.score: "accuracy",
    KNeighborsClassifier.score: "accuracy",
    RegressorMixin.score: "r2",
}


def scorer_set(
    scorers: Any, estimators: Iterable[Any], has_weights: bool, on_training_rows: bool
) -> ScorerSet:
    """`scorers` is what GridSearchCV makes of its `scoring`, and `estimators` are all that will be scored."""
    by_name = dict(getattr(scorers, "_scorers", {"score": scorers}))
    for name, scorer in by_name.items():
        if type(scorer).__name__ == "_PassthroughScorer":
            usual = {_USUAL_SCORES.get(getattr(type(_last_step(one)), "score", None)) for one in estimators}
            if len(usual) == 1 and (only := usual.pop()):
                by_name[name] = get_scorer(only)
    weighted = tuple(name for name, scorer in by_name.items() if has_weights and _takes_weights(scorer))
    return ScorerSet(by_name, weighted, on_training_rows)


def needs_estimator(scorers: ScorerSet, n_classes: int) -> bool:
    """False if a cell's stored predictions are enough for every scorer."""

    def needs(scorer: Any) -> bool:
        methods = np.atleast_1d(getattr(scorer, "_response_method", "unknown")).tolist()
        # Decision scores are stored only for two classes, or in place of probabilities.
        return methods not in (["predict"], ["predict_proba"]) and (
            n_classes > 2 or "predict_proba" not in methods
        )

    return scorers.on_training_rows or any(map(needs, scorers.by_name.values()))


def metric_keys(scorers: ScorerSet, primary: str, classes: list[Any]) -> dict[str, str]:
    """The keys that name the built-in metric equal to the primary scorer. Empty if there is none."""
    scorer = scorers.by_name.get(primary)
    if primary in scorers.weighted or not hasattr(scorer, "_score_func"):
        return {}
    binary = {name: name for name in _FOR_TWO_CLASSES if classes == [0, 1]}
    for name, metric in (_EQUAL_METRICS | binary).items():
        known = get_scorer(name)
        same = scorer._score_func is known._score_func and repr(scorer) == repr(known)  # type: ignore[union-attr]
        if same and bool(classes) != (metric in ("r2", "mse", "rmse", "mae")):
            return {"metric": metric} | ({"data.positive": _label(classes[1])} if name in binary else {})
    return {}


def _label(value: Any) -> str:
    return str(value if isinstance(value, bool) else int(value))


def _last_step(estimator: Any) -> Any:
    return _last_step(estimator.steps[-1][1]) if type(estimator) is Pipeline else estimator


def _takes_weights(scorer: Any) -> bool:
    if hasattr(scorer, "_accept_sample_weight"):
        return scorer._accept_sample_weight()
    return "sample_weight" in inspect.signature(scorer).parameters
