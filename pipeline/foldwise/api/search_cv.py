"""`foldwise.SearchCV`."""

import json
import math
import numbers
import os
import warnings
from collections.abc import Collection, Iterator, Sized
from pathlib import Path
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV, ParameterGrid, ParameterSampler, check_cv
from sklearn.utils import column_or_1d, get_tags, indexable
from sklearn.utils._param_validation import Interval
from sklearn.utils.multiclass import type_of_target

from foldwise.api import scoring as scorer_tools
from foldwise.api.calling import results_of
from foldwise.api.functions import name_of
from foldwise.api.inputs import Inputs, param_value
from foldwise.api.job import Job
from foldwise.api.keys import of_keywords
from foldwise.config import limits
from foldwise.data.frames import GROUP, TARGET
from foldwise.data.raw import count_rows
from foldwise.data.splits import counting
from foldwise.errors import InputError, RunError
from foldwise.search import boosting
from foldwise.search.building import THREAD_COUNTS
from foldwise.search.scorers import ScorerSet
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.workflow.environment import available_cores

_DEFAULT_DRAWS = 10


class SearchCV(GridSearchCV):
    """`GridSearchCV`, run by foldwise: it resumes, reuses earlier fits, shares work and logs to MLflow.

    It takes GridSearchCV's arguments and sets its attributes. `result_` is the `Result`, with the verdict.
    `pre_dispatch` and `verbose` have no effect. An unset `random_state` in the estimator is seeded.

    Args:
        param_grid: As for GridSearchCV. A parameter may also have a SciPy distribution.
        n_iter: Draws this many candidates, as RandomizedSearchCV does. With a distribution, 10 by default.
        time: A budget in seconds, or such as "5m". Candidates are then proposed by TPE and raced, and
            `cv_results_` holds those that were scored on every split.
        steps: A budget in steps, which gives the same result on any machine load.
        random_state: Seeds the draws, the budgeted search and the estimator.
        out: The folder of results, cache and MLflow store.
        name: The name of the result's folder and MLflow experiment. The default is the estimator's class.

    Raises:
        InputError: From `fit`, for what it does not support: no y, several outputs, a precomputed kernel or
            metadata routing.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = GridSearchCV._parameter_constraints | {
        "n_iter": [Interval(numbers.Integral, 1, None, closed="left"), None],
        "time": [Interval(numbers.Real, 0, None, closed="neither"), str, None],
        "steps": [Interval(numbers.Integral, 1, None, closed="left"), None],
        "random_state": [Interval(numbers.Integral, 0, None, closed="left"), None],
        "out": [str, os.PathLike],
        "name": [str, None],
    }

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: Any = np.nan,
        return_train_score: bool = False,
        n_iter: int | None = None,
        time: float | str | None = None,
        steps: int | None = None,
        random_state: int | None = None,
        out: str | os.PathLike[str] = "results",
        name: str | None = None,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.n_iter, self.time, self.steps = n_iter, time, steps
        self.random_state, self.out, self.name = random_state, out, name

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Runs the search. `groups` goes to the splitter, and other keywords to the estimator's `fit`."""
        self._validate_params()
        scorers, refit_metric = self._get_scorers()
        X, y, groups = indexable(X, _checked_target(self.estimator, y), params.pop("groups", None))
        if (shape := getattr(X, "shape", ()))[1:] == (0,):
            raise InputError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
        params = {name: value for name, value in params.items() if value is not None}
        given = counting.at_most(self.cv) if isinstance(self.cv, Iterator) else self.cv
        counting.check(splitter := check_cv(given, y, classifier=is_classifier(self.estimator)), X, y, groups)
        splits = list(counting.at_most(splitter.split(X, y, groups)))
        grids = [self.param_grid] if isinstance(self.param_grid, dict) else self.param_grid
        for name, values in (item for grid in grids for item in grid.items() if isinstance(item[1], Sized)):
            limits.check(
                f"values of {name}", len(values), limits.CANDIDATES, "Give fewer, or a SciPy distribution."
            )
        listed = None if self.time or self.steps else self._listed(grids)
        if listed is not None:
            grids = [{name: [value] for name, value in one.items()} for one in listed]
        replaced = (value for grid in grids for values in grid.values() for value in _objects_in(values))
        estimators = [self.estimator, *(one for one in replaced if hasattr(one, "predict"))]
        scorer_set = scorer_tools.scorer_set(
            scorers, estimators, "sample_weight" in params, self.return_train_score
        )
        inputs = Inputs(Out(Path(self.out).expanduser().resolve()))
        job = self._job(
            inputs, {"X": X, "y": y, "groups": groups}, params, splits, grids, scorer_set
        ).checked()
        try:
            (self.result_,) = results_of(job)
        except RunError as error:
            if not str(error).startswith("Every candidate failed"):
                raise
            self._raise_if_asked(listed[0] if listed else {}, X, y, splits, params)
            raise InputError(str(error)) from None

        found = {_key(one["params"]): one for one in files.read_json(self.result_.path / "scorers.json")}
        if listed is None:
            listed = [_original(one["params"], grids) for one in found.values()]
        records = [found[_key({name: param_value(value) for name, value in one.items()})] for one in listed]
        for candidate, record in zip(listed, records, strict=True):
            if _failures(record):
                self._raise_if_asked(candidate, X, y, splits, params)
        self.n_splits_, self.scorer_ = len(splits), getattr(scorers, "_scorers", scorers)
        self.cv_results_ = self._results(listed, records, scorer_set)
        if self.multimetric_ and callable(self.scoring):
            self._check_refit_for_multimetric({key.removeprefix("mean_test_") for key in self.cv_results_})
            refit_metric = self.refit
        if self.refit or not self.multimetric_:
            self.best_index_ = self._select_best_index(self.refit, refit_metric, self.cv_results_)
            self.best_params_ = listed[self.best_index_]
            if not callable(self.refit):
                self.best_score_ = self.cv_results_[f"mean_test_{refit_metric}"][self.best_index_]
        if self.refit:
            won = records[self.best_index_]["candidate"] == self.result_.summary["winner"]["candidate"]
            # A class from a notebook must stay the caller's own, which a pickled copy would not be.
            self._set_best_estimator(won and not inputs.has_inline_code, X, y, params)
        return self

    def _listed(self, grids: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if self.n_iter or any(hasattr(values, "rvs") for grid in grids for values in grid.values()):
            count = self.n_iter or _DEFAULT_DRAWS
            drawn: Any = ParameterSampler(grids, count, random_state=self.random_state or 0)
        else:
            drawn = ParameterGrid(grids)
            count = sum(math.prod(map(len, grid.values())) for grid in grids)  # len(drawn) could overflow
        limits.check("candidates", count, limits.CANDIDATES, "Narrow the grid, or set n_iter or time.")
        try:
            if listed := [one for one in drawn]:  # noqa: C416 (list() would ask for its length)
                return listed
        except OverflowError:
            raise InputError(
                "param_grid has too many points to draw from. Use SciPy distributions."
            ) from None
        raise InputError("param_grid gives no candidate.")

    def _job(
        self,
        inputs: Inputs,
        data: dict[str, Any],
        params: dict[str, Any],
        splits: list[Any],
        grids: list[dict[str, Any]],
        scorers: ScorerSet,
    ) -> Job:
        n_rows, classifies = count_rows(data["X"]), is_classifier(self.estimator)
        classes = np.unique(np.asarray(data["y"])).tolist() if classifies else []
        by_row = {name: indexable(value)[0] for name, value in params.items() if _has_rows(value, n_rows)}
        constant = {name: value for name, value in params.items() if name not in by_row} if params else None
        at_fit = scorer_tools.needs_estimator(scorers, len(classes))
        primary = self.refit if isinstance(self.refit, str) else next(iter(scorers.by_name))
        primary = "score" if self.scoring is None or isinstance(self.scoring, str) else primary
        keys = {
            "name": self.name or name_of(self.estimator),
            "seed": self.random_state or 0,
            "data.target": TARGET,
            "data.group": None if data["groups"] is None else GROUP,
            "data.task": "classification" if classifies else "regression",
            "data.trust": "all",
            "data.copies": "independent",
            "holdout": "none",
            "explain": False,
            "slices": [],
            "cv.kind": "splitter",
            "search.time": self.time,
            "search.steps": self.steps,
        }
        family = inputs.family(
            name_of(self.estimator), self.estimator, grids, constant, scorers if at_fit else None
        )
        jobs = self.n_jobs or 1
        return Job(
            keys=of_keywords(
                inputs.data_keys(data | {"row_params": by_row})
                | {key: value for key, value in keys.items() if value is not None}
                | scorer_tools.metric_keys(scorers, primary, classes)
            ),
            out=str(Path(self.out).expanduser().resolve()),
            cores=jobs if jobs > 0 else max(1, available_cores() + 1 + jobs),
            families=(family,),
            splitter=inputs.splitter(splits, n_rows),
            scorers=inputs.scorers(
                scorers, primary=primary, on_cells="estimator" if at_fit else "predictions"
            ),
            loaded_code=inputs.loaded_code(),
            command="foldwise.SearchCV.fit()",
        )

    def _raise_if_asked(
        self, candidate: dict[str, Any], X: Any, y: Any, splits: list[Any], params: Any
    ) -> None:
        """Repeats a failure here, so that the caller gets the exception itself and its traceback."""
        if self.error_score == "raise":
            grid = {name: [value] for name, value in candidate.items()}
            settings = {"scoring": self.scoring, "cv": splits, "refit": False, "error_score": "raise"}
            GridSearchCV(self.estimator, grid, **settings).fit(X, y, **params)

    def _results(
        self, listed: list[dict[str, Any]], records: list[Any], scorers: ScorerSet
    ) -> dict[str, Any]:
        every = [scores or {} for record in records for scores in record["scores"]]
        numeric = (name for scores in every for name, score in scores.items() if not isinstance(score, str))
        returned = [name for name in dict.fromkeys(numeric) if not name.startswith("train ")]
        names = returned if callable(self.scoring) else list(scorers.by_name)
        self.multimetric_ = names != ["score"] or isinstance(self.scorer_, dict)
        if failures := [reason for record in records for reason in _failures(record)]:
            if self.error_score == "raise":
                raise RunError(failures[0])
            message = (
                f"{len(failures)} of {len(every)} fits or scores failed, and count as {self.error_score}."
            )
            warnings.warn(f"{message} The first: {failures[0]}", FitFailedWarning, stacklevel=3)

        def on(scores: dict[str, Any], prefix: str) -> dict[str, float]:
            given = {name: scores.get(prefix + name, "") for name in names}
            return {name: self.error_score if isinstance(s, str) else s for name, s in given.items()}

        seconds = [seconds for record in records for seconds in record["seconds"]]
        fits = [
            {
                "test_scores": on(scores, ""),
                "train_scores": on(scores, "train "),
                "fit_time": took,
                "score_time": 0.0,
            }
            for scores, took in zip(every, seconds, strict=True)
        ]
        return self._format_results(listed, self.n_splits_, fits)

    def _set_best_estimator(self, from_result: bool, X: Any, y: Any, params: dict[str, Any]) -> None:
        wanted = clone(self.estimator).set_params(
            **clone(boosting.renamed(self.estimator, self.best_params_), safe=False)
        )
        if from_result:
            model = self.result_.model
            threads = {k: v for k, v in wanted.get_params().items() if k.rpartition("__")[2] in THREAD_COUNTS}
            self.best_estimator_, self.refit_time_ = model.estimator, model.fit_seconds
            if changed := {
                k: v for k, v in threads.items() if v not in (None, 1) and "thread_count" not in k
            }:
                self.best_estimator_.set_params(**changed)  # a fitted CatBoost model refuses this
        else:
            started = perf_counter()
            unset = [k for k, v in wanted.get_params().items() if k.endswith("random_state") and v is None]
            self.best_estimator_ = wanted.set_params(**dict.fromkeys(unset, self.random_state or 0))
            self.best_estimator_.fit(X, y, **params)
            self.refit_time_ = perf_counter() - started
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_


def _checked_target(estimator: Any, y: Any) -> Any:
    if get_config()["enable_metadata_routing"]:
        raise InputError("SearchCV does not support metadata routing. Pass fit parameters as step__name.")
    if get_tags(estimator).input_tags.pairwise:
        raise InputError("SearchCV does not support a precomputed kernel or distance matrix.")
    if y is None:
        raise InputError("SearchCV requires y to be passed, but the target y is None.")
    values = np.asarray(y)
    if values.ndim == 0 or values.size != len(values):
        raise InputError(f"SearchCV takes one target for each row, and y has shape {values.shape}.")
    if pd.isna(values).any() or (values.dtype.kind == "f" and np.isinf(values).any()):
        raise InputError("Input y contains NaN or infinity.")
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported.")
    if is_classifier(estimator) and (kind := type_of_target(y, "y")) not in ("binary", "multiclass"):
        raise InputError(f"Unknown label type: {kind}. A classifier takes one class for each row.")
    if is_classifier(estimator) and len(pd.unique(values.ravel())) == 1:
        raise InputError("y holds only one class: there is nothing to learn.")
    return y if values.ndim == 1 else column_or_1d(y, warn=True)


def _has_rows(value: Any, n_rows: int) -> bool:
    """GridSearchCV's rule for the fit parameters that are split along with X."""
    if isinstance(value, str | dict) or not (hasattr(value, "__len__") or hasattr(value, "__array__")):
        return False
    return not np.isscalar(value) and count_rows(value) == n_rows


def _objects_in(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Collection) else []


def _key(params: dict[str, Any]) -> str:
    return json.dumps(params, sort_keys=True)


def _original(shown: dict[str, Any], grids: list[dict[str, Any]]) -> dict[str, Any]:
    """A candidate's params, with the grid's own objects in place of the text that stands for them."""
    known = {
        (n, repr(param_value(v))): v
        for grid in grids
        for n, values in grid.items()
        for v in _objects_in(values)
    }
    return {name: known.get((name, repr(value)), value) for name, value in shown.items()}


def _failures(record: dict[str, Any]) -> list[str]:
    scores = (score for found in record["scores"] for score in (found or {}).values())
    return [reason for reason in (*record["error"], *scores) if isinstance(reason, str)]
