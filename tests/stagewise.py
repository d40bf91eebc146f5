"""The stages called one after another in this process: quick, and open to a planted fault."""

import shutil
from pathlib import Path
from uuid import uuid4

from foldwise.config.compose.expansion import expand
from foldwise.config.plan import Invocation
from foldwise.search.incidents import Incidents
from foldwise.stages import aggregate, folds, holdout, refit, sample, summarise, train, train_trials, trials
from foldwise.stages.planning.planner import plan_all
from foldwise.store import files
from foldwise.store.layout import Out, Workspace


def plan(out, *overrides, kind="experiment", conf=None):
    """The workspace of the one experiment that the overrides ask for."""
    out = Out(Path(out))
    shutil.rmtree(out.work, ignore_errors=True)
    requests = expand(kind, [str(word) for word in overrides], conf and str(conf))
    (entry,) = plan_all(requests, out, Invocation(token=uuid4().hex, command="test", queued=False))
    return Workspace(out, entry.key)


def compute(out, *overrides, kind="experiment", conf=None):
    """A summary like that of --json, with `path` at the unpublished result."""
    workspace = plan(out, *overrides, kind=kind, conf=conf)
    study = kind == "study"
    for stage in (sample, holdout, trials if study else folds):
        stage.run(workspace)
    for block in range(len(workspace.plan.entry.blocks)):
        (train_trials if study else train).run(workspace, block, Incidents(), lambda event, detail: None)
    if study:
        summarise.run(workspace)
    else:
        aggregate.run(workspace)
        refit.run(workspace, [])
    counts = [files.read_json(path) for path in (workspace / "counts").iterdir()]
    cells = {name: sum(count[name] for count in counts) for name in ("computed", "reused")}
    kept = shutil.copytree(workspace.draft, Path(out) / uuid4().hex)
    if not study:
        shutil.copy(workspace / "model.pkl", kept)
    return files.read_json(workspace / "summary.json") | {"path": kept, "cells": cells}


def codes(summary):
    return {warning["code"] for warning in summary["warnings"]}


def write_conf(folder, **texts):
    """A user's conf/ in `folder`; `model__mine` names model/mine.yaml."""
    for name, text in texts.items():
        path = Path(folder) / "conf" / f"{name.replace('__', '/')}.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(("# @package _global_\n" if name.startswith("experiment__") else "") + text)
    return Path(folder) / "conf"
