"""Which of several families is ahead at each training size, from studies that share their trials."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from foldwise.evaluation.comparisons import half_width
from foldwise.store.results import Result


def by_size(studies: Mapping[str, Result]) -> list[dict[str, Any]]:
    """For each size: the leader, its lead over the next, and whether a paired 95% interval is above 0."""
    first = next(iter(studies.values())).study
    scores = {
        name: result.table("trials.csv").set_index(["size", "trial"])["score"]
        for name, result in studies.items()
    }
    gains = pd.DataFrame(scores).dropna() * (1 if first.higher_is_better else -1)
    sizes, found = gains.index.get_level_values("size"), []
    for size in first.sizes:
        if len(own := gains[(sizes >= size["smallest"]) & (sizes <= size["largest"])]):
            leader, second = own.mean().sort_values(ascending=False, kind="stable").index[:2]
            lead = own[leader] - own[second]
            margin = half_width(np.array(lead.sem()), len(lead)) if len(lead) > 1 else np.inf
            found.append(
                {
                    "size": size["size"],
                    "leader": leader,
                    "lead": lead.mean(),
                    "clear": bool(lead.mean() > margin),
                }
            )
    return found


def changes(leads: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        {
            "from": before["leader"],
            "to": after["leader"],
            "between": [before["size"], after["size"]],
            "clear": before["clear"] and after["clear"],
        }
        for before, after in pairwise(leads)
        if before["leader"] != after["leader"]
    ]


def verdict(leads: list[dict[str, Any]]) -> str:
    if not (found := changes(leads)):
        doubt = "" if all(one["clear"] for one in leads) else ", though not always by more than noise"
        return f"{leads[0]['leader']} leads at every size{doubt}." if leads else ""
    return " ".join(
        f"The lead passes from {one['from']} to {one['to']} "
        f"between {one['between'][0]:,} and {one['between'][1]:,} rows"
        + ("." if one["clear"] else ", but that may be noise.")
        for one in found
    )
