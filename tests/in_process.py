"""The Snakefile run in this process, with the stages called directly: quick, and open to a planted fault."""

import shutil
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch
from uuid import uuid4

from foldwise.api.requests import requests_of
from foldwise.api.result import Result
from foldwise.config.compose.expansion import expand
from foldwise.config.plan import Plan
from foldwise.errors import RunError
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.workflow import launch, workers
from foldwise.workflow.session import Session


class InlineWorker:
    alive = True

    def __init__(self, code_folder):
        pass

    def run(self, call, on_event=None):
        extra = {"notify": on_event} if call.notifies else {}
        return resolve_name(call.function)(*call.arguments, **call.keywords, **extra)

    def end(self):
        pass


@contextmanager
def planned(out, *overrides, kind="experiment", conf=None):
    """The open session of the one experiment that the overrides ask for, and its plan."""
    requests = expand(kind, [str(word) for word in overrides], conf and str(conf))
    with patch.object(workers, "Worker", InlineWorker), patch.object(workers.Workers, "warm_up"):
        session = Session(Out(Path(out)), requests, "test", track=False)
        with session.opened(print):
            (entry,) = session.chain.campaign.entries
            yield session, Plan.read(session.out.plan(entry.key))


def plan(out, *overrides, **options):
    with planned(out, *overrides, **options) as (_, made):
        return made


def compute(out, *overrides, **options):
    """A summary like that of --json. The chain stops before the report, and `path` holds what it has made."""
    with planned(out, *overrides, **options) as (session, made):
        launch.snakemake(session, cores=1, extra=["--omit-from", "report"])
        if error := session.chain.error_of(made.entry.key):
            raise RunError(error)
        work, kept = session.out.work / made.entry.key, Path(out) / uuid4().hex
        kept.mkdir()
        for file in (*work.glob("result/*"), *work.glob("model.pkl")):
            if file.stat().st_size:
                shutil.copy(file, kept)
        counts = [files.read_json(path) for path in work.glob("counts/*")]
        if made.search:
            made = Plan.read(work / "searched.json")
            counts.append(made.search.cell_counts)
    cells = {name: sum(count[name] for count in counts) for name in ("computed", "reused")}
    return files.read_json(kept / "summary.json") | {"path": kept, "cells": cells, "plan": made}


def model_of(summary):
    return files.read_pickle(summary["path"] / "model.pkl")


def codes(summary):
    return {warning["code"] for warning in summary["warnings"]}


def write_conf(folder, **texts):
    """A user's conf/ in `folder`; `model__mine` names model/mine.yaml."""
    for name, text in texts.items():
        path = Path(folder) / "conf" / f"{name.replace('__', '/')}.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(("# @package _global_\n" if name.startswith("experiment__") else "") + text)
    return Path(folder) / "conf"


def results_of(job):
    """What `foldwise.api.calling.results_of` gives, without its process, its report page or tracking."""
    return _finished(job.out, requests_of(job))


def published(out, *overrides, conf=None):
    """The whole result of one experiment, but for its report page and tracking."""
    return _finished(out, expand("experiment", [*map(str, overrides), "explain=false"], conf and str(conf)))[
        0
    ]


def _finished(out, requests):
    session = Session(Out(Path(out)), requests, "test", track=False)
    with (
        patch.object(workers, "Worker", InlineWorker),
        patch.object(workers.Workers, "warm_up"),
        patch("foldwise.report.html.pages.write_result", lambda result, page, *_: page.touch()),
        session.opened(print),
    ):
        launch.snakemake(session, cores=1)
        outcomes = session.outcomes()
    if errors := [outcome.error for outcome in outcomes if outcome.error]:
        raise RunError(errors[0])
    return [Result(outcome.result.folder, outcome.cells) for outcome in outcomes]
