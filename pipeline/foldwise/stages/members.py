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
    member, tables = choice.blend.members[position], _tables(development)
    if plan.settings.refit.include_holdout and plan.rows["holdout"] and "sample" not in tables:
        tables["sample"] = refitting.whole_sample(plan, files.read_object(dataset), files.read_object(sample))
    fits: dict[str, Any] = {name: refitting.refit(plan, member, rows) for name, rows in tables.items()}
    if stand_ins.wanted(plan) and position < stand_ins.MOST_MEMBERS:
        fits["folds"] = stand_ins.fitted(plan, member, tables["development"], files.read_object(folds))
    for name, fitted in fits.items():
        files.write_pickle(members / f"{member.id}-{name}.pkl", fitted)


@lru_cache(maxsize=1)
def _tables(development: Path) -> dict[str, Dataset]:
    """Kept for the worker's next member, which then need not count the words of long text again."""
    return {"development": files.read_object(development)}
