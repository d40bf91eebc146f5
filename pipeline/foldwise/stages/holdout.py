"""Parts the sample into two files. Of the later stages, only `refit` opens the second."""

from dataclasses import replace

from foldwise.data.splits.holdout import set_aside
from foldwise.store import files
from foldwise.store.layout import Workspace


def run(workspace: Workspace) -> None:
    plan = workspace.plan
    dataset = files.read_object(workspace.out.work / plan.dataset)
    dataset = replace(dataset, features=dataset.features.only(plan.features))
    development, holdout = set_aside(dataset, files.read_object(workspace / "sample.pkl"), plan.settings)
    files.write_object(workspace / "development.pkl", development)
    files.write_object(workspace / "holdout.pkl", holdout)
