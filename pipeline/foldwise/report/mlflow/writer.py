"""Logs a finished result. Runs are found by tag, so logging again only completes what is missing."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from mlflow import MlflowClient
from mlflow.entities import (
    Dataset,
    DatasetInput,
    InputTag,
    LoggedModel,
    LoggedModelOutput,
    Metric,
    Param,
    Run,
)

from foldwise.errors import RunError, explain
from foldwise.report.mlflow import records, stores, views
from foldwise.report.mlflow.records import Record
from foldwise.store.layout import Out
from foldwise.store.results import Result

_DONE = ("FINISHED", "FAILED")
_TOO_LARGE_TO_COPY = ("predictions.parquet",)


def log(out: Out, uri: str | None, result: Result) -> int:
    """Returns how many runs it added or completed."""
    with explained():
        return _Writer(stores.connect(out, uri), out, result).write()


def logged_model(out: Out, uri: str | None, result: Result) -> LoggedModel:
    """Logs the result first, if the store lacks it."""
    with explained():
        writer = _Writer(stores.connect(out, uri), out, result)
        writer.write()
        return writer.model(writer.parents()[0])


def experiment_of(out: Out, uri: str | None, result: Result) -> str | None:
    """The id of the MLflow experiment that holds a result, if it has been logged whole."""
    with explained():
        found = stores.connect(out, uri).get_experiment_by_name(result.summary.name)
    return found.experiment_id if found and views.tag_of(result.summary.id) in found.tags else None


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise RunError(" ".join(explain(error).split())[:300]) from None


class _Writer:
    def __init__(self, client: MlflowClient, out: Out, result: Result) -> None:
        self._client, self._result, self._id = client, result, result.summary.id
        self._experiment = stores.experiment_for(client, out, result.summary.name).experiment_id
        # A fixed timestamp lets MLflow deduplicate a metric that is logged twice.
        self._time = int(datetime.fromisoformat(result.provenance["created"]).timestamp() * 1000)

    def write(self) -> int:
        found = self.parents()
        if found and found[0].info.status in _DONE:
            return 0
        existing = {run.data.tags["foldwise.unit"]: run for run in self._search()}
        record = records.parent(self._result)
        parent = self._fill(record, existing.get(record.unit), {})
        children = list(records.children(self._result))
        unfinished = [
            c for c in children if c.unit not in existing or existing[c.unit].info.status not in _DONE
        ]
        for child in unfinished:
            run = self._fill(child, existing.get(child.unit), {"mlflow.parentRunId": parent.info.run_id})
            self._client.set_terminated(run.info.run_id, "FAILED" if child.failed else "FINISHED")
        self._attach_files(parent)
        view = views.leaderboard(self._result.summary, children)
        self._client.set_experiment_tag(self._experiment, views.tag_of(self._id), view)
        # Finish the parent last, so that a finished parent means all its child runs are complete.
        self._client.set_terminated(parent.info.run_id)
        return len(unfinished) + 1

    def parents(self) -> list[Run]:
        return self._search("tags.`foldwise.unit` = 'parent'")

    def _search(self, condition: str = "") -> list[Run]:
        query = " and ".join(filter(None, [f"tags.`foldwise.id` = '{self._id}'", condition]))
        page = self._client.search_runs([self._experiment], query)
        runs = list(page)
        while page.token:
            page = self._client.search_runs([self._experiment], query, page_token=page.token)
            runs += page
        return runs

    def _fill(self, record: Record, run: Run | None, tags: dict[str, str]) -> Run:
        identity = {"foldwise.id": self._id, "foldwise.kind": record.kind, "foldwise.unit": record.unit}
        run = run or self._client.create_run(
            self._experiment, self._time, record.tags | identity | tags, record.name
        )
        metrics = [Metric(key, value, self._time, step) for key, value, step in record.metrics]
        self._client.log_batch(run.info.run_id, metrics, [Param(*item) for item in record.params.items()])
        return run

    def _attach_files(self, parent: Run) -> None:
        run_id, summary = parent.info.run_id, self._result.summary
        source = self._result.config["data"]["path"] or self._result.config["data"]["source"]
        profile = json.dumps({"num_rows": summary.rows["sample"]})
        dataset = Dataset(
            summary.name,
            self._result.provenance["data_hash"],
            "local",
            json.dumps({"uri": source}),
            profile=profile,
        )
        self._client.log_inputs(
            run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])]
        )
        for path in sorted(self._result.folder.iterdir()):
            if path.is_dir():
                self._client.log_artifacts(run_id, str(path), path.name)
            elif path.name not in _TOO_LARGE_TO_COPY:
                self._client.log_artifact(run_id, str(path))
        if (self._result.folder / "model").is_dir():
            self.model(parent)

    def model(self, parent: Run) -> LoggedModel:
        run_id = parent.info.run_id
        found = self._client.search_logged_models([self._experiment], f"source_run_id = '{run_id}'")
        model = found[0] if found else self._client.create_logged_model(self._experiment, "model", run_id)
        if model.status != "READY":
            self._client.log_model_artifacts(model.model_id, str(self._result.folder / "model"))
            self._client.finalize_logged_model(model.model_id, "READY")
        if not (parent.outputs and parent.outputs.model_outputs):
            self._client.log_outputs(run_id, [LoggedModelOutput(model.model_id, 0)])
        return model
