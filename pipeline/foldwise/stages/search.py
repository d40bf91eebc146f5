"""Scores a search's tasks, and then writes its table and the plan that later rules follow."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.config.plan import Plan, names_of
from foldwise.data.writing import write_table
from foldwise.errors import RunError
from foldwise.evaluation.checks import results
from foldwise.search.adaptive import finalists
from foldwise.search.adaptive.records import Outcome, Score, Task, Tried
from foldwise.search.adaptive.scoring import Scorer
from foldwise.search.cached_fitter import NotCached, TrainJob
from foldwise.search.incidents import Incidents, ProgressCallback
from foldwise.search.ordering import canonical
from foldwise.stages.planning import provenance
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.store.summary import SearchSummary


def score(
    task: Task, out: Out, incidents: Incidents, notify: ProgressCallback, **inputs: Path
) -> list[Score]:
    return _scorer(out, **inputs).scores(task, TrainJob(out, 0, incidents, notify))


def recall(task: Task, out: Out, **inputs: Path) -> list[Score] | None:
    """The scores, if they need no fit."""
    with suppress(NotCached):
        return _scorer(out, **inputs).scores(
            task, TrainJob(out, 0, Incidents(), lambda *_: None, may_fit=False)
        )
    return None


@lru_cache(maxsize=1)
def _scorer(out: Out, plan: Path, development: Path, folds: Path) -> Scorer:
    return Scorer(Plan.read(plan), files.read_object(development), files.read_object(folds), out)


def run(plan: Plan, outcome: Outcome, final_plan: Path, table: Path) -> None:
    assert plan.search
    tried = finalists.trimmed(outcome.tried) if plan.search.spaces else outcome.tried
    failures = [(one.candidate, one.error) for one in tried if one.error]
    kept = {one.candidate.id: one.candidate for one in tried if one.fate == "finalist"}
    if not kept:
        advice = "\nThe others were dropped in the race: try search.race=false." * (
            len(failures) < len(tried)
        )
        raise RunError(results.all_failed(failures) + advice)
    write_table(_table(tried, plan.sign), table)

    n_folds = len(plan.search.folds)
    cells = sum(len(one.scores) for one in tried)
    computed = sum(score.computed for one in tried for score in one.scores)
    summary = SearchSummary(
        steps=outcome.steps,
        stopped_by=outcome.stopped_by,
        tried=len(tried),
        dropped=sum(one.fate == "dropped" for one in tried),
        failed=len(failures),
    )
    changes = {
        "entry": plan.entry.model_copy(update={"cells": cells + n_folds}),
        "search": plan.search.model_copy(update={"summary": summary, "computed": computed}),
        "candidates": (*sorted(kept.values(), key=canonical), *(c for c in plan.candidates if c.is_baseline)),
        "provenance": plan.provenance
        | {"fit_seconds": {one.candidate.id: round(sum(s.seconds for s in one.scores), 3) for one in tried}},
        "findings": (*plan.findings, *results.failures(failures, "search.csv")),
    }
    final = plan.model_copy(update=changes)
    files.write_text(
        final_plan, (_replayable(final, outcome) if plan.search.spaces else final).model_dump_json()
    )


def _replayable(plan: Plan, outcome: Outcome) -> Plan:
    """The plan as if its budget had been given in steps."""
    assert plan.search
    search = plan.settings.search.model_copy(update={"time": None, "steps": outcome.steps})
    words = [
        word for word in plan.request.overrides if not word.startswith(("search.time=", "search.steps="))
    ]
    settings = plan.settings.model_copy(update={"search": search})
    overrides = (*words, f"search.steps={outcome.steps}")
    request = plan.request.model_copy(update={"settings": settings, "overrides": overrides})
    timing = {"budget": plan.settings.search.time, "seconds": round(outcome.seconds or 0, 1)}
    changes: dict[str, Any] = {
        "entry": plan.entry.model_copy(update=names_of(plan.entry.name, plan.search.id_after(outcome.steps))),
        "request": request,
        "provenance": plan.provenance | {"reproduce": provenance.reproduce(request), "search": timing},
    }
    return plan.model_copy(update=changes)


def _table(tried: list[Tried], sign: int) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "step": one.step,
            "candidate": one.candidate.id,
            "family": one.candidate.family,
            "params": json.dumps(one.candidate.params, ensure_ascii=False),
            "folds": len(one.scores),
            "mean": None if one.error else sign * one.gain,
            "fate": one.fate,
            "error": one.error,
            "scores": json.dumps([None if score.error else sign * score.gain for score in one.scores]),
        }
        for one in tried
    )
