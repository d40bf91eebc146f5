"""Logs a finished result. Runs are found by tag, so logging again only completes what is missing."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path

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

from foldwise.config.settings import Tracking
from foldwise.errors import RunError, explain
from foldwise.report.mlflow import embedded, records, stores, views
from foldwise.report.mlflow.records import Record
from foldwise.store.layout import Out
from foldwise.store.results import Result

_DONE = ("FINISHED", "FAILED")
_TOO_LARGE_TO_COPY = ("predictions.parquet", "training_values.npy")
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
_ROWS = "foldwise.rows"


def log(
    out: Out, tracking: Tracking, result: Result, on_progress: Callable[[float], None] = lambda share: None
) -> int:
    """Returns how many runs it added or completed."""
    with explained():
        return _Writer(out, tracking, result).write(on_progress)


def logged_model(out: Out, tracking: Tracking, result: Result) -> LoggedModel:
    """For the registry: sends the model whatever `tracking.rows` says, and what a comparison needs."""
    with explained():
        writer = _Writer(out, tracking, result)
        writer.write()
        parent = writer.runs()["parent"]
        if not tracking.sends_rows(out.root):
            writer.attach(parent, [path for path in result.folder.iterdir() if path.name in _WITH_THE_MODEL])
        return writer.model(parent)


def experiment_of(out: Out, uri: str | None, result: Result) -> str | None:
    """The id of the MLflow experiment that holds a result, if it has been logged whole."""
    with explained():
        found = stores.connect(out, uri).get_experiment_by_name(result.summary.name)
    whole = found and found.lifecycle_stage != "deleted" and views.tag_of(result.summary.id) in found.tags
    return found.experiment_id if found and whole else None


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise RunError(" ".join(explain(error).split())[:500]) from None


class _Writer:
    def __init__(self, out: Out, tracking: Tracking, result: Result) -> None:
        client, self._rows = stores.connect(out, tracking.store), tracking.sends_rows(out.root)
        self._client, self._out, self._result, self._id = client, out, result, result.summary.id
        self._place = stores.experiment_for(client, out, result.summary.name)
        self._experiment = self._place.experiment_id
        # A fixed timestamp lets MLflow deduplicate a metric that is logged twice.
        self._time = int(datetime.fromisoformat(result.provenance["created"]).timestamp() * 1000)

    def write(self, on_progress: Callable[[float], None] = lambda share: None) -> int:
        existing = self.runs()
        deleted = [run for run in existing.values() if run.info.lifecycle_stage == "deleted"]
        for run in deleted:
            self._client.restore_run(run.info.run_id)
        if not existing and stores.is_embedded(self._client, self._out):
            stores.remove_orphans(self._out, self._place, self._result.folder)
        done = {unit for unit, run in existing.items() if run.info.status in _DONE}
        record = self._identified(
            records.parent(self._result, views.link("", self._experiment, self._id).lstrip("/"))
        )
        parent = (
            existing[record.unit] if record.unit in done else self._fill(record, existing.get(record.unit))
        )
        children = [self._identified(child, parent) for child in records.children(self._result)]
        unfinished = [child for child in children if child.unit not in done]
        new = [child for child in unfinished if child.unit not in existing]
        at_once = stores.is_embedded(self._client, self._out) and embedded.add_runs(
            self._out, self._place, new, self._time
        )
        one_by_one = [child for child in unfinished if child.unit in existing or not at_once]
        for count, child in enumerate(one_by_one):
            on_progress(count / len(one_by_one))
            self._finish(child, self._fill(child, existing.get(child.unit)))
        if record.unit in done and self._rows and parent.data.tags.get(_ROWS) == "false":
            self._attach_files(parent)
        if record.unit not in done:
            self._attach_files(parent)
            view = views.leaderboard(self._result.summary, children)
            self._client.set_experiment_tag(self._experiment, views.tag_of(self._id), view)
            # Finish the parent last, so that a finished parent means all its child runs are complete.
            self._finish(record, parent)
        return len(deleted) + len(unfinished) + (record.unit not in done)

    def runs(self) -> dict[str, Run]:
        """By unit. A run that is in use is preferred to a deleted one."""
        found = stores.runs(self._client, self._experiment, f"tags.`foldwise.id` = '{self._id}'")
        found.sort(key=lambda run: run.info.lifecycle_stage != "deleted")
        return {run.data.tags["foldwise.unit"]: run for run in found}

    def _identified(self, record: Record, parent: Run | None = None) -> Record:
        tags = {"foldwise.id": self._id, "foldwise.kind": record.kind, "foldwise.unit": record.unit}
        tags |= {"mlflow.parentRunId": parent.info.run_id} if parent else {}
        provenance = self._result.provenance
        seconds = (
            provenance.get("fit_seconds", {}).get(record.unit, 0) if parent else provenance.get("seconds", 0)
        )
        return replace(record, tags=record.tags | tags, milliseconds=round(1000 * seconds))

    def _fill(self, record: Record, run: Run | None) -> Run:
        run = run or self._client.create_run(self._experiment, self._time, record.tags, record.name)
        metrics = [Metric(key, value, self._time, step) for key, value, step in record.metrics]
        self._client.log_batch(run.info.run_id, metrics, [Param(*item) for item in record.params.items()])
        return run

    def _finish(self, record: Record, run: Run) -> None:
        self._client.set_terminated(run.info.run_id, record.status, self._time + record.milliseconds)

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
        self.attach(parent, [path for path in self._result.folder.iterdir() if self._sends(path.name)])
        if self._rows and (self._result.folder / "model").is_dir():
            self.model(parent)
        self._client.set_tag(run_id, _ROWS, str(self._rows).lower())

    def _sends(self, name: str) -> bool:
        if self._rows:
            return name not in _TOO_LARGE_TO_COPY
        draws_rows = self._result.has("exhibits.json") and self._result.plot_data.get("fitted")
        return name in _WITHOUT_ROWS or (name in ("report.html", "figures") and not draws_rows)

    def attach(self, run: Run, paths: list[Path]) -> None:
        for path in sorted(paths):
            if path.is_dir():
                self._client.log_artifacts(run.info.run_id, str(path), path.name)
            else:
                self._client.log_artifact(run.info.run_id, str(path))

    def model(self, parent: Run) -> LoggedModel:
        run_id = parent.info.run_id
        found = self._client.search_logged_models([self._experiment], f"source_run_id = '{run_id}'")
        record = records.model(self._result)
        model = (
            found[0]
            if found
            else self._client.create_logged_model(
                self._experiment, record.name, run_id, record.tags, record.params
            )
        )
        if model.status != "READY":
            scores = [Metric(key, value, self._time, 0, model.model_id) for key, value, _ in record.metrics]
            known = {metric.key for metric in model.metrics or ()}
            self._client.log_batch(run_id, [score for score in scores if score.key not in known])
            self._client.log_model_artifacts(model.model_id, str(self._result.folder / "model"))
            self._client.finalize_logged_model(model.model_id, "READY")
        if not (parent.outputs and parent.outputs.model_outputs):
            self._client.log_outputs(run_id, [LoggedModelOutput(model.model_id, 0)])
        return model
