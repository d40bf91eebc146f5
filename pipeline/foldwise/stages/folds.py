"""Splits the development rows into folds."""

from pathlib import Path

from foldwise.config.plan import Plan
from foldwise.data.splits.population import Population
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.store import files


def run(plan: Plan, development: Path, folds: Path) -> None:
    files.write_object(folds, SplitPlan(Population.of(files.read_object(development)), plan.settings))
