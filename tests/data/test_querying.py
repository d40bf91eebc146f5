"""Tables from a real PostgreSQL, and from SQLite."""

import os
import sqlite3
from contextlib import closing
from datetime import date
from decimal import Decimal
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
import sqlalchemy
import tables
from commands import foldwise, run, snakemake
from in_process import plan
from servers import postgresql

from foldwise import InputError
from foldwise.config.settings import Data
from foldwise.data import querying
from foldwise.data.reading import read_table
from foldwise.errors import redact

PASSWORD = "tiger lily&9"
WORDS = ("data.target=sale", "model=logistic", "explain=false")


@pytest.fixture(scope="module")
def url():
    with postgresql(PASSWORD) as port:
        url = f"postgresql+psycopg2://me:{quote(PASSWORD)}@127.0.0.1:{port}/postgres"
        with sqlalchemy.create_engine(url).begin() as connection:
            tables.calls(200).to_sql("calls", connection, index=False)
        yield url


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "calls.db")) as connection:
        tables.calls(200).to_sql("calls", connection, index=False)
    return f"sqlite:///{tmp_path / 'calls.db'}"


def holds_password(*texts, folder):
    contents = [
        *(text.encode() for text in texts),
        *(path.read_bytes() for path in folder.rglob("*") if path.is_file()),
    ]
    return any(b"tiger" in content or b"lily" in content for content in contents)


@pytest.mark.postgres
def test_types_arrive_as_from_parquet(tmp_path, url):
    query = """SELECT * FROM (VALUES
        (1, 1.50::numeric, true, '2030-01-01 01:30+02'::timestamptz, '2030-05-06'::date, '007',
            interval '90 minutes'),
        (NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        (3, 2, false, '2030-07-01 00:00-05', '2030-05-07', '100%', interval '1 day')
        ) AS t(whole, exact, flag, zoned, day, code, span), (SELECT 'a:b' AS other) AS u -- :no_parameter"""
    same = {
        "whole": pd.array([1, None, 3], "Int64"),
        "exact": [Decimal("1.50"), None, Decimal("2.00")],
        "flag": pd.array([True, None, False], "boolean"),
        "zoned": pd.to_datetime(["2030-01-01 01:30+02", None, "2030-07-01 00:00-05"], utc=True),
        "day": [date(2030, 5, 6), None, date(2030, 5, 7)],
        "code": ["007", None, "100%"],
        "span": pd.to_timedelta(["90min", None, "1D"]),
        "other": "a:b",
    }
    pd.DataFrame(same).to_parquet(tmp_path / "same.parquet")
    in_tokyo = f"{url}?options={quote('-c timezone=Asia/Tokyo')}"
    read = read_table(querying.write(in_tokyo, query, tmp_path / "rows.parquet"))
    pd.testing.assert_frame_equal(read.frame, read_table(tmp_path / "same.parquet").frame)
    assert querying.snapshot(url, query, tmp_path) == querying.snapshot(in_tokyo, query, tmp_path)


@pytest.mark.parametrize("database", [pytest.param("url", marks=pytest.mark.postgres), "sqlite"])
def test_a_query_changes_nothing_and_its_order_does_not_matter(tmp_path, request, database):
    url = request.getfixturevalue(database)
    before = querying.snapshot(url, "SELECT * FROM calls ORDER BY minutes;", tmp_path)
    for query in (
        "DELETE FROM calls RETURNING *",
        "WITH gone AS (DELETE FROM calls RETURNING *) SELECT * FROM gone",
        "SELECT 1; COMMIT; DROP TABLE calls",
        "DROP TABLE calls",
    ):
        with pytest.raises(InputError):
            querying.rows_of(url, query)
    after = querying.snapshot(url, "SELECT * FROM calls ORDER BY noise", tmp_path / "other")
    assert after.name == before.name and pd.read_parquet(after).equals(pd.read_parquet(before))


@pytest.mark.postgres
def test_a_run_keeps_its_rows_and_never_its_password(tmp_path, url):
    with sqlalchemy.create_engine(url).begin() as connection:
        connection.exec_driver_sql("CREATE TABLE moving AS SELECT * FROM calls")
    given, said = ("data.query=SELECT * FROM moving WHERE job NOT LIKE 'x%'", *WORDS), []

    def give(*words, **options):
        done = foldwise(*words, cwd=tmp_path, **options)
        said.extend([done.stdout, done.stderr])
        return done.stdout

    give("run", f"data.url={url}", *given, "-v")
    give("run", f"data.url={url.replace(quote(PASSWORD), PASSWORD)}", *given, "seed=1")
    (again,) = run(tmp_path / "results", *given, env=os.environ | {"FOLDWISE_DATA_URL": url})
    assert again["cells"]["computed"] == 0
    with sqlalchemy.create_engine(url).begin() as connection:
        connection.exec_driver_sql("DELETE FROM moving WHERE minutes > 1")
    give("prune")
    assert give("verify", again["path"]).strip() == "identical"
    assert run(tmp_path / "results", f"data.url={url}", *given)[0]["id"] != again["id"]
    kept = give(
        "predict",
        "latest",
        f"data.url={url}",
        "data.query=SELECT * FROM calls ORDER BY minutes",
        "--keep",
        "minutes",
    )
    assert len(minutes := [float(line.split(",")[0]) for line in kept.split()[1:]]) == 200 and np.all(
        np.diff(minutes) >= 0
    )

    for wrong in (
        url.replace("%269", "%268"),
        url.replace("%269", "@9"),
        url.replace("postgresql+psycopg2", "nosuch"),
    ):
        give("run", f"data.url={wrong}", *given, status=2)
        give("predict", "latest", f"data.url={wrong}", given[0], status=2)
    assert "password authentication failed" in " ".join(" ".join(said).split())
    assert not holds_password(*said, folder=tmp_path)


@pytest.mark.slow
def test_a_module_runs_its_query_in_the_plan_rule(tmp_path, sqlite):
    overrides = [
        f"data.url={sqlite}",
        "data.query=SELECT * FROM calls",
        "tracking=off",
        "train.jobs=1",
        *WORDS,
    ]
    config = {"dir": "model", "overrides": overrides}
    module = f"module m:\n    snakefile: foldwise.SNAKEFILE\n    config: {config}\n"
    (tmp_path / "Snakefile").write_text(f"import foldwise\n{module}use rule * from m as m_*\n")
    snakemake(tmp_path, "-n", "model/summary.json")
    assert not list(tmp_path.rglob("*.parquet"))
    snakemake(tmp_path, "--force-use-threads", "model/summary.json")
    assert foldwise("verify", "model", cwd=tmp_path).stdout.strip() == "identical"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["data.url=sqlite:///a.db"], "needs data.query"),
        (["data.query=SELECT 1"], "needs a database"),
        (["data.query=SELECT 1", "data.path=a.csv"], "one of them"),
        (["data.query=SELECT 1", "holdout=last"], "no order"),
        (["data.query=SELECT 1", "data.url=sqlite:///absent.db"], "no file 'absent.db'"),
        (["data.query=SELECT 1", "data.url=me:tiger@host"], "not a URL"),
    ],
)
def test_wrong_settings_are_refused(tmp_path, words, said):
    with pytest.raises(InputError, match=said):
        plan(tmp_path, *words)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql+psycopg2://me:12 tiger/lily@/db?host=/absent",
        "postgresql+psycopg2:///db?host=/absent&password=it's a@tiger lily",
        "mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3Dtiger",
    ],
)
def test_every_form_of_password_is_hidden(tmp_path, url):
    said = [redact(f"data.url={url}"), Data(url=url).model_dump_json()]
    for words in ([f"data.url={url}", "data.query=SELECT 1"], [f"data.path={url}"]):
        with pytest.raises(InputError) as raised:
            plan(tmp_path, *words)
        said.append(str(raised.value))
    assert not holds_password(*said, folder=tmp_path)
