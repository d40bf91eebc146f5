"""Runs in a worker: reads a job's plan, and calls the stage that has the rule's name."""

from importlib import import_module
from pathlib import Path
from typing import Any

from foldwise.config.plan import Plan
from foldwise.search.cached_fitter import TrainJob
from foldwise.search.incidents import Incidents, ProgressCallback
from foldwise.store.layout import Out


def run(rule: str, plan: Path, **arguments: Any) -> Any:
    return import_module(f"foldwise.stages.{rule}").run(Plan.read(plan), **arguments)


def train(
    rule: str, out: Out, block: int, incidents: Incidents, notify: ProgressCallback, **arguments: Any
) -> None:
    run(rule, job=TrainJob(out, block, incidents, notify), **arguments)
