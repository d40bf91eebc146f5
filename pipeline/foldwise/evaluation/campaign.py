"""Summarises a campaign: which candidates win, and how stable that is across seeds."""

import json
import statistics
from collections import Counter
from dataclasses import dataclass
from typing import Any

import pandas as pd

from foldwise.config.plan import Entry, short_name
from foldwise.errors import counted
from foldwise.store.summary import Estimate, ExperimentSummary, StudySummary


@dataclass(frozen=True)
class Member:
    entry: Entry
    axes: dict[str, Any]
    # One of these two is None.
    summary: ExperimentSummary | StudySummary | None
    error: str | None


def table(members: list[Member]) -> pd.DataFrame:
    return pd.DataFrame([_row(member) for member in members])


def summary(members: list[Member], kind: str) -> dict[str, Any]:
    finished = [member for member in members if member.summary]
    groups = _groups(finished)
    listed = [
        {"axes": one.axes, **one.entry.model_dump(include={"id", "name", "folder"}), "error": one.error}
        for one in members
    ]
    verdict, axes = _verdict(len(members), len(finished), kind, groups), list(members[0].axes)
    return {"kind": kind, "verdict": verdict, "axes": axes, "members": listed, "groups": groups}


def _row(member: Member) -> dict[str, Any]:
    found = member.summary
    row: dict[str, Any] = {"id": member.entry.id, "name": member.entry.name}
    row |= {
        key: str(value) if isinstance(value, list | dict) else value for key, value in member.axes.items()
    }
    row |= {"status": "ok" if found else "failed", "metric": found and found.metric}
    if isinstance(found, ExperimentSummary):
        row |= dict(found.winner) | {"params": json.dumps(found.winner.params, ensure_ascii=False)}
        for name, estimate in (("corrected", found.corrected), ("holdout", found.holdout)):
            row |= {f"{name}_{part}": getattr(estimate, part, None) for part in Estimate.model_fields}
    return row | {"path": member.entry.folder, "error": member.error}


def _groups(finished: list[Member]) -> list[dict[str, Any]]:
    """Experiments that differ only in their seed."""
    alike: dict[str, list[ExperimentSummary]] = {}
    for member in finished:
        if isinstance(member.summary, ExperimentSummary):
            others = {key: value for key, value in member.axes.items() if key != "seed"}
            alike.setdefault(json.dumps(others), []).append(member.summary)
    groups = []
    for axes, summaries in alike.items():
        winners = [found.winner for found in summaries]
        held: list[Any] = [found.holdout.score for found in summaries if found.holdout]
        groups.append(
            {
                "axes": json.loads(axes),
                "experiments": len(summaries),
                "metric": summaries[0].metric,
                "winners": Counter(
                    short_name(winner.family, winner.params, winner.candidate) for winner in winners
                ).most_common(),
                "families": Counter(winner.family for winner in winners).most_common(),
                "cv": _spread([winner.cv_mean for winner in winners]),
                "holdout": _spread(held) if held and None not in held else None,
            }
        )
    return groups


def _spread(scores: list[float]) -> dict[str, float | None]:
    return {"mean": statistics.fmean(scores), "sd": statistics.stdev(scores) if len(scores) > 1 else None}


def _verdict(total: int, finished: int, kind: str, groups: list[dict[str, Any]]) -> str:
    noun = "experiments" if kind == "experiment" else "studies"
    sentences = [
        f"{'Both' if total == 2 else f'All {total:,}'} {noun} finished."
        if finished == total
        else f"{finished:,} of {total:,} {noun} finished; the others failed."
    ]
    if groups:
        winners, families = Counter[str](), Counter[str]()
        for group in groups:
            winners.update(dict(group["winners"]))
            families.update(dict(group["families"]))
        (winner, wins), (family, family_wins) = winners.most_common(1)[0], families.most_common(1)[0]
        if wins == finished:
            sentences.append(f"{winner} wins every time.")
        else:
            single = (
                f"the commonest winner is {winner}, with {wins:,}" if wins > 1 else "no candidate wins twice"
            )
            sentences.append(f"The family {family} wins {family_wins:,} of them, and {single}.")
    if seeded := [group for group in groups if group["experiments"] > 1]:
        moving = sum(len(group["winners"]) > 1 for group in seeded)
        where = f" in {moving:,} of {counted(len(seeded), 'set-up')}" if len(seeded) > 1 else ""
        sentences.append(
            f"The winner changes with the seed{where}." if moving else "The seed does not change the winner."
        )
    return " ".join(sentences)
