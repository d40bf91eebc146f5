"""Adds the model in MLflow's format, and moves the finished result into place in one step."""

import pickle
import shutil

from foldwise.report.mlflow import packaging
from foldwise.store import fingerprints
from foldwise.store.layout import Workspace
from foldwise.store.results import Result


def run(workspace: Workspace) -> None:
    plan, draft = workspace.plan, workspace.draft
    target = workspace.out.root / plan.entry.folder
    # A worker that was killed may have come part of the way, or all of it.
    if target.exists():
        return
    shutil.rmtree(draft / "model", ignore_errors=True)
    if plan.study is None:
        chosen = Result(draft).summary["winner"]["candidate"]
        winner = next(candidate for candidate in plan.candidates if candidate.id == chosen)
        code = fingerprints.user_code(winner.estimator, plan.request.code_folder)
        packaging.save(
            pickle.loads((workspace / "model.pkl").read_bytes()), draft / "model", code, plan.provenance
        )
    target.parent.mkdir(exist_ok=True)
    draft.rename(target)
