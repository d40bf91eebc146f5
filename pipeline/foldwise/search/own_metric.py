"""A metric from outside the table: the user's own function, or one of scikit-learn's scorers."""

import math
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from foldwise.config.plan import Plan
from foldwise.config.request import Request
from foldwise.errors import InputError, unknown
from foldwise.estimators import weighting
from foldwise.estimators.outputs import Output
from foldwise.search import building, metrics
from foldwise.search.metrics import METRICS, Metric, Truth
from foldwise.search.scorers import Replay, ScorerSet, Scores
from foldwise.store import files, fingerprints
from foldwise.store.keys import digest

_UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True)
class OwnMetric(Metric):
    scorer: Any = field(kw_only=True, compare=False)
    # The labels that the scorer sees, by code. None means numbers, with 1 for the positive label.
    classes: tuple[Any, ...] | None = field(kw_only=True)
    # Whether two classes' probability is the positive label's. If not, it is that of the last in order.
    follows_positive: bool = field(kw_only=True)
    # For SearchCV, the name under which each cell holds its score.
    on_cells: str | None = field(kw_only=True, default=None)

    @property
    def perfect(self) -> float:
        return math.nan

    @property
    def is_slow(self) -> bool:
        return True

    @property
    def from_cells(self) -> bool:
        return self.on_cells is not None

    @property
    def takes_weights(self) -> bool:
        return weighting.accepted_by(self.scorer._score_func)

    def of_cell(self, truth: Truth, output: Output, scores: Scores | None) -> float:
        if self.on_cells is None:
            return self.score(truth, output)
        found = (scores or {}).get(self.on_cells, next(iter((scores or {}).values()), "no score"))
        if isinstance(found, str):
            raise ValueError(found)
        return found

    def score(self, truth: Truth, output: Output) -> float:
        known = next((part for part in (output.probability, output.decision) if part is not None), None)
        order = np.arange(truth.n_labels if known is None else known.shape[1])
        swapped = self.follows_positive and truth.positive == 0
        if self.classes is None:
            classes = np.r_[[1, 0] if swapped else [0, 1], 2 : truth.n_labels][: truth.n_labels]
        else:
            is_text = bool(self.classes) and isinstance(self.classes[0], str)
            classes = np.array(self.classes, dtype=object if is_text else None)
        if swapped:
            order[:2] = 1, 0
        y = classes[truth.y] if len(classes) else truth.y
        weights = {} if truth.weights is None else {"sample_weight": truth.weights}
        try:
            with warnings.catch_warnings(action="ignore"):  # a resample often lacks a class
                return float(self.scorer(Replay(output, classes, order), np.zeros((len(y), 1)), y, **weights))
        except Exception as error:
            raise ValueError(f"{self.name} raised {type(error).__name__}: {error}") from None

    def weighted(self, truth: Truth, output: Output, weights: np.ndarray) -> np.ndarray:
        scores = np.full(weights.shape[1], np.nan)
        for draw, counts in enumerate(weights.T.astype(int)):
            rows = np.repeat(np.arange(len(counts)), counts)
            try:
                scores[draw] = self.score(truth.take(rows), output.take(rows))
            except ValueError:
                continue
        return scores


def scorers_of(request: Request) -> ScorerSet:
    assert request.scorers
    return files.read_pickle(Path(request.scorers.path))


def fingerprint(request: Request) -> str | None:
    """Identifies the code of a metric from outside the table, if there is one."""
    settings, scorers = request.settings, request.scorers
    if not scorers and (not settings.metric or metrics.built_in(settings.metric)):
        return None
    modules = (*settings.metric_modules, *(scorers.modules if scorers else ()))
    code = fingerprints.user_code(modules, request.code_folder).digest
    usage = (settings.scoring.model_dump(), settings.data.positive)
    return digest(scorers and (scorers.digest, scorers.primary), code, usage)


def metric_of(plan: Plan) -> Metric:
    return chosen(plan.request, plan.task, plan.classes, plan.metric)


def chosen(request: Request, task: str, classes: tuple[Any, ...], default: str) -> Metric:
    """The request's metric, or else the one named `default`."""
    name = default if request.has_default_metric else request.settings.metric
    if name and (found := metrics.built_in(name)):
        return found
    if name and not request.settings.metric_modules:
        return _of_scikit_learn(name)
    if task == "multilabel":
        raise InputError("A metric of your own does not work with a multi-label task.")
    return _of_user(request, task, classes)


def _of_scikit_learn(name: str) -> OwnMetric:
    if name not in get_scorer_names():
        error = unknown("metric", name, list(dict.fromkeys([*METRICS, *get_scorer_names()])))
        raise InputError(f"{error} A function of your own is given as metric=MODULE.FUNCTION.")
    scorer: Any = get_scorer(name)
    task = "regression" if scorer._score_func.__module__.endswith("_regression") else "classification"
    return _around(scorer, name, task, 1, classes=None, follows_positive=True)


def _of_user(request: Request, task: str, classes: tuple[Any, ...]) -> OwnMetric:
    settings, on_cells = request.settings, None
    if settings.metric:
        name, given = settings.metric, _imported(settings.metric, request.code_folder)
    else:
        assert request.scorers
        name, by_name = request.scorers.primary, scorers_of(request).by_name
        given = by_name.get(name, next(iter(by_name.values())))
        on_cells = name if request.scorers.on_cells else None
    if not hasattr(given, "_score_func"):  # not yet made by make_scorer
        method = "predict_proba" if settings.scoring.response == "probability" else "predict"
        given = make_scorer(given, response_method=method)
    shown, sign = (
        f"{name} (own)" if name in METRICS or name.startswith("neg_") else name,
        1 if settings.scoring.higher_is_better else -1,
    )
    named = settings.data.positive is not None
    return _around(given, shown, task, sign, classes=classes, follows_positive=named, on_cells=on_cells)


def _around(scorer: Any, name: str, task: str, sign: int, **fields: Any) -> OwnMetric:
    uses_scores = "predict" not in np.atleast_1d(scorer._response_method)
    return OwnMetric(
        name, task, sign, None, uses_scores=uses_scores, bounds=_UNBOUNDED, scorer=scorer, **fields
    )


def _imported(path: str, folder: str | None) -> Any:
    building.allow_imports_from(folder)
    try:
        found = resolve_name(path)
    except Exception as error:
        raise InputError(
            f"Cannot import metric={path} ({type(error).__name__}: {error}). "
            f"Its module must be installed, or lie in {folder}."
        ) from None
    if not callable(found):
        raise InputError(f"metric={path} is not a function f(y_true, y_pred).")
    return found
