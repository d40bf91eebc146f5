"""A result's run from the end of planning until the result is there, when the writer takes it over."""

import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Run, RunTag

from foldwise.config.plan import Plan
from foldwise.config.settings import Tracking
from foldwise.errors import redact
from foldwise.report.mlflow import descriptions, edits, records, stores, uploads, writer
from foldwise.store import lock
from foldwise.store.keys import digest
from foldwise.store.layout import Out
from foldwise.store.results import Result

# The name of a file that the command keeps locked for as long as it lives.
OWNER = "mlflow.foldwise.owner"
_SEARCH = "mlflow.foldwise.search"
_LONGEST_LOG = 50_000


def begin(
    out: Out,
    tracking: Tracking,
    plan: Plan,
    owner: Path,
    reach: int | None,
    on_progress: Callable[[float], None],
) -> str | None:
    """Finds or makes the run, and returns its id.

    A search carries on the run of one with a smaller budget. That is known only with `reach`, the steps that
    it will have at least: until then, it may return None.
    """
    client, entry = stores.connect(out, tracking.store), plan.entry
    experiment = stores.experiment_for(client, out, tracking, entry.name).experiment_id
    search = (
        digest(plan.search.key, plan.search.afterwards, length=12)
        if plan.search and plan.search.spaces
        else None
    )
    query = f"tags.`{_SEARCH}` = '{search}'" if search else f"tags.`{writer.PLANNED}` = '{entry.id}'"
    found = list(client.search_runs([experiment], query))
    run = next((one for one in found if one.data.tags[writer.PLANNED] == entry.id), None)
    if run and "foldwise.id" in run.data.tags:
        return None  # another command has finished it, or its folder was deleted by hand
    if not run and (earlier := [one for one in found if _is_free(client, out, one, owner.parent)]):
        if reach is None:
            return None
        shorter = [one for one in earlier if _steps(one) + ("foldwise.id" in one.data.tags) <= reach]
        run = max(shorter, key=_steps, default=None)
    before = _result_of(out, entry.name, run) if run else None
    if before:
        writer.log(out, tracking, before)  # for what was typed on its run
    note = descriptions.note_in(run.data.tags) if run and not before else ""
    tags = records.common_tags(plan.provenance, plan.metric, plan.settings.seed) | {
        "foldwise.kind": entry.kind,
        "foldwise.unit": "parent",
        "mlflow.runName": f"{'search' if search else entry.kind} in progress",
        writer.PLANNED: entry.id,
        OWNER: owner.name,
        **({_SEARCH: search} if search else {}),
    }
    labels = plan.request.labels.model_copy(update={"note": plan.request.labels.note or note})
    tags |= edits.tags_for(labels, f"Started by: {_in_one_line(plan.provenance['reproduce'])}")
    if not run:
        return client.create_run(experiment, records.start_of(plan.provenance), tags).info.run_id
    if before:  # first, or what is cleared below would count as deleted from that result
        client.delete_tag(run.info.run_id, "foldwise.id")
    client.log_batch(run.info.run_id, tags=[RunTag(*tag) for tag in tags.items()])
    client.update_run(run.info.run_id, "RUNNING")
    if before:  # the shorter search's result moves to a run of its own, with its labels
        for key in {
            *edits.Logged.of(run).labels(labels).tags,
            edits.NOTE,
        } & run.data.tags.keys() - tags.keys():
            client.delete_tag(run.info.run_id, key)
        for model in uploads.models_of(client, run):
            client.delete_logged_model(model.model_id)
        writer.log(out, tracking, before, on_progress)
    return run.info.run_id


def advance(out: Out, tracking: Tracking, run_id: str, curve: Sequence[float | None]) -> None:
    writer.extend_curve(stores.connect(out, tracking.store), run_id, curve, int(1000 * time.time()))


def fail(out: Out, tracking: Tracking, run_id: str, message: str, logs: Path) -> None:
    client = stores.connect(out, tracking.store)
    if "foldwise.id" in (run := client.get_run(run_id)).data.tags:
        return  # another command has finished it
    text = "".join(path.read_text(encoding="utf-8", errors="replace") for path in sorted(logs.glob("*.log")))
    if not tracking.sends_rows(out.root):  # an estimator may have printed some
        text = "".join(re.findall(r'^(?:Traceback .*|  File ".*)\n', text, re.M))
    client.log_text(run_id, redact(f"{message}\n\n{text[-_LONGEST_LOG:]}"), "failure.log")
    _end(client, run, "FAILED", f"**Failed.** {_in_one_line(message)} Its log is under Artifacts.")


def drop(out: Out, tracking: Tracking, run_id: str) -> None:
    """Deletes the run unless the result took it over. A search can end on a result that has a run already."""
    client = stores.connect(out, tracking.store)
    run = client.get_run(run_id)
    if "foldwise.id" not in run.data.tags and run.info.lifecycle_stage != "deleted":
        client.set_terminated(run_id, "KILLED")
        client.delete_run(run_id)


def mark_killed(client: MlflowClient, owners: Sequence[Path]) -> None:
    for owner in owners:
        query = f"tags.`{OWNER}` = '{owner.name}' and attributes.status = 'RUNNING'"
        for run in stores.runs(client, [one.experiment_id for one in stores.experiments(client)], query):
            if run.info.lifecycle_stage != "deleted":
                under = f"tags.mlflow.parentRunId = '{run.info.run_id}' and attributes.status = 'RUNNING'"
                for child in client.search_runs([run.info.experiment_id], under):
                    client.set_terminated(child.info.run_id, "KILLED")
                command = _in_one_line(run.data.tags["foldwise.reproduce"])
                _end(client, run, "KILLED", f"**Stopped.** To carry on: {command}")
        owner.unlink(missing_ok=True)


def _end(client: MlflowClient, run: Run, status: str, why: str) -> None:
    tags = descriptions.tags_for(why, descriptions.note_in(run.data.tags))
    tags["mlflow.runName"] = run.info.run_name.replace(
        "in progress", "failed" if status == "FAILED" else "stopped"
    )
    client.log_batch(run.info.run_id, tags=[RunTag(*tag) for tag in tags.items()])
    client.set_terminated(run.info.run_id, status)


def _is_free(client: MlflowClient, out: Out, run: Run, owners: Path) -> bool:
    """Not in use by a command, another folder or the registry."""
    if "foldwise.id" not in run.data.tags:
        owner = owners / run.data.tags[OWNER]
        return run.info.status != "RUNNING" or (owner.exists() and not lock.is_held(owner))
    result = _result_of(out, stores.folder_of(client.get_experiment(run.info.experiment_id)), run)
    registered = client.search_model_versions(f"run_id = '{run.info.run_id}'")
    return run.info.status == "FINISHED" and result is not None and not registered


def _result_of(out: Out, name: str, run: Run) -> Result | None:
    result = Result(out.result(name, run.data.tags.get("foldwise.id", "none")))
    return result if result.has("summary.json") else None


def _steps(run: Run) -> int:
    return int(run.data.tags.get(writer.STEPS, 0))


def _in_one_line(text: str) -> str:
    return descriptions.as_markdown(" ".join(text.split()))
