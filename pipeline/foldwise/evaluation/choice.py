"""Applies the selection rule to an experiment's cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.config.plan import Candidate, Plan
from foldwise.data.dataset import Dataset
from foldwise.data.splits.split_plan import Round, SplitPlan
from foldwise.estimators.outputs import Output
from foldwise.evaluation.score_table import Cells, ScoreTable
from foldwise.evaluation.selection import rules
from foldwise.evaluation.summary import refit_rows
from foldwise.search.metrics import Truth
from foldwise.search.own_metric import metric_of
from foldwise.search.thresholds import OwnThreshold
from foldwise.store.summary import ExperimentSummary


@dataclass(frozen=True)
class Blend:
    # In order of weight.
    members: list[Candidate]
    weights: list[float]
    temperature: float | None


@dataclass(frozen=True, eq=False)
class Validation:
    """The winner's validation predictions, with the development row and the fold of each."""

    output: Output
    rows: np.ndarray
    folds: np.ndarray
    # Whether it learned the log of the target.
    in_logs: bool


@dataclass(frozen=True)
class Chosen:
    """What `aggregate` hands to the later rules."""

    winner: Candidate
    summary: ExperimentSummary
    plot_data: dict[str, Any]
    # Set if the winner is the ensemble.
    blend: Blend | None
    # Set if a decision is to be made.
    validation: Validation | None


@dataclass(frozen=True, eq=False)
class Competition:
    plan: Plan
    development: Dataset
    split_plan: SplitPlan
    candidates: Sequence[Candidate]
    cells: Cells
    # If so, it is the last candidate.
    has_ensemble: bool = False

    @cached_property
    def truth(self) -> Truth:
        return Truth.of(self.development, self.plan.positive)

    @cached_property
    def main(self) -> ScoreTable:
        return self.scores(self.split_plan.main.folds, self.plan.settings.cv.kind == "loo")

    @property
    def ensemble_contends(self) -> bool:
        """A user's metric may refuse a blend, although it takes each of the members."""
        return self.has_ensemble and not self.main.errors[-1]

    def scores(self, splits: Sequence[int], leave_one_out: bool = False) -> ScoreTable:
        metric, threshold = metric_of(self.plan), OwnThreshold.of(self.plan)
        return ScoreTable(
            self.candidates, self.cells, self.split_plan, splits, metric, self.truth, leave_one_out, threshold
        )

    def select(self, one: Round) -> rules.Selected | None:
        """The winner of the main round or of a nested one; None if every candidate failed."""
        settings, nested = self.plan.settings, one.outer is not None
        scored = self.scores(one.folds, settings.cv.kind == "loo") if nested else self.main
        if not scored.contenders:
            return None
        if (scorers := self.plan.request.scorers) and scorers.on_cells:
            winner = scored.first_by_scorer(scorers.primary)
            return rules.Selected(winner, winner, "It has the best validation score.")
        rows = one.refit_rows if nested else refit_rows(self.plan)
        simpler = {family.name: family.simpler for family in self.plan.request.families}
        # The ensemble has cells on the main folds only.
        fitted = replace(self, candidates=self.candidates[:-1]) if self.has_ensemble else self
        drift = fitted.scores(one.drift).gains
        selected = rules.select(settings.selection, self.candidates, scored.gains, drift, rows, simpler)
        if self.ensemble_contends and settings.search.budgeted and settings.selection == "best":
            *singles, ensemble = scored.contenders
            return rules.on_equal_terms(selected, ensemble, singles, scored.gains, settings.search.margin)
        return selected
