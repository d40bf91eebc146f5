"""The winner's fits: made here for a single model, or put together from those of an ensemble's members."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from foldwise.config.plan import Plan
from foldwise.data.dataset import Dataset
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.errors import RunError
from foldwise.estimators import enriched
from foldwise.estimators.ensemble import Ensemble
from foldwise.estimators.model import Model
from foldwise.evaluation.choice import Chosen
from foldwise.evaluation.explaining.importance import Unseen
from foldwise.search import refitting, stand_ins
from foldwise.store import files


@dataclass(frozen=True)
class Winner:
    plan: Plan
    choice: Chosen
    # The folder that the `members` rule wrote.
    members: Path | None

    def on(self, rows: Dataset, name: Literal["development", "sample"]) -> Model:
        if not self.choice.blend:
            return refitting.refit(self.plan, self.choice.winner, rows)
        return self._blended(self._of_members(name))

    def on_folds(self, development: Dataset, split_plan: SplitPlan) -> list[Unseen]:
        if self.choice.blend:
            fits = self._of_members("folds", stand_ins.MOST_MEMBERS)
        else:
            fits = [stand_ins.fitted(self.plan, self.choice.winner, development, split_plan)]
        if reason := next((fit for fit in fits if isinstance(fit, str)), None):
            raise RunError(reason)
        splits = stand_ins.splits(self.plan, development, split_plan)
        return [
            Unseen(self._blended(models) if self.choice.blend else models[0], split.validation)
            for split, *models in zip(splits, *fits, strict=True)
        ]

    def _of_members(self, name: str, most: int | None = None) -> list[Any]:
        assert self.choice.blend and self.members
        return [
            files.read_pickle(self.members / f"{one.id}-{name}.pkl")
            for one in self.choice.blend.members[:most]
        ]

    def _blended(self, models: list[Model]) -> Ensemble:
        blend = self.choice.blend
        assert blend
        weights = blend.weights
        if len(models) < len(weights):
            weights = np.divide(weights[: len(models)], sum(weights[: len(models)])).tolist()
        enriched.share_fits(model.preprocessor for model in models)
        reading = max(
            (model.reading for model in models), key=lambda one: ("raw" in one, len(one["columns"]))
        )
        return Ensemble(models, weights, blend.temperature, reading)
