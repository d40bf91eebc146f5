"""The SQLite store in --out. No other module knows MLflow's tables or its migration functions."""

import os
import shutil
import sqlite3
import uuid
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, cast

import mlflow
from mlflow.entities import Experiment
from mlflow.store.db import utils as database
from sqlalchemy import URL, create_engine

from foldwise.report.mlflow.records import Record
from foldwise.store import files
from foldwise.store.layout import Out

_LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)
# The columns that `add_runs` fills. If a later MLflow has others, runs are logged one by one instead.
_COLUMNS = {
    "runs": "run_uuid name source_type source_name entry_point_name user_id status start_time end_time "
    "source_version lifecycle_stage artifact_uri experiment_id deleted_time",
    "tags": "key value run_uuid",
    "params": "key value run_uuid",
    "metrics": "key value timestamp step is_nan run_uuid",
    "latest_metrics": "key value timestamp step is_nan run_uuid",
}
_NO_SOURCE = ("UNKNOWN", "", "", "unknown")


def prepare(out: Out) -> None:
    # Making a store takes a second or two, so an empty one is kept for each version of MLflow.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    empty = cache / "foldwise" / f"empty-mlflow-{mlflow.__version__}.db"
    is_new = not out.database.exists() or not out.database.stat().st_size
    if is_new:
        with suppress(OSError, sqlite3.DatabaseError):
            if _is_current(empty):
                _copy(empty, out.database)
    if not _is_current(out.database):
        _migrate(out)
        if is_new:
            with suppress(OSError):
                _copy(out.database, empty)
    _follow_move(out)


def add_runs(out: Out, experiment: Experiment, records: Sequence[Record], started: int) -> bool:
    """Writes finished runs in one transaction, not three for each. False if the tables have changed."""
    rows: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
    for record in records:
        run = uuid.uuid4().hex
        times = (started, started + record.milliseconds)
        place = (f"{experiment.artifact_location}/{run}/artifacts", experiment.experiment_id)
        rows["runs"].append(
            (run, record.name, *_NO_SOURCE, record.status, *times, "", "active", *place, None)
        )
        rows["tags"] += [(*tag, run) for tag in (record.tags | {"mlflow.runName": record.name}).items()]
        rows["params"] += [(*param, run) for param in record.params.items()]
        in_order = sorted(set(record.metrics), key=lambda metric: (metric[2], metric[1]))
        metrics = [(key, value, started, step, False, run) for key, value, step in in_order]
        rows["metrics"] += metrics
        rows["latest_metrics"] += {metric[0]: metric for metric in metrics}.values()
    with closing(sqlite3.connect(out.database, timeout=60)) as connection, connection:
        for table, columns in _COLUMNS.items():
            found = {column[1] for column in connection.execute(f"PRAGMA table_info({table})")}
            if found != set(columns.split()):
                return False
        for table, columns in _COLUMNS.items():
            names = columns.split()
            statement = f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
            connection.executemany(statement, rows[table])
    return True


def _copy(source: Path, target: Path) -> None:
    with files.atomic(target) as temporary:
        shutil.copyfile(source, temporary)


def _is_current(store: Path) -> bool:
    if not store.exists():
        return False
    with closing(sqlite3.connect(store, timeout=60)) as connection:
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
