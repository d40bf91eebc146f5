"""Splits the development rows."""

from foldwise.selection.design import Design
from foldwise.splits.population import Population
from foldwise.store import files
from foldwise.store.layout import Workspace


def run(workspace: Workspace) -> None:
    development = files.read_object(workspace / "development.pkl")
    files.write_object(workspace / "folds.pkl", Design(Population.of(development), workspace.plan.settings))
