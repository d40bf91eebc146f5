"""Draws one experiment's rows from the data set."""

from pathlib import Path

from foldwise.config.plan import Plan
from foldwise.data.splits.holdout import sample_rows
from foldwise.store import files


def run(plan: Plan, dataset: Path, sample: Path) -> None:
    files.write_object(sample, sample_rows(files.read_object(dataset), plan.settings))
