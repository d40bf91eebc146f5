"""Without a holdout, the winner is explained by fitting it again on folds: it has seen every other row."""

from dataclasses import replace

import numpy as np

from foldwise.config.plan import Candidate, Plan
from foldwise.config.settings import CrossValidation
from foldwise.data.dataset import Dataset
from foldwise.data.splits import folds
from foldwise.data.splits.population import Population
from foldwise.data.splits.split import Split
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.errors import RunError
from foldwise.estimators.model import Model
from foldwise.search import refitting

# Of an ensemble, only the members with the most weight are fitted again.
MOST_MEMBERS = 3
MOST_TRAINING_ROWS = 5_000
_ENOUGH_VALIDATION_ROWS, _MOST_FOLDS = 300, 5


def wanted(plan: Plan) -> bool:
    return plan.settings.explain and plan.task != "multilabel" and not plan.rows["holdout"]


def count(n_folds: int, validation_rows: float) -> int:
    return min(n_folds, _MOST_FOLDS, int(np.ceil(_ENOUGH_VALIDATION_ROWS / validation_rows)))


def splits(plan: Plan, development: Dataset, split_plan: SplitPlan) -> list[Split]:
    """The last few folds, since in time order those are the most like the refit."""
    seed, found = plan.settings.seed, [split_plan.split(at) for at in split_plan.main.folds[-_MOST_FOLDS:]]
    if plan.settings.cv.kind == "loo":  # one row cannot be shuffled
        population = replace(Population.of(development), classes=None)
        found = list(folds.make(population, CrossValidation(folds=len(found)), seed))
    generator = np.random.default_rng(seed)
    return [
        Split(np.sort(generator.permutation(split.train)[:MOST_TRAINING_ROWS]), split.validation)
        for split in found[-count(len(found), len(found[-1].validation)) :]
    ]


def fitted(
    plan: Plan, candidate: Candidate, development: Dataset, split_plan: SplitPlan
) -> list[Model] | str:
    """A model for each of `splits`, or why there is none."""
    try:
        return [
            refitting.refit(plan, candidate, development.take(split.train), steps=0)
            for split in splits(plan, development, split_plan)
        ]
    except RunError as error:
        return str(error)
