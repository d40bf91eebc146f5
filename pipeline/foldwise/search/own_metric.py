"""A metric from outside the table: the user's own function, or one of scikit-learn's scorers."""

import inspect
import math
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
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
_ROWS_TO_TRY = 2_000
_NO_LEAD = 1e-12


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
    return files.read_pickle(request.scorers.file)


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
    # Only the user's own function is told which class its probabilities are of. The others go by the labels.
    follows = (
        settings.data.positive is not None
        and not hasattr(given, "_score_func")
        and not _is_scikit_learns(given)
    )
    if not hasattr(given, "_score_func"):  # not yet made by make_scorer
        known = (one for name in get_scorer_names() if (one := get_scorer(name))._score_func is given)
        usual = next((one._response_method for one in known), "predict")
        given = make_scorer(
            given, response_method="predict_proba" if settings.scoring.response == "probability" else usual
        )
    if settings.data.positive is not None and not follows and not on_cells:
        given = _for_label(given, settings.data.positive, classes)
    shown, sign = (
        f"{name} (own)" if name in METRICS or name.startswith("neg_") else name,
        -1 if settings.scoring.higher_is_better is False else 1,
    )
    return _around(given, shown, task, sign, classes=classes, follows_positive=follows, on_cells=on_cells)


def _is_scikit_learns(function: Any) -> bool:
    return getattr(function, "__module__", "").startswith("sklearn.")


def _for_label(scorer: Any, positive: str, classes: tuple[Any, ...]) -> Any:
    """The scorer with data.positive as its `pos_label`, if it takes one."""
    label = next((one for one in classes if str(one).lower().removesuffix(".0") == positive.lower()), None)
    if label is None or "pos_label" not in inspect.signature(scorer._score_func).parameters:
        return scorer
    if (own := scorer._kwargs.get("pos_label", label)) != label:
        raise InputError(
            f"The scorer has pos_label={own!r}, and data.positive is '{positive}': give one of them."
        )
    return make_scorer(
        scorer._score_func,
        response_method=scorer._response_method,
        greater_is_better=scorer._sign > 0,
        **scorer._kwargs | {"pos_label": label},
    )


def directed(request: Request, metric: Metric, truth: Truth) -> Request:
    """With scoring.higher_is_better settled for the user's own metric, so that no loss is maximised.

    The metric is called on made-up predictions, so a faulty one also fails here, before any fit.
    """
    if not isinstance(metric, OwnMetric) or metric.from_cells:
        return request
    rows = np.arange(len(truth.y))[:: math.ceil(len(truth.y) / _ROWS_TO_TRY)]
    truth = truth.take(np.union1d(rows, np.unique(truth.y, return_index=True)[1]) if truth.n_labels else rows)

    def score(guess: np.ndarray) -> float:
        probability = 0.9 * np.eye(truth.n_labels)[guess] + 0.1 / truth.n_labels if truth.n_labels else None
        return metric.score(truth, Output(guess, probability))

    try:
        leads = [score(truth.y) - score(np.random.default_rng(0).permutation(truth.y))]
    except ValueError as error:
        raise InputError(f"The metric does not work on this target: {error}") from None
    for constant in np.quantile(truth.y, [0, 1], method="lower"):
        with suppress(ValueError):  # a correlation, say, is undefined for a constant
            leads.append(score(truth.y) - score(np.full(len(truth.y), constant)))
    signs = {bool(lead > 0) for lead in leads if abs(lead) > _NO_LEAD}
    said, found = request.settings.scoring.higher_is_better, signs.pop() if len(signs) == 1 else None
    if metric.classes is None or (said is not None and (found in (None, said) or not request.asks)):
        return request
    if found is None:
        raise InputError(
            f"Is a higher {metric.name} better? Perfect predictions do not show it. "
            "Set scoring.higher_is_better=true or scoring.higher_is_better=false."
        )
    if said is not None:
        raise InputError(
            f"scoring.higher_is_better={str(said).lower()} would choose the worst model: "
            f"{metric.name} is {'higher' if found else 'lower'} for perfect predictions than for poor ones."
        )
    scoring = request.settings.scoring.model_copy(update={"higher_is_better": found})
    return request.model_copy(update={"settings": request.settings.model_copy(update={"scoring": scoring})})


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
