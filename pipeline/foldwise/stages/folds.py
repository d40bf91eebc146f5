"""Splits the development rows."""

from foldwise.data.splits.population import Population
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.store import files
from foldwise.store.layout import Workspace


def run(workspace: Workspace) -> None:
    development = files.read_object(workspace / "development.pkl")
    files.write_object(
        workspace / "folds.pkl", SplitPlan(Population.of(development), workspace.plan.settings)
    )
