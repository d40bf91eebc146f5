"""Chooses a threshold, a calibration or intervals from the winner's validation predictions."""

from pathlib import Path

from foldwise.config.plan import Plan
from foldwise.evaluation.decisions import deciding
from foldwise.store import files


def run(plan: Plan, development: Path, chosen: Path, decided: Path) -> None:
    if chosen.stat().st_size:  # otherwise every candidate failed, which `refit` reports
        validation = files.read_object(chosen).validation
        files.write_object(decided, deciding.decide(plan, files.read_object(development), validation))
