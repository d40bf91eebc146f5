"""Checks that an experiment's splits, metric and selection rule are compatible."""

import numpy as np

from foldwise.config import limits
from foldwise.config.plan import Candidate
from foldwise.config.settings import Settings, Study
from foldwise.data.dataset import Dataset
from foldwise.data.splits import folds
from foldwise.data.splits.population import Population
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.errors import InputError
from foldwise.search import ordering
from foldwise.search.metrics import Metric


def split_plan_for(
    settings: Settings, development: Dataset, candidates: list[Candidate], metric: Metric
) -> SplitPlan:
    if settings.study != Study():
        raise InputError("The study.* settings are for `foldwise study`, not `foldwise run`.")
    population = Population.of(development)
    n_folds = folds.count(population, settings.cv)
    cells = n_folds * (1 + (settings.nested.folds or 0)) * (len(candidates) + 1)
    limits.check("cells", cells, limits.CELLS, "Use fewer candidates, folds or repeats.")
    _check_selection(settings, candidates, metric, n_folds)
    if metric.area and settings.cv.kind == "loo":
        raise InputError(
            f"{_title(metric)} has no sound leave-one-out form: pooled, a constant ranks rows backwards. "
            "Use repeated k-fold, as in cv=kfold cv.repeats=10."
        )
    split_plan = SplitPlan(population, settings)
    for fold in split_plan.main.folds if metric.area else ():
        if len(present := np.unique(development.y[split_plan.validation(fold)])) < 2:
            raise InputError(
                f"{_title(metric)} needs two classes in every fold, "
                f"and fold {fold} has only '{development.labels[present[0]]}'. "
                "Use fewer folds, or another metric."
            )
    if (
        metric.name == "r2"
        and settings.cv.kind != "loo"
        and min(len(split_plan.validation(f)) for f in split_plan.main.folds) < 2
    ):
        raise InputError(
            "R² needs two rows in every fold. Use fewer folds, or cv=loo, which pools the predictions."
        )
    return split_plan


def check_holdout(held: Dataset, metric: Metric) -> None:
    if metric.area and len(held) and len(np.unique(held.y)) < 2:
        raise InputError(
            f"{_title(metric)} needs two classes in the holdout. Make it larger, or use another metric."
        )


def _title(metric: Metric) -> str:
    return "Average precision" if metric.name == "average_precision" else "ROC AUC"


def _check_selection(settings: Settings, candidates: list[Candidate], metric: Metric, n_folds: int) -> None:
    rule = settings.selection
    pooled = settings.cv.kind == "loo" and (settings.data.weight or not metric.is_row_mean)
    if rule == "one_se" and (n_folds < 2 or pooled):
        raise InputError("selection=one_se needs a score on each of two or more folds: use cv=kfold.")
    if rule in ("smoothed", "size_aware"):
        ordered = {
            family: ordering.ordered_settings(candidates, family)
            for family in sorted({c.family for c in candidates})
        }
        for family, names in ordered.items():
            if len(names) > 1:
                raise InputError(
                    f"selection={rule} follows one ordered setting, "
                    f"and {family} sweeps {' and '.join(names)}. "
                    "Give all but one a single value."
                )
        if not any(ordered.values()):
            raise InputError(
                f"selection={rule} needs a numeric setting with several values, "
                "as in 'model.n_neighbors=range(1,31)'."
            )
