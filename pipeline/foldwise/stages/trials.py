"""Lists a study's trials. Their rows are drawn where they are trained: all at once they would not fit."""

from foldwise.store import files
from foldwise.store.layout import Workspace


def run(workspace: Workspace) -> None:
    study = workspace.plan.study
    assert study is not None
    files.write_json(workspace / "trials.json", study.trials)
