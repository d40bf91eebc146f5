"""What a campaign's experiments say together: which winner, and how stable over seeds."""

import json
import statistics
from collections import Counter
from typing import Any

import pandas as pd

from foldwise.config.plan import describe
from foldwise.errors import counted

# An experiment's `axes`, `id`, `name`, `folder`, `error` and `summary` (None if it failed).
Member = dict[str, Any]


def table(members: list[Member]) -> pd.DataFrame:
    return pd.DataFrame([_row(member) for member in members]).convert_dtypes(
        convert_floating=False, convert_integer=False
    )


def summary(members: list[Member], kind: str) -> dict[str, Any]:
    finished = [member for member in members if member["summary"]]
    groups = _groups(finished) if kind == "experiment" else []
    listed = [{key: member[key] for key in ("axes", "id", "name", "folder", "error")} for member in members]
    verdict = _verdict(len(members), len(finished), kind, groups)
    return {
        "kind": kind,
        "verdict": verdict,
        "axes": list(members[0]["axes"]),
        "members": listed,
        "groups": groups,
    }


def _row(member: Member) -> dict[str, Any]:
    found = member["summary"] or {}
    row = {"id": member["id"], "name": member["name"]}
    row |= {key: str(value) if isinstance(value, list) else value for key, value in member["axes"].items()}
    row |= {"status": "ok" if found else "failed", "metric": found.get("metric")}
    if winner := found.get("winner"):
        row |= winner | {"params": json.dumps(winner["params"], ensure_ascii=False)}
        for name in ("corrected", "holdout"):
            row |= {f"{name}_{part}": (found[name] or {}).get(part) for part in ("score", "low", "high")}
    return row | {"path": member["folder"], "error": member["error"]}


def _groups(finished: list[Member]) -> list[dict[str, Any]]:
    """Experiments that differ only in their seed."""
    alike: dict[str, list[dict[str, Any]]] = {}
    for member in finished:
        others = {key: value for key, value in member["axes"].items() if key != "seed"}
        alike.setdefault(json.dumps(others), []).append(member["summary"])
    groups = []
    for axes, summaries in alike.items():
        winners = [found["winner"] for found in summaries]
        held = [found["holdout"]["score"] for found in summaries if found["holdout"]]
        groups.append(
            {
                "axes": json.loads(axes),
                "experiments": len(summaries),
                "metric": summaries[0]["metric"],
                "winners": Counter(
                    describe(winner["family"], winner["params"]) for winner in winners
                ).most_common(),
                "families": Counter(winner["family"] for winner in winners).most_common(),
                "cv": _spread([winner["cv_mean"] for winner in winners]),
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
