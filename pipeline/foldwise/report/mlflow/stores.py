"""Opening a tracking store: the user's, or the SQLite one inside --out."""

import filecmp
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType
from mlflow.exceptions import MlflowException

from foldwise.config.settings import Tracking
from foldwise.errors import RunError, redact
from foldwise.report.mlflow import embedded, views
from foldwise.store import registered
from foldwise.store.keys import digest
from foldwise.store.layout import Out, folder_name

KIND = ("mlflow.experimentKind", "custom_model_development")


@cache
def connect(out: Out, uri: str | None) -> MlflowClient:
    if uri:
        _check_listening(uri)
        return MlflowClient(uri, uri)
    embedded.prepare(out)
    # A URI cannot express every path (`?` ends it), so open the file relative to its folder.
    os.chdir(out.root)
    return MlflowClient(own := f"sqlite:///{out.database.name}", own)


def _check_listening(uri: str) -> None:
    """The client retries for minutes, which suits a busy server but not one that was never started."""
    address = redact(uri).replace("***@", "")
    if address.startswith("http"):
        try:
            urlopen(f"{address.rstrip('/')}/health", timeout=5).close()
        except (OSError, HTTPException) as error:
            if isinstance(getattr(error, "reason", None), ConnectionRefusedError | socket.gaierror):
                raise RunError(f"no server answers at {address}") from None


def is_embedded(client: MlflowClient, out: Out) -> bool:
    return client.tracking_uri == f"sqlite:///{out.database.name}"


def experiment_named(client: MlflowClient, name: str) -> Experiment | None:
    """It may have been renamed in the UI."""
    found = client.get_experiment_by_name(name)
    if found is None:
        return next(
            iter(
                client.search_experiments(
                    ViewType.ALL, filter_string=f"tags.`{embedded.FOLDER}` = '{folder_name(name)}'"
                )
            ),
            None,
        )
    if embedded.FOLDER not in found.tags and found.lifecycle_stage != "deleted":
        client.set_experiment_tag(found.experiment_id, embedded.FOLDER, folder_name(name))
    return found


def folder_of(experiment: Experiment) -> str:
    return experiment.tags.get(embedded.FOLDER) or folder_name(experiment.name)


def experiment_for(client: MlflowClient, out: Out, tracking: Tracking, name: str) -> Experiment:
    found = experiment_named(client, name)
    if found is None:
        served = client.tracking_uri.startswith(("http", "databricks"))
        folder = _artifacts_of(out, name, *([] if is_embedded(client, out) else [client.tracking_uri]))
        location = None if served else folder.as_uri()
        typed = registered.read(out, tracking.store_key).experiments.get(folder_name(name), {})
        tags = dict([KIND, views.results().tag, (embedded.FOLDER, folder_name(name))]) | typed
        return client.get_experiment(client.create_experiment(name, location, tags))
    if found.lifecycle_stage == "deleted":  # MLflow never frees a deleted experiment's name
        # Restoring it revives every run in it, whoever deleted them and whenever.
        deleted = runs(client, [found.experiment_id])
        client.restore_experiment(found.experiment_id)
        for run in deleted:
            client.delete_run(run.info.run_id)
    return found


def runs(client: MlflowClient, experiment_ids: list[str], query: str = "") -> list[Run]:
    """Deleted ones too."""
    return pages(client.search_runs, experiment_ids, query, ViewType.ALL)


def experiments(client: MlflowClient) -> list[Experiment]:
    return pages(client.search_experiments)


def pages(search: Callable[..., Any], *arguments: Any) -> list[Any]:
    found = list(page := search(*arguments))
    while page.token:
        found += (page := search(*arguments, page_token=page.token))
    return found


def if_there(get: Callable[..., Any], *keys: str) -> Any:
    try:
        return get(*keys)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
    return None


def remove_orphans(out: Out, experiment: Experiment, result: Path) -> None:
    """Deletes the copies of a result's files that a lost embedded store left. Other files there stay."""
    folder = _artifacts_of(out, experiment.name)
    for own, pattern in (
        (result, "*/artifacts/summary.json"),
        (result / "model", "models/*/artifacts/MLmodel"),
    ):
        for marker in folder.glob(pattern):
            if (own / marker.name).is_file() and filecmp.cmp(marker, own / marker.name, shallow=False):
                for copy in sorted(marker.parents[1].rglob("*"), reverse=True):
                    original = own / os.path.relpath(copy, marker.parent)
                    with suppress(OSError):
                        if copy.is_dir():
                            copy.rmdir()
                        elif filecmp.cmp(copy, original, shallow=False):
                            copy.unlink()
                with suppress(OSError):
                    marker.parents[1].rmdir()


def _artifacts_of(out: Out, experiment: str, *other_store: str) -> Path:
    """Each store has folders of its own."""
    return out.artifacts / digest(experiment, *other_store, length=8)
