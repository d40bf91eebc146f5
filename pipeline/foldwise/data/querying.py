"""Reads a query's rows into a Parquet file, which is then read like any other."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import quote
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy
import sqlparse

from foldwise.errors import InputError, redact, redact_url
from foldwise.store import files
from foldwise.store.keys import digest

_READ_ONLY = dict.fromkeys(("postgresql", "mysql", "mariadb", "oracle"), "SET TRANSACTION READ ONLY")
_READ_ONLY["sqlite"] = "PRAGMA query_only = ON"
_ROWS_AT_ONCE = 50_000


def snapshot(url: str, query: str, folder: Path) -> Path:
    """Named by its content, and in the order of its rows' hashes: a database's own order can change."""
    table, hashes = rows_of(url, query)
    order = np.argsort(hashes, kind="stable")
    path = folder / f"{digest(table.column_names, hashes[order], length=20)}.parquet"
    if not path.exists():
        with files.atomic(path) as temporary:
            pq.write_table(table.take(order), temporary)
    return path


def write(url: str, query: str, path: Path) -> Path:
    """In the query's order."""
    pq.write_table(rows_of(url, query)[0], path)
    return path


def rows_of(url: str, query: str) -> tuple[pa.Table, np.ndarray]:
    """With a hash of each row."""
    hashes = bytearray()
    with _answer_to(url, query) as result:
        names = list(result.keys())
        columns: list[list[pa.Array]] = [[] for _ in names]
        for part in result.partitions(_ROWS_AT_ONCE):
            rows = [tuple(map(_plain, row)) for row in part]
            hashes += b"".join(hashlib.blake2b(repr(row).encode(), digest_size=16).digest() for row in rows)
            for column, values in zip(columns, zip(*rows, strict=True), strict=True):
                column.append(_array(values))
    if not hashes:
        raise InputError("data.query gives no rows.")
    return pa.table(list(map(_joined, columns)), names), np.frombuffer(hashes, "S16")


@contextmanager
def _answer_to(url: str, query: str) -> Iterator[Any]:
    """The transaction is never committed."""
    # A second statement could end the read-only transaction.
    statements = [
        one for one in sqlparse.split(query) if sqlparse.format(one, strip_comments=True).strip("; \n")
    ]
    if len(statements) != 1:
        raise InputError("data.query must be one SELECT statement.")
    parsed = _parsed(url)
    backend = parsed.get_backend_name()
    if backend not in _READ_ONLY and sqlparse.parse(statements[0])[0].get_type() != "SELECT":
        raise InputError("data.query must be one SELECT statement.")
    try:
        with sqlalchemy.create_engine(parsed, poolclass=sqlalchemy.NullPool).connect() as connection:
            if backend in _READ_ONLY:
                connection.exec_driver_sql(_READ_ONLY[backend])
            yield connection.execution_options(no_parameters=True, stream_results=True).exec_driver_sql(
                statements[0]
            )
    except ImportError as error:
        raise InputError(f"data.url needs a database driver that is not installed: {error.name}.") from None
    except (sqlalchemy.exc.SQLAlchemyError, ValueError, TypeError) as error:
        said = " ".join(str(getattr(error, "orig", error)).split())
        for form in (parsed.password, quote(parsed.password)) if parsed.password else ():
            said = said.replace(form, "***")
        raise InputError(f"The query failed on {redact_url(url)}: {redact(said)}") from None


def _parsed(url: str) -> sqlalchemy.URL:
    """Its errors quote nothing, since any part of a malformed URL may be the password."""
    try:
        parsed = sqlalchemy.make_url(url)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise InputError("data.url is not a URL such as postgresql://USER:PASSWORD@HOST/DATABASE.") from None
    if "@" in f"{parsed.host}{parsed.database}" and parsed.password:
        raise InputError("data.url: write an @ in the password as %40.")
    is_file = parsed.get_backend_name() == "sqlite" and "uri" not in parsed.query
    if is_file and not Path(parsed.database or "").is_file():
        raise InputError(f"data.url: there is no file '{parsed.database or ''}'.")
    return parsed


def _plain(value: Any) -> Any:
    """As a type that Parquet has, whatever the session's time zone."""
    if isinstance(value, Decimal):
        return (
            int(value)
            if value.is_finite() and value == value.to_integral() and abs(value) < 2**63
            else float(value)
        )
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC)
    if isinstance(value, bytes | memoryview):
        return value.hex()
    if isinstance(value, dict):
        return json.dumps(value, sort_keys=True)
    return str(value) if isinstance(value, UUID) or (isinstance(value, time) and value.tzinfo) else value


def _array(values: Sequence[Any]) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):  # a column of SQLite can hold any mix of types
        return pa.array([value if value is None else str(value) for value in values], pa.string())


def _joined(parts: list[pa.Array]) -> pa.ChunkedArray:
    try:
        return pa.concat_tables([pa.table([part], ["x"]) for part in parts], promote_options="permissive")[
            "x"
        ]
    except pa.ArrowException:
        return pa.chunked_array([part.cast(pa.string()) for part in parts])
