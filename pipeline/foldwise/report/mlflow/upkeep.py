"""Keeps a store tidy: ends the runs of killed commands, saves what was typed there, and removes results."""

import shutil
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from mlflow.entities import RunTag

from foldwise.config.settings import Tracking
from foldwise.errors import InputError
from foldwise.report.mlflow import backup, edits, embedded, live, stores, subjects, uploads, writer
from foldwise.store import lock, notes
from foldwise.store.layout import Out


def catch_up(out: Out, tracking: Tracking, *, quickly: bool = False) -> None:
    """Only the store inside --out can be searched for edits cheaply. `sync` does so in any other."""
    with writer.explained():
        client = stores.connect(out, tracking.store)
        live.mark_killed(client, lock.abandoned(out.owners(tracking.store_key)))
        logged = embedded.logged(out) if stores.is_embedded(client, out) else {}
        for (name, _), runs in logged.items():
            with suppress(InputError):  # its folder is damaged or gone
                stored = subjects.stored_at(out, name, next(iter(runs.values())).tags)
                is_open = any(
                    run.status in ("RUNNING", "KILLED") and not run.deleted for run in runs.values()
                )
                if is_open or not edits.are_settled(notes.read(stored), runs):
                    writer.log(out, tracking, stored)
        backup.update(out, tracking, if_any=quickly)


def remove(out: Out, tracking: Tracking, name: str, result_id: str) -> int:
    """Deletes a result's runs, its model and their files under --out. Returns how many runs."""
    with writer.explained():
        client = stores.connect(out, tracking.store)
        found = stores.experiment_named(client, name)
        runs = (
            stores.runs(client, [found.experiment_id], f"tags.`foldwise.id` = '{result_id}'") if found else []
        )
        if runs:
            stores.experiment_for(client, out, tracking, name)  # one that was deleted cannot be written to
        for run in runs:
            client.restore_run(run.info.run_id)
            if run.data.tags["foldwise.unit"] == "parent":
                for model in uploads.models_of(client, run):
                    _remove_files(out, model.artifact_location)
                    client.delete_logged_model(model.model_id)
                _remove_files(out, run.info.artifact_uri)
            # MLflow only hides it. Under its id, it would keep a rerun of the experiment from being logged.
            client.log_batch(run.info.run_id, tags=[RunTag("foldwise.id", f"removed {result_id}")])
            client.delete_run(run.info.run_id)
        return len(runs)


def _remove_files(out: Out, uri: str) -> None:
    folder = Path(url2pathname(urlparse(uri).path)).parent
    if uri.startswith("file:") and out.artifacts in folder.parents[1:]:
        shutil.rmtree(folder, ignore_errors=True)
