"""The saved view that opens the MLflow UI on a result's sorted leaderboard, in the UI's internal format."""

import json

from foldwise.report.mlflow.records import Record
from foldwise.store.summary import ExperimentSummary, StudySummary

_MOST_PARAMS = 8


def tag_of(result_id: str) -> str:
    return f"mlflow.sharedViewState.{_key(result_id)}"


def link(server: str, experiment_id: str, result_id: str) -> str:
    query = f"workflowType=machine_learning&viewStateShareKey={_key(result_id)}"
    return f"{server.rstrip('/')}/#/experiments/{experiment_id}/runs?{query}"


def leaderboard(summary: ExperimentSummary | StudySummary, children: list[Record]) -> str:
    study = summary.kind == "study"
    metrics = (
        ("size", "best_mean", "best_sd", "score_mean", "score_sd") if study else ("rank", "cv_mean", "cv_sd")
    )
    params = (
        [] if study else list(dict.fromkeys(key for child in children for key in child.params))[:_MOST_PARAMS]
    )
    view = {
        "searchFilter": f"tags.`foldwise.id` = '{summary.id}' and tags.`foldwise.unit` != 'parent'",
        "orderByKey": f"metrics.`{metrics[0]}`",
        "orderByAsc": True,
        "selectedColumns": [*(f"metrics.`{key}`" for key in metrics), *(f"params.`{key}`" for key in params)],
    }
    return json.dumps(view)


def _key(result_id: str) -> str:
    return f"leaderboard-{result_id}"
