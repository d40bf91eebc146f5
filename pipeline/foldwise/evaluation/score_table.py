"""The score of every candidate on a set of splits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from foldwise.config.plan import Candidate
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.estimators.outputs import Output
from foldwise.evaluation.selection.rules import Gains
from foldwise.search.fitting import Cell
from foldwise.search.metrics import Metric, Truth
from foldwise.search.thresholds import OwnThreshold

# By split, then by the candidate's position in the plan.
Cells = Mapping[int, Sequence[Cell]]


class ScoreTable:
    """Under leave-one-out, a metric that is not a plain mean over rows is taken on the pooled predictions."""

    def __init__(
        self,
        candidates: Sequence[Candidate],
        cells: Cells,
        split_plan: SplitPlan,
        splits: Sequence[int],
        metric: Metric,
        truth: Truth,
        leave_one_out: bool,
        own_threshold: OwnThreshold | None = None,
    ) -> None:
        self.candidates = candidates
        self.metric = metric
        self.pooled = leave_one_out and (not metric.is_row_mean or truth.weights is not None)
        self.cells = [cells[split] for split in splits]
        self.validation = [split_plan.validation(split) for split in splits]
        self.n_train = np.array([split_plan.n_train(split) for split in splits], dtype=int)
        self.n_validation = np.array([len(rows) for rows in self.validation], dtype=int)
        self._truth, self._own_threshold = truth, own_threshold
        # By candidate and fold, the classes that its own threshold gives.
        self._decided: dict[int, list[np.ndarray]] = {}
        count = len(candidates)
        self.errors: list[str | None] = [None] * count
        self.scores = np.full((count, len(splits)), np.nan)
        self.means = np.full(count, np.nan)
        self.truths = [truth.take(rows) for rows in self.validation]
        for candidate in range(count if splits else 0):
            try:
                self._score(candidate)
            except ValueError as error:  # the metric cannot use what this candidate gives
                self.errors[candidate] = str(error)

    @property
    def baseline(self) -> int:
        return next(at for at, candidate in enumerate(self.candidates) if candidate.is_baseline)

    @property
    def contenders(self) -> list[int]:
        """The positions of the candidates that can win: not the baseline, and not failed."""
        return [at for at, c in enumerate(self.candidates) if not c.is_baseline and not self.errors[at]]

    @property
    def failures(self) -> list[tuple[Candidate, str]]:
        pairs = zip(self.candidates, self.errors, strict=True)
        return [(candidate, error) for candidate, error in pairs if error and not candidate.is_baseline]

    @cached_property
    def rows(self) -> np.ndarray:
        """The development row behind each pooled prediction."""
        return np.concatenate(self.validation)

    @cached_property
    def folds(self) -> np.ndarray:
        """The fold of each pooled prediction."""
        return np.repeat(np.arange(len(self.cells), dtype=np.int32), self.n_validation)

    @cached_property
    def pooled_truth(self) -> Truth:
        return self._truth.take(self.rows)

    @property
    def validation_per_train(self) -> float:
        return float(self.n_validation.mean() / self.n_train.mean())

    @property
    def gains(self) -> Gains:
        sign = self.metric.sign
        return Gains(sign * self.scores, sign * self.means, self.n_train, self.n_validation, self.pooled)

    @property
    def has_spread(self) -> bool:
        return not self.pooled and len(self.cells) > 1

    def by_fold(self, candidate: int) -> list[Output]:
        return [output for fold in range(len(self.cells)) if (output := self.output(candidate, fold))]

    def output(self, candidate: int, fold: int) -> Output | None:
        output = self.cells[fold][candidate].output
        output = output and output.take(slice(self.n_validation[fold]))
        if output and candidate in self._decided:
            return replace(output, prediction=self._decided[candidate][fold])
        return output

    def pooled_output(self, candidate: int) -> Output:
        return Output.joined(self.by_fold(candidate))

    def first_by_scorer(self, name: str) -> int:
        """The winner as GridSearchCV finds it: by a scorer's own figures, with no tolerance for ties."""
        scores = [[(cells[at].scores or {}).get(name) for cells in self.cells] for at in self.contenders]
        numbers = np.array([[s if isinstance(s, float) else np.nan for s in row] for row in scores])
        return self.contenders[np.nan_to_num(numbers.mean(axis=1), nan=-np.inf).argmax()]

    def _score(self, candidate: int) -> None:
        if self._own_threshold and len(self.by_fold(candidate)) == len(self.cells):
            decided = self._own_threshold.applied(self.pooled_truth, self.pooled_output(candidate), self.rows)
            self._decided[candidate] = np.split(decided.prediction, self.n_validation.cumsum()[:-1])
        for fold, truth in enumerate(self.truths):
            output = self.output(candidate, fold)
            if output is None:
                self.errors[candidate] = (
                    self.errors[candidate] or f"fold {fold}: {self.cells[fold][candidate].error}"
                )
            elif not self.pooled:
                self.scores[candidate, fold] = self.metric.of_cell(
                    truth, output, self.cells[fold][candidate].scores
                )
        if self.errors[candidate]:
            return
        if self.pooled:
            mean = self.metric.score(self.pooled_truth, self.pooled_output(candidate))
        else:
            mean = self.scores[candidate].mean()
        if not np.isfinite(mean):
            raise ValueError(f"its {self.metric.name} is not a finite number")
        self.means[candidate] = mean
