"""A metric that is the user's own function or scorer."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import make_scorer

from foldwise.config.plan import Plan
from foldwise.config.request import Request
from foldwise.errors import InputError
from foldwise.estimators.outputs import Output
from foldwise.search.metrics import METRICS, Metric, Truth
from foldwise.search.scorers import Replay, ScorerSet, Scores
from foldwise.store import files, fingerprints
from foldwise.store.keys import digest


@dataclass(frozen=True)
class OwnMetric(Metric):
    request: Request = field(kw_only=True, compare=False)
    classes: tuple[Any, ...] = field(kw_only=True)

    @property
    def perfect(self) -> float:
        return math.nan

    @property
    def is_slow(self) -> bool:
        return True

    @property
    def from_cells(self) -> bool:
        return bool(self.request.scorers and self.request.scorers.on_cells)

    def clipped(self, scores: Any) -> Any:
        return scores

    def of_cell(self, truth: Truth, output: Output, scores: Scores | None) -> float:
        if not self.from_cells:
            return self.score(truth, output)
        assert self.request.scorers
        found = (scores or {}).get(
            self.request.scorers.primary, next(iter((scores or {}).values()), "no score")
        )
        if isinstance(found, str):
            raise ValueError(found)
        return found

    def score(self, truth: Truth, output: Output) -> float:
        classes = np.array(
            self.classes, dtype=object if self.classes[:1] and isinstance(self.classes[0], str) else None
        )
        known = next((part for part in (output.probability, output.decision) if part is not None), None)
        replay = Replay(output, classes, np.arange(len(classes) if known is None else known.shape[1]))
        try:
            return float(
                self._scorer(
                    replay, np.zeros((len(truth.y), 1)), classes[truth.y] if len(classes) else truth.y
                )
            )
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

    @cached_property
    def _scorer(self) -> Any:
        (given,) = scorers_of(self.request).by_name.values()
        if hasattr(given, "_score_func"):  # made by make_scorer
            return given
        wants_probability = self.request.settings.scoring.response == "probability"
        return make_scorer(given, response_method="predict_proba" if wants_probability else "predict")


def scorers_of(request: Request) -> ScorerSet:
    assert request.scorers
    return files.read_pickle(Path(request.scorers.path))


def fingerprint(request: Request) -> str | None:
    """Identifies the user's metric or scorers, if there are any."""
    if not (scorers := request.scorers):
        return None
    return digest(
        scorers.digest, scorers.primary, fingerprints.user_code(scorers.modules, request.code_folder).digest
    )


def own_metric(request: Request, task: str, classes: tuple[Any, ...]) -> OwnMetric | None:
    """None if the request's metric is a built-in one, as SearchCV's is wherever one equals its scorer."""
    settings = request.settings
    if not request.scorers or settings.metric:
        return None
    if task == "multilabel":
        raise InputError("A metric of your own does not work with a multi-label task.")
    name = request.scorers.primary
    sign = 1 if settings.scoring.higher_is_better else -1
    return OwnMetric(
        f"{name} (own)" if name in METRICS else name, task, sign, None, request=request, classes=classes
    )


def metric_of(plan: Plan) -> Metric:
    return own_metric(plan.request, plan.task, plan.classes) or METRICS[plan.metric]
