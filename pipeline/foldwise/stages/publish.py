"""Adds the model in MLflow's format, and moves the finished result into place in one step."""

import shutil
import tempfile
from pathlib import Path

from foldwise.config.plan import Plan
from foldwise.report.mlflow import packaging
from foldwise.search import bundling
from foldwise.store import files, fingerprints
from foldwise.store.layout import Out
from foldwise.store.results import Result
from foldwise.store.summary import ExperimentSummary


def run(plan: Plan, out: Out, draft: list[Path]) -> None:
    target, made = out.root / plan.entry.folder, {path.name: path for path in draft}
    folder = made["summary.json"].parent
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        whole = Path(scratch) / target.name
        for file in folder.rglob("[!.]*"):
            if file.is_file() and file.stat().st_size:
                (whole / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, whole / file.relative_to(folder))
        if model := made.get("model.pkl"):
            code, more = _code_of_winner(plan, Result(folder).experiment), bundling.files_of(plan.request)
            packaging.save(files.read_pickle(model), whole / "model", code, more, plan.provenance)
        target.parent.mkdir(exist_ok=True)
        try:
            whole.rename(target)
        except OSError:
            if not target.is_dir():  # if it is, another command has just published the same result
                raise


def _code_of_winner(plan: Plan, summary: ExperimentSummary) -> fingerprints.UserCode:
    fitted = summary.ensemble.members if summary.ensemble and summary.ensemble_won else [summary.winner]
    families = [
        family for family in plan.request.families if any(family.name == one.family for one in fitted)
    ]
    modules = sorted({module for family in families for module in family.modules})
    return fingerprints.user_code(tuple(modules), plan.request.code_folder)
