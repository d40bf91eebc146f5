"""Saved views, which open the MLflow UI on useful rows and columns. Their format is internal to the UI."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import quote

TAG_PREFIX = "mlflow.sharedViewState."
RESULTS = "foldwise-results"
_PARENTS = "tags.`foldwise.unit` = 'parent'"
_USUAL_WIDTH = 140
_WIDTHS = {"metrics.`rank`": 80, "tags.`foldwise.settings`": 600, "tags.`foldwise.note`": 300}
_SCORES = ("tags.`foldwise.metric`", "metrics.`winner_cv_mean`", "metrics.`holdout_score`")


@dataclass(frozen=True)
class View:
    key: str
    filter: str
    columns: tuple[str, ...]
    order: str | None = None
    # With a name, the UI lists it under Views.
    name: str | None = None

    @property
    def tag(self) -> tuple[str, str]:
        state = json.dumps(
            {
                "searchFilter": self.filter,
                "orderByKey": self.order or "attributes.start_time",
                "orderByAsc": bool(self.order),
                "selectedColumns": self.columns,
                "columnOrder": self.columns,
                "columnWidths": {key: _WIDTHS.get(key, _USUAL_WIDTH) for key in self.columns},
            }
        )
        listed = json.dumps({"name": self.name, "createdAt": 0, "state": state})
        return TAG_PREFIX + self.key, listed if self.name else state


def link(experiment_ids: Sequence[str], key: str) -> str:
    """From the server's address."""
    query = f"workflowType=machine_learning&viewStateShareKey={key}"
    if len(experiment_ids) == 1:
        return f"#/experiments/{experiment_ids[0]}/runs?{query}"
    return f"#/compare-experiments/s?experiments={quote(json.dumps(experiment_ids))}&{query}"


def is_own(tag: str) -> bool:
    return tag.startswith(tuple(TAG_PREFIX + start for start in (RESULTS, "leaderboard-", "campaign-")))


def results() -> View:
    others = (
        "metrics.`best_so_far`",
        "tags.`foldwise.warnings`",
        "tags.`foldwise.note`",
        "tags.`foldwise.campaign`",
    )
    return View(RESULTS, _PARENTS, (*_SCORES, *others), name="Results")


def campaign(campaign_id: str, params: Iterable[str] = ()) -> View:
    query = f"{_PARENTS} and tags.`foldwise.campaign` LIKE '%{campaign_id}%'"
    columns = (*(f"params.`{key}`" for key in params), *_SCORES)
    return View(f"campaign-{campaign_id}", query, columns, name=f"Campaign {campaign_id}")


def leaderboard(result_id: str, kind: str) -> View:
    query = f"tags.`foldwise.id` = '{result_id}' and tags.`foldwise.unit` != 'parent'"
    if kind == "benchmark":
        place = tuple(f"params.`{key}`" for key in ("dataset", "method", "seed"))
        return View(
            f"leaderboard-{result_id}",
            query,
            (*place, "tags.`foldwise.metric`", "metrics.`score`", "metrics.`seconds`"),
            place[0],
        )
    study = kind == "study"
    metrics = (
        ("size", "best_mean", "best_sd", "score_mean", "score_sd") if study else ("rank", "cv_mean", "cv_sd")
    )
    tags = ("metric",) if study else ("winner", "metric", "settings")
    columns = (*(f"metrics.`{key}`" for key in metrics), *(f"tags.`foldwise.{key}`" for key in tags))
    return View(f"leaderboard-{result_id}", query, columns, columns[0])
