"""What each MLflow run holds, read from a result's files."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from foldwise.config.plan import describe
from foldwise.store.keys import digest
from foldwise.store.results import Result
from foldwise.store.summary import StudySummary

_LONGEST_VALUE = 5_000
_ABOUT_FOLDS = (
    "`cv_mean` is its score. Each `fold_` metric has a step for each fold, and tables show only the last: "
    "Model metrics charts them all. Duration is the time spent fitting."
)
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
    # The UI shows a run's Duration, so it ends as long after its start as its fits took.
    milliseconds: int = 0

    @property
    def status(self) -> str:
        return "FAILED" if self.failed else "FINISHED"


def parent(result: Result, link: str) -> Record:
    """`link` leads to its leaderboard."""
    summary, provenance = result.summary, result.provenance
    config = {
        key: value
        for key, value in result.config.items()
        if key not in ("model", "preprocess", "scorers", "code_folder")
    }
    facts: dict[str, Any]
    scores: dict[str, Any]
    if isinstance(summary, StudySummary):
        title = f"study of {summary.family} {summary.setting}"
        facts = {"family": summary.family, "setting": summary.setting}
        scores = summary.model_dump(include={"correlation", "regret"})
    else:
        winner = summary.winner
        title = describe(winner.family, winner.params)
        facts = {"winner": {"family": winner.family, **winner.params}}
        scores = summary.model_dump(
            include={"holdout", "corrected", "nested", "baseline", "search", "decision"}
        )
        if summary.ensemble and summary.best_single:
            scores["ensemble"] = {"cv_mean": summary.ensemble.cv_mean}
            scores["best_single"] = {"cv_mean": summary.best_single.cv_mean}
        scores["winner"] = winner.model_dump(include={"cv_mean", "cv_sd"})
    warnings = "".join(f"\n- {warning.code}: {as_markdown(warning.message)}" for warning in summary.warnings)
    described = f"{as_markdown(summary.verdict)}\n\n[Open the leaderboard]({link})\n{warnings}"
    tags = {
        "mlflow.note.content": described[:_LONGEST_VALUE],
        "mlflow.source.name": "foldwise",
        "foldwise.data_hash": provenance["data_hash"],
        "foldwise.reproduce": provenance["reproduce"][:_LONGEST_VALUE],
    }
    if provenance["git_commit"]:
        tags["mlflow.source.git.commit"] = provenance["git_commit"]
    params = _params(config | facts | {"metric": summary.metric, "task": summary.task})
    return Record("parent", summary.kind, f"{title[:200]} ({summary.id})", params, _metrics(scores), tags)


def model(result: Result) -> Record:
    summary = result.experiment
    name = re.sub(r"[^\w -]", "_", f"{summary.name[:100]} {summary.winner.family} {summary.id}")
    params = _params({"family": summary.winner.family, **summary.winner.params, "metric": summary.metric})
    scores = {
        key: found.score for key in ("corrected", "nested", "holdout") if (found := getattr(summary, key))
    }
    metrics = _metrics(
        {"winner_cv_mean": summary.winner.cv_mean} | {f"{key}_score": v for key, v in scores.items()}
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
            record.metrics += _metrics({"step": row["step"]})
        yield record
    yield from (_not_a_finalist(row, result.summary.metric) for row in searched.values())


def _not_a_finalist(row: dict[Any, Any], metric: str) -> Record:
    """It has no cv_mean, since a mean over fewer folds must not be sorted among the others."""
    params, failed = json.loads(row["params"]), row["fate"] == "failed"
    metrics = _metrics({"step": row["step"], "folds_seen": row["folds"], "mean_so_far": row["mean"]})
    tags = {"foldwise.candidate": row["candidate"], "foldwise.metric": metric, "foldwise.fate": row["fate"]}
    if failed:
        tags["mlflow.note.content"] = as_markdown(row["error"])
    name = f"({row['fate']}) {describe(row['family'], params)}"[:240]
    shown = _params({"family": row["family"], **params}, keep_none=True)
    return Record(row["candidate"], "candidate", name, shown, metrics, tags, failed)


def _candidates(result: Result) -> Iterator[Record]:
    folds = result.table("folds.csv")
    columns = {name: folds[column].to_numpy() for column, name in _FOLD_METRICS.items() if column in folds}
    rows_of = folds.groupby("candidate").indices
    for row in result.table("leaderboard.csv").to_dict("records"):
        params, failed = json.loads(row["params"]), row["status"] == "failed"
        metrics = _metrics({key: row.get(key) for key in _LEADERBOARD_METRICS})
        for name, values in columns.items():
            metrics += [
                (name, value, fold)
                for fold, value in enumerate(values[rows_of[row["candidate"]]].tolist())
                if math.isfinite(value)
            ]
        tags = {"foldwise.candidate": row["candidate"], "foldwise.metric": result.summary.metric}
        tags["mlflow.note.content"] = as_markdown(row["error"]) if failed else _ABOUT_FOLDS
        if row["candidate"] == result.experiment.winner.candidate:
            tags["foldwise.winner"] = "true"
        shown = _params({"family": row["family"], **params}, keep_none=True)
        yield Record(
            row["candidate"], "candidate", describe(row["family"], params)[:240], shown, metrics, tags, failed
        )


def _sizes(result: Result) -> Iterator[Record]:
    trials = result.table("trials.csv")
    risk = result.table("risk.csv") if result.study.regret else None
    for size in result.study.sizes:
        metrics = _metrics(size)
        for row in trials[trials["size"].between(size["smallest"], size["largest"])].to_dict("records"):
            metrics += [
                ("trial_best", float(row["best"]), row["trial"]),
                ("trial_score", row["score"], row["trial"]),
            ]
        if risk is not None:
            metrics += _metrics(
                {"regret": risk[risk["size"] == size["size"]].set_index("strategy")["regret_mean"].to_dict()}
            )
        yield Record(
            str(size["size"]), "size", f"size {size['size']:,}", _params({"size": size["size"]}), metrics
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


def _params(content: dict[str, Any], keep_none: bool = False) -> dict[str, str]:
    return {
        key: str(value)[:_LONGEST_VALUE]
        for key, value in _flat(content, ".")
        if keep_none or value not in (None, [])
    }


def _metrics(content: dict[str, Any]) -> list[tuple[str, float, int]]:
    numbers = ((key, value) for key, value in _flat(content, "_") if isinstance(value, int | float))
    return [(key, float(value), 0) for key, value in numbers if math.isfinite(value)]


def as_markdown(text: str) -> str:
    """Escapes Markdown: the UI renders descriptions, which contain the user's names and labels."""
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*\[\]]", lambda match: f"&#{ord(match[0])};", text)
