"""Refits one member of a winning ensemble."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from foldwise.config.plan import Plan
from foldwise.data.dataset import Dataset
from foldwise.evaluation.choice import Chosen
from foldwise.search import refitting, stand_ins
from foldwise.store import files


def run(
    plan: Plan,
    position: int,
    dataset: Path,
    sample: Path,
    development: Path,
    folds: Path,
    chosen: Path,
    members: Path,
) -> None:
    choice: Chosen = files.read_object(chosen)
    assert choice.blend
    member, rows = choice.blend.members[position], _rows(development, development.stat().st_mtime_ns)
    fits: dict[str, Any] = {"development": refitting.refit(plan, member, rows)}
    if plan.settings.refit.include_holdout and plan.rows["holdout"]:
        whole = refitting.whole_sample(plan, files.read_object(dataset), files.read_object(sample))
        fits["sample"] = refitting.refit(plan, member, whole)
    if stand_ins.wanted(plan) and position < stand_ins.MOST_MEMBERS:
        fits["folds"] = stand_ins.fitted(plan, member, rows, files.read_object(folds))
    for name, fitted in fits.items():
        files.write_pickle(members / f"{member.id}-{name}.pkl", fitted)


@lru_cache(maxsize=1)
def _rows(development: Path, _changed: int) -> Dataset:
    """Kept for the worker's next member, which then need not count the words of long text again."""
    return files.read_object(development)
