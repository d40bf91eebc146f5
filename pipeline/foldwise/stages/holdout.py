"""Splits the sample into development and holdout rows. Only `refit` reads the holdout."""

from pathlib import Path

from foldwise.config.plan import Plan
from foldwise.data.splits.holdout import set_aside
from foldwise.search.refitting import planned_columns
from foldwise.store import files


def run(plan: Plan, dataset: Path, sample: Path, development: Path, holdout: Path) -> None:
    table = planned_columns(plan, files.read_object(dataset))
    kept, held = set_aside(table, files.read_object(sample), plan.settings, plan.features)
    files.write_object(development, kept)
    files.write_object(holdout, held)
