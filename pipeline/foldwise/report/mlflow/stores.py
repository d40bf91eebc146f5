"""Opening a tracking store: the user's, or the SQLite one inside --out."""

import filecmp
import os
import sqlite3
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import cast

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType
from mlflow.store.db import utils as database
from sqlalchemy import URL, create_engine

from foldwise.store import files
from foldwise.store.keys import digest
from foldwise.store.layout import Out

_LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


@cache
def connect(out: Out, uri: str | None) -> MlflowClient:
    if uri:
        return MlflowClient(uri, uri)
    prepare_embedded(out)
    # A URI cannot express every path (`?` ends it), so open the file relative to its folder.
    os.chdir(out.root)
    return MlflowClient(own := f"sqlite:///{out.database.name}", own)


def is_embedded(client: MlflowClient, out: Out) -> bool:
    return client.tracking_uri == f"sqlite:///{out.database.name}"


def prepare_embedded(out: Out) -> None:
    if not _is_current(out):
        _migrate(out)
    _follow_move(out)


def experiment_for(client: MlflowClient, out: Out, name: str) -> Experiment:
    found = client.get_experiment_by_name(name)
    if found is None:
        served = client.tracking_uri.startswith(("http", "databricks"))
        # Each store has folders of its own.
        key = (
            digest(name, length=8)
            if is_embedded(client, out)
            else digest(name, client.tracking_uri, length=8)
        )
        location = None if served else (out.artifacts / key).as_uri()
        tags = {"mlflow.experimentKind": "custom_model_development"}
        return client.get_experiment(client.create_experiment(name, location, tags))
    if found.lifecycle_stage == "deleted":  # MLflow never frees a deleted experiment's name
        # Restoring it revives every run in it, whoever deleted them and whenever.
        deleted = runs(client, found.experiment_id)
        client.restore_experiment(found.experiment_id)
        for run in deleted:
            client.delete_run(run.info.run_id)
    return found


def runs(client: MlflowClient, experiment_id: str, query: str = "") -> list[Run]:
    """Deleted ones too."""
    page = client.search_runs([experiment_id], query, ViewType.ALL)
    found = list(page)
    while page.token:
        page = client.search_runs([experiment_id], query, ViewType.ALL, page_token=page.token)
        found += page
    return found


def remove_orphans(out: Out, experiment: Experiment, result: Path) -> None:
    """Deletes the copies of a result's files that a lost embedded store left. Other files there stay."""
    folder = out.artifacts / digest(experiment.name, length=8)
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


def _is_current(out: Out) -> bool:
    if not out.database.exists():
        return False
    with closing(sqlite3.connect(out.database, timeout=60)) as connection:
        try:
            found = connection.execute("SELECT version_num FROM alembic_version").fetchone()
        except sqlite3.OperationalError as error:
            if "no such table" not in str(error):
                raise
            return False
    return found == (database._get_latest_schema_revision(),)


def _migrate(out: Out) -> None:
    """Creates or upgrades the store in memory, because an interrupted migration on disk would corrupt it."""
    engine = create_engine(URL.create("sqlite"))
    with engine.connect() as connection:
        memory = cast(sqlite3.Connection, connection.connection.driver_connection)
    if out.database.exists():
        with closing(sqlite3.connect(out.database)) as stored:
            stored.backup(memory)
    database._initialize_tables(engine)
    with files.atomic(out.database) as path, closing(sqlite3.connect(path)) as target:
        memory.backup(target)
    engine.dispose()


def _follow_move(out: Out) -> None:
    """Updates MLflow's absolute artifact paths after --out has been moved or copied."""
    here, marker = f"{out.artifacts.as_uri()}/", f"/{out.artifacts.name}/"
    with closing(sqlite3.connect(out.database, timeout=60)) as connection, connection:
        stored = connection.execute("SELECT artifact_location FROM experiments").fetchall()
        before = {
            place.rpartition(marker)[0] + marker
            for (place,) in stored
            if place.startswith("file:") and marker in place
        }
        for old in before - {here}:
            for table, column in _LOCATIONS:
                connection.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"here": here, "old": old},
                )
