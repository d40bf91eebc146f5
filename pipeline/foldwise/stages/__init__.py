"""One module for each rule. Its `run` takes the plan and the rule's named files."""

from importlib import import_module
from pathlib import Path
from typing import Any

from foldwise.config.plan import Plan


def call(stage: str, plan: Path, **arguments: Any) -> Any:
    if "block" in arguments:
        from foldwise.search.cached_fitter import TrainJob

        arguments["job"] = TrainJob(*map(arguments.pop, ("out", "block", "incidents", "notify")))
    return import_module(f"{__name__}.{stage}").run(Plan.read(plan), **arguments)
