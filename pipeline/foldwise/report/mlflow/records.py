"""What each MLflow run holds, read from a result's files."""

import getpass
import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

import pandas as pd

from foldwise.config.plan import describe, short_name
from foldwise.evaluation.wording import title
from foldwise.report.mlflow.descriptions import ABOUT_FOLDS, as_markdown
from foldwise.store.keys import digest
from foldwise.store.results import Result
from foldwise.store.summary import StudySummary

_LONGEST_VALUE = 5_000
# Sections of the config that a kind of result does not use.
_UNUSED = {
    "experiment": ("study",),
    "study": ("cv", "selection", "nested", "refit", "search", "ensemble", "decision", "explain", "bundle"),
}
# The keys that each kind of holdout or of folds uses, among those that have a default.
_USED_BY = {
    "holdout": {"size": ("random", "last"), "stratify": ("random",)},
    "cv": {
        "folds": ("kfold", "time", "shuffle"),
        "repeats": ("kfold", "shuffle", "single"),
        "shuffle": ("kfold", "single"),
        "stratify": ("kfold", "shuffle", "single"),
        "gap": ("time", "single", "splitter"),
    },
}
_LEADERBOARD_METRICS = ("cv_mean", "cv_sd", "rank", "development_score")
_FOLD_METRICS = {
    "score": "fold_score",
    "train_score": "fold_train_score",
    "train_r2": "fold_train_r2",
    "validation_rss": "fold_validation_rss",
}


@dataclass
class Record:
    # Identifies this run among the runs of the same result.
    unit: str
    kind: str
    name: str
    params: dict[str, str]
    # (key, value, step)
    metrics: list[tuple[str, float, int]]
    tags: dict[str, str] = field(default_factory=dict)
    failed: bool = False
    # Markdown, to which the user's note is added.
    description: str = ""
    # The UI shows a run's Duration, so it ends as long after its start as its fits took.
    milliseconds: int = 0

    @property
    def status(self) -> str:
        return "FAILED" if self.failed else "FINISHED"


def common_tags(provenance: dict[str, Any], metric: str, seed: int) -> dict[str, str]:
    """Those of a parent, which are known as soon as it is planned."""
    tags = {
        "mlflow.source.name": "foldwise",
        "mlflow.source.git.commit": provenance["git_commit"],
        "mlflow.user": user(),
        "foldwise.version": provenance["versions"].get("foldwise"),
        "foldwise.metric": metric,
        "foldwise.seed": str(seed),
        "foldwise.data_hash": provenance["data_hash"],
        "foldwise.reproduce": provenance["reproduce"][:_LONGEST_VALUE],
    }
    return {key: value for key, value in tags.items() if value}


def start_of(provenance: dict[str, Any]) -> int:
    return int(datetime.fromisoformat(provenance["created"]).timestamp() * 1000)


def _steps(result: Result) -> int:
    """Of a budgeted search. Its scores are logged at that step, since a larger budget adds more."""
    return result.config.get("search", {}).get("steps") or 0


def user() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return "unknown"


def parent(result: Result, links: dict[str, str]) -> Record:
    """`links` lead to its leaderboard and its campaigns, by their text."""
    summary, config = result.summary, _used(result)
    tags = common_tags(result.provenance, summary.metric, config["seed"])
    facts: dict[str, Any]
    scores: dict[str, Any]
    if isinstance(summary, StudySummary):
        facts = {"family": summary.family, "setting": summary.setting}
        scores = summary.model_dump(include={"correlation", "regret"})
    else:
        winner = summary.winner
        facts = {"winner": {"family": winner.family, **winner.params}}
        tags |= {
            "foldwise.family": winner.family,
            "foldwise.settings": _settings(winner.family, winner.params),
        }
        scores = summary.model_dump(
            include={"holdout", "corrected", "nested", "baseline", "search", "decision"}
        )
        if summary.ensemble and summary.best_single:
            scores["ensemble"] = {"cv_mean": summary.ensemble.cv_mean}
            scores["best_single"] = {"cv_mean": summary.best_single.cv_mean}
        scores["winner"] = winner.model_dump(include={"cv_mean", "cv_sd"})
        # A larger budget carries on in this run, and MLflow lets no parameter change.
        if _steps(result):
            facts, config["search"]["steps"] = {}, None
    codes = ", ".join(dict.fromkeys(warning.code for warning in summary.warnings))
    # The UI folds away all but the first few lines.
    first = [f"**⚠ Warnings: {codes}**"] * bool(codes) + [f"[{text}]({link})" for text, link in links.items()]
    warnings = "".join(f"\n- {warning.code}: {as_markdown(warning.message)}" for warning in summary.warnings)
    return Record(
        "parent",
        summary.kind,
        f"{title(summary)} ({summary.id})",
        params_of(config | facts | {"metric": summary.metric, "task": summary.task}),
        metrics_of(scores, _steps(result)),
        tags | {"foldwise.warnings": codes or "none"},
        description=f"{' · '.join(first)}  \n{as_markdown(summary.verdict)}\n{warnings}",
    )


def _used(result: Result) -> dict[str, Any]:
    """Its config, without the defaults that had no part in it."""
    unused = {"model", "preprocess", "scorers", "code_folder", *_UNUSED[result.summary.kind]}
    unused |= {"scoring"} if "." not in (result.config["metric"] or "") else set()
    unused |= set() if result.summary_json.get("decision") else {"decision"}
    config = {key: copy(value) for key, value in result.config.items() if key not in unused}
    for section in _USED_BY.keys() & config.keys():
        kind = config[section]["kind"]
        config[section] |= {key: None for key, kinds in _USED_BY[section].items() if kind not in kinds}
    return config


def curve(result: Result) -> list[float | None]:
    """After each step of a budgeted search, the best mean over all the folds."""
    if not _steps(result) or not result.has("search.csv"):
        return []
    steps = result.table("search.csv")
    means = pd.to_numeric(steps["mean"]).where(steps["folds"] == steps["folds"].max())
    best = means.cummax() if result.summary.higher_is_better else means.cummin()
    return [value if math.isfinite(value) else None for value in best.ffill()]


def _settings(family: str, params: dict[str, Any]) -> str:
    return describe(family, params)[:_LONGEST_VALUE]


def _candidate(row: dict[Any, Any], metrics: list[tuple[str, float, int]], failed: bool) -> Record:
    params = json.loads(row["params"])
    return Record(
        row["candidate"],
        "candidate",
        short_name(row["family"], params, row["candidate"]),
        params_of({"family": row["family"], **params}, keep_none=True),
        metrics,
        {"foldwise.candidate": row["candidate"], "foldwise.settings": _settings(row["family"], params)},
        failed,
        as_markdown(row["error"]) if failed else ABOUT_FOLDS if "rank" in row else "",
    )


def model(result: Result) -> Record:
    summary = result.experiment
    name = re.sub(r"[^\w -]", "_", f"{summary.name[:100]} {summary.winner.family} {summary.id}")
    params = params_of({"family": summary.winner.family, **summary.winner.params, "metric": summary.metric})
    scores = {
        key: found.score for key in ("corrected", "nested", "holdout") if (found := getattr(summary, key))
    }
    metrics = metrics_of(
        {"winner_cv_mean": summary.winner.cv_mean} | {f"{key}_score": v for key, v in scores.items()},
        _steps(result),
    )
    return Record(
        "model", "model", name, params, metrics, {"mlflow.note.content": as_markdown(summary.verdict)}
    )


def children(result: Result) -> Iterator[Record]:
    if result.summary.kind == "study":
        yield from _sizes(result)
        return
    rows = result.table("search.csv").to_dict("records") if result.has("search.csv") else []
    searched = {row["candidate"]: row for row in rows}
    for record in _candidates(result):
        if row := searched.pop(record.unit, None):
            record.tags["foldwise.fate"] = row["fate"]
            record.metrics += metrics_of({"step": row["step"]})
        yield record
    yield from map(_not_a_finalist, searched.values())


def _not_a_finalist(row: dict[Any, Any]) -> Record:
    """It has no cv_mean, since a mean over fewer folds must not be sorted among the others."""
    metrics = metrics_of({"step": row["step"], "folds_seen": row["folds"], "mean_so_far": row["mean"]})
    record = _candidate(row, metrics, row["fate"] == "failed")
    return replace(
        record, name=f"({row['fate']}) {record.name}", tags=record.tags | {"foldwise.fate": row["fate"]}
    )


def _candidates(result: Result) -> Iterator[Record]:
    folds = result.table("folds.csv")
    columns = {name: folds[column].to_numpy() for column, name in _FOLD_METRICS.items() if column in folds}
    rows_of = folds.groupby("candidate").indices
    for row in result.table("leaderboard.csv").to_dict("records"):
        metrics = metrics_of({key: row.get(key) for key in _LEADERBOARD_METRICS})
        for name, values in columns.items():
            metrics += [
                (name, value, fold)
                for fold, value in enumerate(values[rows_of[row["candidate"]]].tolist())
                if math.isfinite(value)
            ]
        record = _candidate(row, metrics, row["status"] == "failed")
        if row["candidate"] == result.experiment.winner.candidate:
            record.tags["foldwise.winner"] = "true"
        yield record


def _sizes(result: Result) -> Iterator[Record]:
    trials = result.table("trials.csv")
    risk = result.table("risk.csv") if result.study.regret else None
    for size in result.study.sizes:
        metrics = metrics_of(size)
        for row in trials[trials["size"].between(size["smallest"], size["largest"])].to_dict("records"):
            metrics += [
                ("trial_best", float(row["best"]), row["trial"]),
                ("trial_score", row["score"], row["trial"]),
            ]
        if risk is not None:
            metrics += metrics_of(
                {"regret": risk[risk["size"] == size["size"]].set_index("strategy")["regret_mean"].to_dict()}
            )
        yield Record(
            str(size["size"]), "size", f"size {size['size']:,}", params_of({"size": size["size"]}), metrics
        )


def _flat(content: dict[str, Any], joint: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in content.items():
        if isinstance(value, dict):
            yield from _flat(value, joint, f"{prefix}{key}{joint}")
        else:
            yield _key(f"{prefix}{key}"), value


def _key(name: str) -> str:
    """MLflow rejects most punctuation in keys. A hash suffix keeps sanitised keys distinct."""
    safe = re.sub(r"[^\w. -]|\.(?=\.)|^\.", "_", name)[:200]
    return name if safe == name else f"{safe}_{digest(name, length=6)}"


def params_of(content: dict[str, Any], keep_none: bool = False) -> dict[str, str]:
    return {
        key: str(value)[:_LONGEST_VALUE]
        for key, value in _flat(content, ".")
        if keep_none or value not in (None, [])
    }


def metrics_of(content: dict[str, Any], step: int = 0) -> list[tuple[str, float, int]]:
    numbers = ((key, value) for key, value in _flat(content, "_") if isinstance(value, int | float))
    return [(key, float(value), step) for key, value in numbers if math.isfinite(value)]
