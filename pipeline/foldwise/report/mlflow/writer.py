"""Logs a finished result. Runs are found by tag, so logging again only completes what is missing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from mlflow import MlflowClient
from mlflow.entities import (
    DatasetInput,
    Experiment,
    InputTag,
    LoggedModel,
    Metric,
    Param,
    Run,
    RunTag,
)

from foldwise.config.settings import Tracking
from foldwise.errors import InputError, RunError, explain
from foldwise.report.mlflow import descriptions, edits, embedded, stores, subjects, uploads
from foldwise.report.mlflow.records import Record
from foldwise.report.mlflow.subjects import CAMPAIGN
from foldwise.store import notes
from foldwise.store.layout import Out
from foldwise.store.notes import Notes
from foldwise.store.results import Result

# Tags that the UI does not show: the id that a run was planned under, and how far its curve goes.
PLANNED, STEPS = "mlflow.foldwise.planned", "mlflow.foldwise.steps"
_DONE = ("FINISHED", "FAILED")
_CURVE = "best_so_far"
_FOR_TRAINING = InputTag("mlflow.data.context", "training")


def log(
    out: Out, tracking: Tracking, result: Result, on_progress: Callable[[float], None] = lambda share: None
) -> int:
    """Returns how many runs it added or completed."""
    with explained():
        return _Writer(out, tracking, result).write(on_progress)


def update(out: Out, tracking: Tracking, result: Result) -> None:
    """Only if the store has its run already."""
    with explained():
        if stores.experiment_named(stores.connect(out, tracking.store), result.summary.name):
            writer = _Writer(out, tracking, result)
            if "parent" in writer.runs():
                writer.write()


def logged_model(out: Out, tracking: Tracking, result: Result) -> LoggedModel:
    """For the registry: sends the model whatever `tracking.rows` says, and what a comparison needs."""
    with explained():
        writer = _Writer(out, tracking, result)
        writer.revive()
        writer.write()
        parent = writer.runs()["parent"]
        client = stores.connect(out, tracking.store)
        if not tracking.sends_rows(out.root):
            uploads.send_for_comparing(client, result, parent)
        return uploads.model(client, result, parent)


def extend_curve(client: MlflowClient, run_id: str, curve: Sequence[float | None], when: int) -> None:
    """Adds the steps that the run lacks. Logged twice at different times, a step would have two points."""
    known = {point.step for point in client.get_metric_history(run_id, _CURVE)}
    steps = ((step, best) for step, best in enumerate(curve, 1) if best is not None and step not in known)
    if points := [Metric(_CURVE, best, when, step) for step, best in steps]:
        client.log_batch(run_id, points, tags=[RunTag(STEPS, str(max(len(curve), *known, 0)))])


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise RunError(" ".join(explain(error).split())[:500]) from None


class _Writer:
    def __init__(self, out: Out, tracking: Tracking, result: Result) -> None:
        self._client, self._rows = stores.connect(out, tracking.store), tracking.sends_rows(out.root)
        self._out, self._tracking, self._result, self._subject = out, tracking, result, subjects.of(result)
        self._is_embedded = stores.is_embedded(self._client, out)
        # A fixed timestamp lets MLflow deduplicate a metric that is logged twice.
        self._time = self._subject.started

    def write(self, on_progress: Callable[[float], None] = lambda share: None) -> int:
        existing, said = self.runs(), notes.read(self._result)
        if "parent" not in existing and "parent" in said.deleted:
            return 0
        if "parent" not in existing:
            if self._place.lifecycle_stage == "deleted":
                self._opened()
            existing |= self._adopted()
        if not existing and self._is_embedded:
            stores.remove_orphans(self._out, self._place, self._result.folder)
        try:
            record, *children = self._subject.records(self._place.experiment_id, said)
        except (OSError, ValueError, KeyError) as error:
            raise self._result.damaged("", explain(error)) from None
        for one in (record, *children):
            one.tags |= {
                "foldwise.id": self._subject.id,
                "foldwise.kind": one.kind,
                "foldwise.unit": one.unit,
            }
        own_lines = {one.unit: one.description for one in (record, *children)}
        logged = {unit: self._as_logged(run, own_lines.get(unit, "")) for unit, run in existing.items()}
        said = edits.merge(self._client, self._result, logged, own_lines)
        if "parent" in said.deleted:
            return 0
        parent = existing.get("parent")
        is_done = parent is not None and parent.info.status == "FINISHED"
        if not parent or not is_done:
            parent = self._fill(self._labelled(record, said), parent)
            self._add_dataset(parent, _FOR_TRAINING)
        added = self._write_children(children, existing, parent, said, on_progress)
        for key, value in (view.tag for view in self._subject.views(said, record)):
            if key not in self._place.tags:
                self._client.set_experiment_tag(self._place.experiment_id, key, value)
        if is_done:  # it may have joined a campaign, or be an earlier release's
            has_joined = parent.data.tags.get(CAMPAIGN) != record.tags.get(CAMPAIGN)
            tags = {key: value for key, value in record.tags.items() if key.startswith("foldwise.")}
            self._retag(
                parent, tags | (edits.tags_for(said.result, record.description) if has_joined else {})
            )
        if not is_done or (self._rows and parent.data.tags.get(uploads.ROWS) == "false"):
            self._subject.send_files(self._client, parent, self._rows)
        if not is_done:
            if curve := self._subject.curve():
                extend_curve(self._client, parent.info.run_id, curve, self._time + record.milliseconds)
            # Finish the parent last, so that a finished parent means all its child runs are complete.
            self._finish(record, parent)
        if (added or not is_done) and (said.result or said.children):  # so that they count as seen
            logged = {unit: edits.Logged.of(run) for unit, run in self.runs().items()}
            edits.merge(self._client, self._result, logged, own_lines)
        return added + (not is_done)

    def revive(self) -> None:
        """Brings back its parent, if that was deleted."""
        self._opened()
        if parent := self.runs().get("parent"):
            self._client.restore_run(parent.info.run_id)
        with notes.editing(self._result) as said:
            said.deleted = [unit for unit in said.deleted if unit != "parent"]

    def runs(self) -> dict[str, Run]:
        """By unit. A run that is in use is preferred to a deleted one."""
        query = f"tags.`foldwise.id` = '{self._subject.id}'"
        found = stores.runs(self._client, [self._place.experiment_id], query)
        found.sort(key=lambda run: run.info.lifecycle_stage != "deleted")
        return {run.data.tags["foldwise.unit"]: run for run in found}

    @cached_property
    def _place(self) -> Experiment:
        """To read from. It may be one that was deleted."""
        return stores.experiment_named(self._client, self._subject.name) or self._opened()

    def _opened(self) -> Experiment:
        return stores.experiment_for(self._client, self._out, self._tracking, self._subject.name)

    def _adopted(self) -> dict[str, Run]:
        """The run that was opened when it was planned."""
        query = f"tags.`{PLANNED}` = '{self._subject.planned}'"
        found = self._client.search_runs([self._place.experiment_id], query)
        return {run.data.tags["foldwise.unit"]: run for run in found if "foldwise.id" not in run.data.tags}

    def _as_logged(self, run: Run, own_lines: str) -> edits.Logged:
        """A run of an earlier release does not say which lines of its description are foldwise's."""
        logged = edits.Logged.of(run)
        if descriptions.OWN_LINES not in logged.tags and descriptions.OWN_LINES in descriptions.tags_for(
            own_lines
        ):
            links = [
                line
                for line in logged.tags.get(descriptions.TAG, "").splitlines()
                if line.startswith(f"[{subjects.TO_LEADERBOARD}]")
            ]
            logged.tags[descriptions.OWN_LINES] = descriptions.marks_of([*links, *own_lines.splitlines()])
            if not logged.deleted:
                self._client.set_tag(logged.id, descriptions.OWN_LINES, logged.tags[descriptions.OWN_LINES])
        return logged

    @staticmethod
    def _labelled(record: Record, said: Notes) -> Record:
        return replace(
            record, tags=record.tags | edits.tags_for(edits.of_unit(said, record.unit), record.description)
        )

    def _write_children(
        self,
        children: list[Record],
        existing: dict[str, Run],
        parent: Run,
        said: Notes,
        on_progress: Callable[[float], None],
    ) -> int:
        under = {"mlflow.parentRunId": parent.info.run_id}
        children = [replace(one, tags=one.tags | under) for one in children if one.unit not in said.deleted]
        new = [self._labelled(child, said) for child in children if child.unit not in existing]
        at_once = self._is_embedded and embedded.add_runs(
            self._out, self._place, parent.info.run_id, new, self._time
        )
        one_by_one, added = [child for child in children if child.unit in existing or not at_once], len(new)
        for count, child in enumerate(one_by_one):
            on_progress(count / len(one_by_one))
            if (run := existing.get(child.unit)) and run.info.status in _DONE:
                self._retag(run, {key: child.tags[key] for key in (*under, CAMPAIGN) if key in child.tags})
                continue
            added, run = added + bool(run), self._fill(self._labelled(child, said), run)
            self._add_dataset(run)
            self._finish(child, run)
        return added

    def _fill(self, record: Record, run: Run | None) -> Run:
        if run:
            self._retag(run, record.tags | {"mlflow.runName": record.name})
        run = run or self._client.create_run(self._place.experiment_id, self._time, record.tags, record.name)
        metrics = [Metric(key, value, self._time, step) for key, value, step in record.metrics]
        params = [Param(key, value) for key, value in record.params.items() if key not in run.data.params]
        self._client.log_batch(run.info.run_id, metrics, params)
        return run

    def _add_dataset(self, run: Run, *tags: InputTag) -> None:
        if self._subject.dataset:
            self._client.log_inputs(run.info.run_id, [DatasetInput(self._subject.dataset, list(tags))])

    def _retag(self, run: Run, tags: dict[str, str]) -> None:
        if changed := [RunTag(key, value) for key, value in tags.items() if run.data.tags.get(key) != value]:
            self._client.log_batch(run.info.run_id, tags=changed)

    def _finish(self, record: Record, run: Run) -> None:
        self._client.set_terminated(run.info.run_id, record.status, self._time + record.milliseconds)
