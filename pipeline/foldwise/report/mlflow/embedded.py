"""The SQLite store in --out. No other module knows MLflow's tables."""

import json
import os
import sqlite3
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Sequence
from contextlib import chdir, closing, suppress
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import Experiment

from foldwise.errors import RunError
from foldwise.report.mlflow.descriptions import ABOUT_FOLDS
from foldwise.report.mlflow.edits import Logged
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
    "inputs": "input_uuid source_type source_id destination_type destination_id step",
}
# A tag of an experiment: the folder under --out that holds its results.
FOLDER = "mlflow.foldwise.folder"
_NO_SOURCE = ("UNKNOWN", "", "")


def prepare(out: Out) -> None:
    """Makes or upgrades the store. That is done on a copy, which an interruption cannot corrupt."""
    try:
        with tempfile.TemporaryDirectory() as scratch:
            empty = _empty_store(Path(scratch))
            if not out.database.exists() or not out.database.stat().st_size:
                _copy(empty, out.database)
            elif (revision := _revision(out.database)) != _revision(empty):
                _upgrade(out, revision, Path(scratch) / "upgraded.db")
        _follow_move(out)
    except sqlite3.DatabaseError as error:
        if isinstance(error, sqlite3.OperationalError):  # locked, read-only or full: the file is sound
            raise
        raise RunError(
            f"{out.database} is damaged ({error}). Restore it from a backup. "
            "Failing that, rename it and keep it: `foldwise sync` rebuilds it as a command last saw it."
        ) from None


def add_runs(out: Out, experiment: Experiment, parent: str, records: Sequence[Record], started: int) -> bool:
    """Writes finished runs in one transaction, not three for each. False if the tables have changed."""
    rows: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
    for record in records:
        run = uuid.uuid4().hex
        times = (started, started + record.milliseconds)
        place = (f"{experiment.artifact_location}/{run}/artifacts", experiment.experiment_id)
        rows["runs"].append(
            (
                run,
                record.name,
                *_NO_SOURCE,
                record.tags["mlflow.user"],
                record.status,
                *times,
                "",
                "active",
                *place,
                None,
            )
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
        data = "SELECT source_id FROM inputs WHERE source_type = 'DATASET' AND destination_id = ?"
        for (dataset,) in connection.execute(data, [parent]).fetchall()[:1]:
            rows["inputs"] = [
                (uuid.uuid4().hex, "DATASET", dataset, "RUN", run[0], 0) for run in rows["runs"]
            ]
        for table, columns in _COLUMNS.items():
            names = columns.split()
            statement = f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
            connection.executemany(statement, rows[table])
    return True


def logged(out: Out) -> dict[tuple[str, str], dict[str, Logged]]:
    """Every result's runs, by its name and id, and then by unit. The client takes far longer."""
    query = """
        SELECT coalesce((SELECT f.value FROM experiment_tags f WHERE f.experiment_id = e.experiment_id
                         AND f.key = ?), e.name),
               run_uuid, r.status, r.lifecycle_stage = 'deleted', json_group_object(key, value)
        FROM runs r JOIN experiments e USING (experiment_id) JOIN tags USING (run_uuid)
        WHERE value != ? GROUP BY run_uuid ORDER BY r.lifecycle_stage DESC
    """
    found: dict[tuple[str, str], dict[str, Logged]] = defaultdict(dict)
    with closing(sqlite3.connect(out.database, timeout=60)) as connection:
        for name, run, status, deleted, text in connection.execute(query, [FOLDER, ABOUT_FOLDS]):
            if {"foldwise.id", "foldwise.unit"} <= (tags := json.loads(text)).keys():
                found[name, tags["foldwise.id"]][tags["foldwise.unit"]] = Logged(
                    run, status, bool(deleted), tags
                )
    return found


def has_registry(out: Out) -> bool:
    with closing(sqlite3.connect(out.database, timeout=60)) as connection:
        return bool(connection.execute("SELECT 1 FROM registered_models").fetchone())


def _copy(source: Path, target: Path) -> None:
    with (
        files.atomic(target) as temporary,
        closing(sqlite3.connect(source, timeout=60)) as stored,
        closing(sqlite3.connect(temporary)) as copy,
    ):
        stored.backup(copy)


def _empty_store(scratch: Path) -> Path:
    """Making one takes a second or two, so it is kept for each version of MLflow."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    kept = cache / "foldwise" / f"empty-mlflow-{mlflow.__version__}.db"
    with suppress(OSError, sqlite3.DatabaseError):
        if kept.exists() and _revision(kept):
            return kept
    with chdir(scratch):  # where it puts the default experiment's folder
        mlflow.MlflowClient(f"sqlite:///{scratch / kept.name}").search_experiments()
    with suppress(OSError, sqlite3.DatabaseError):
        _copy(scratch / kept.name, kept)
    return scratch / kept.name


def _revision(store: Path) -> str | None:
    with closing(sqlite3.connect(store, timeout=60)) as connection:
        if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchone():
            return connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]
    return None


def _upgrade(out: Out, revision: str | None, copy: Path) -> None:
    from mlflow.db import commands

    _copy(out.database, copy)
    try:
        commands.main(["upgrade", f"sqlite:///{copy}"], standalone_mode=False)
    except Exception as error:
        if "locate revision" not in str(error):
            raise
        raise RunError(
            f"{out.database} was written by a newer MLflow than {mlflow.__version__}, and is untouched. "
            "Install that MLflow or a later one."
        ) from None
    _copy(out.database, out.database.with_name(f"{out.database.name}.{revision}.backup"))
    _copy(copy, out.database)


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
