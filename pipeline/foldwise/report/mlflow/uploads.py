"""Sends a result's files and its model to its parent run."""

import json
import re
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Dataset, LoggedModel, LoggedModelOutput, Metric, Run

from foldwise.report.mlflow import records
from foldwise.store import notes
from foldwise.store.results import Result

# Whether the run has the files that hold the user's rows.
ROWS = "foldwise.rows"
# Two are too large, and a copy of the third would go stale.
_NOT_COPIED = ("predictions.parquet", "training_values.npy", notes.FILE)
# Any other file may hold the user's rows, as a model of nearest neighbours does.
_WITHOUT_ROWS = {
    *("summary.json", "config.yaml", "provenance.json", "scorers.json"),
    *(
        f"{name}.csv"
        for name in ("leaderboard", "folds", "comparisons", "coefficients", "search", "importances")
    ),
    *("effects.csv", "trials.csv", "sizes.csv", "choices.csv", "risk.csv", "curves.parquet"),
}
_WITH_THE_MODEL = ("model", "training.npy", "training.json")
# It leads to a file beside the result's folder, which MLflow's viewer does not have.
_TO_CAMPAIGN = re.compile('<a id="campaign" .*?</a>')
_WORST_ROWS = re.compile('<section id="worst-rows">.*?</section>', re.DOTALL)


def send(client: MlflowClient, result: Result, parent: Run, rows: bool) -> None:
    draws_rows = not rows and result.has("exhibits.json") and result.plot_data.get("fitted")
    allowed = _WITHOUT_ROWS | (set() if draws_rows else {"report.html", "figures"})
    paths = [path for path in result.folder.iterdir() if path.name not in _NOT_COPIED]
    _attach(client, parent, [path for path in paths if rows or path.name in allowed], rows)
    if rows and (result.folder / "model").is_dir():
        model(client, result, parent)
    client.set_tag(parent.info.run_id, ROWS, str(rows).lower())


def send_for_comparing(client: MlflowClient, result: Result, parent: Run) -> None:
    _attach(client, parent, [path for path in result.folder.iterdir() if path.name in _WITH_THE_MODEL])


def send_benchmark(client: MlflowClient, folder: Path, parent: Run) -> None:
    """Its files hold no rows. Its page's links to the results would blank MLflow's viewer."""
    _attach(
        client,
        parent,
        [path for path in folder.iterdir() if path.name not in (*_NOT_COPIED, "campaign.json")],
    )


def dataset(result: Result) -> Dataset:
    summary, data = result.summary, result.config["data"]
    source, profile = {"uri": data["path"] or data["source"]}, {"num_rows": summary.rows["sample"]}
    return Dataset(
        summary.name, result.provenance["data_hash"], "local", json.dumps(source), profile=json.dumps(profile)
    )


def models_of(client: MlflowClient, run: Run) -> list[LoggedModel]:
    return client.search_logged_models([run.info.experiment_id], f"source_run_id = '{run.info.run_id}'")


def model(client: MlflowClient, result: Result, parent: Run) -> LoggedModel:
    run_id, record = parent.info.run_id, records.model(result)
    made = next(iter(models_of(client, parent)), None) or client.create_logged_model(
        parent.info.experiment_id, record.name, run_id, record.tags, record.params
    )
    if made.status != "READY":
        data, when, known = (
            dataset(result),
            records.start_of(result.provenance),
            {one.key for one in made.metrics or ()},
        )
        scores = [
            Metric(key, value, when, step, made.model_id, data.name, data.digest)
            for key, value, step in record.metrics
        ]
        client.log_batch(run_id, [score for score in scores if score.key not in known])
        client.log_model_artifacts(made.model_id, str(result.folder / "model"))
        client.finalize_logged_model(made.model_id, "READY")
    if made.model_id not in (
        one.model_id for one in (parent.outputs.model_outputs if parent.outputs else ())
    ):
        client.log_outputs(run_id, [LoggedModelOutput(made.model_id, 0)])
    return made


def _attach(client: MlflowClient, run: Run, paths: list[Path], rows: bool = False) -> None:
    for path in sorted(paths):
        if path.is_dir():
            client.log_artifacts(run.info.run_id, str(path), path.name)
        elif path.name == "report.html":
            page = _TO_CAMPAIGN.sub("", path.read_bytes().decode())
            page = page if rows else _WORST_ROWS.sub("", page)
            client.log_text(run.info.run_id, page.replace('<a href="../../', '<a data-folder="'), path.name)
        else:
            client.log_artifact(run.info.run_id, str(path))
