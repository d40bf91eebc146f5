"""The Snakefile run in this process, with the stages called directly: quick, and open to a planted fault."""

import os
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
from foldwise.errors import InputError, RunError
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.workflow import planning, workers
from foldwise.workflow.launch import Launch


class InlineWorker:
    alive = True

    def __init__(self, code_folder, folder):
        pass

    def run(self, call, on_event=None):
        extra = {"notify": on_event} if call.notifies else {}
        return resolve_name(call.function)(*call.arguments, **call.keywords, **extra)

    def end(self):
        pass


@contextmanager
def inline():
    with patch.object(workers, "Worker", InlineWorker), patch.object(workers.Workers, "warm_up"):
        yield


def _launch(out, requests, **more):
    return Launch(requests, Out(Path(out).resolve()), ["test"], cores=1, tracks=False, **more)


def _requests(overrides, kind="experiment", conf=None):
    return expand(kind, [str(word) for word in overrides], conf and str(conf))


@contextmanager
def planned(out, *overrides, **options):
    """The table of the one experiment that the overrides ask for, and its plan."""
    launch = _launch(out, _requests(overrides, **options))
    with inline(), launch.ordered() as order:
        plans, tables = (launch.out.root / order.work / name for name in ("plans", "tables"))
        pool = workers.Workers(None)
        (entry,) = planning.plan(order, launch.out, pool, plans, tables, os.devnull, lambda: None)
        if entry.refusal:
            raise InputError(entry.refusal)
        yield files.read_object(tables / f"{entry.dataset}.pkl"), Plan.read(plans / "0.json")


def plan(out, *overrides, **options):
    with planned(out, *overrides, **options) as (_, made):
        return made


def compute(out, *overrides, began=None, **options):
    """A summary like that of --json. The chain stops before the report, and `path` holds what it has made."""
    launch = _launch(out, _requests(overrides, **options), began=began)
    with inline(), launch.ordered() as order:
        succeeded, said = launch.snakemake(order, "--omit-from", "report")
        for failure in launch.listener.failures.values():
            raise RunError(failure.message)
        assert succeeded, said
        scratch, kept = launch.out.root / order.work, Path(out) / uuid4().hex
        work, made = scratch / order.keys[0], Plan.read(scratch / "plans/0.json")
        kept.mkdir()
        for file in (*work.glob("result/*"), *work.glob("model.pkl")):
            if file.stat().st_size:
                shutil.copy(file, kept)
        counts = [files.read_json(path) for path in work.glob("counts/*") if path.stat().st_size]
        if made.search:
            made = Plan.read(work / "searched.json")
            counts.append({"computed": made.search.computed})
    summary, computed = files.read_json(kept / "summary.json"), sum(count["computed"] for count in counts)
    cells = {"computed": computed, "reused": summary.get("cell_count", made.entry.cells) - computed}
    return summary | {"path": kept, "cells": cells, "plan": made}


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
    return _finished(
        out, expand("experiment", [*map(str, overrides), "explain=false"], conf and str(conf), out=out)
    )[0]


def _finished(out, requests):
    launch = _launch(out, requests)
    with inline(), patch("foldwise.report.html.pages.write_result", lambda result, page, *_: page.touch()):
        outcomes = launch.run()
    if errors := [outcome.error for outcome in outcomes if outcome.error]:
        raise RunError(errors[0])
    return [Result(one.result(launch.out).folder, one.cell_counts(launch.out)) for one in outcomes]
