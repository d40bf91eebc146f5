"""Nothing that a user typed lives only in MLflow."""

import html
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import pytest
from commands import ROOT, foldwise, run
from hypothesis import given
from hypothesis import strategies as st
from mlflow import MlflowClient

from foldwise import load_result
from foldwise.report.mlflow import descriptions
from foldwise.store import notes

WORDS = ("data=iris", "model=knn", "model.n_neighbors=1,15", "explain=false")
NOTE = """=SUM(A1) "it's" <img src=x onerror=f()> **not bold** [a](b) &amp;\n# two"""
DESCRIPTION = "mlflow.note.content"


class Store:
    """The one inside --out, or a server's."""

    def __init__(self, out, name="iris", uri=None):
        self.out, self.name, self.uri = out, name, uri

    @property
    def client(self):
        # MLflow keeps a connection for each URI, which would go on reading a file that has been deleted.
        uri = self.uri or f"sqlite:///{self.out}/mlflow.db?timeout=60.{uuid4().int % 10**9}"
        return MlflowClient(uri, uri)

    def runs(self, query="tags.`foldwise.unit` = 'parent'"):
        client = self.client
        return client.search_runs([client.get_experiment_by_name(self.name).experiment_id], query)

    def give(self, *words, **options):
        return foldwise(*words, "--out", self.out, **options)

    def rebuild(self):
        self.give("sync")
        (self.out / "mlflow.db").unlink()
        shutil.rmtree(self.out / "mlartifacts")
        self.give("sync")


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    run(
        out := tmp_path_factory.mktemp("labelled") / "out",
        *WORDS,
        "tags.stage=pilot",
        "tags.gone=1",
        f"note={NOTE}",
    )
    return out


@pytest.fixture
def store(labelled, tmp_path):
    made = Store(shutil.copytree(labelled, tmp_path / "out"))
    made.give("sync")  # it has moved
    return made


def own(tags):
    return {key: value for key, value in tags.items() if not key.startswith(notes.OWN_PREFIXES)}


@given(st.text(st.sampled_from("ab1 _*`#=<>&;[]()\\\n-+|~:'\"")))
def test_a_note_comes_back_from_a_description_and_holds_no_markup(text):
    note = notes.checked({}, text).note
    tags = descriptions.tags_for("**The verdict**", note)
    assert descriptions.note_in(tags) == note
    assert not set(tags[DESCRIPTION].removeprefix("**The verdict**")) & set("*`<>[]\\|~")


@pytest.mark.parametrize("served", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_edits_on_either_side_reach_the_other(store, served, request, monkeypatch):
    if served:
        store.uri = request.getfixturevalue("server")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", store.uri)
        store.give("sync")
    (parent,), client, result = store.runs(), store.client, load_result("latest", out=store.out)
    assert (own(parent.data.tags), parent.data.tags["foldwise.note"]) == (
        {"stage": "pilot", "gone": "1"},
        NOTE,
    )
    client.set_tag(parent.info.run_id, "owner", "ui")
    client.delete_tag(parent.info.run_id, "gone")
    client.set_tag(parent.info.run_id, DESCRIPTION, parent.data.tags[DESCRIPTION] + "\n\nAnd *more*.")
    store.give("tag", "latest", "stage=final")
    assert result.tags == own(store.runs()[0].data.tags) == {"stage": "final", "owner": "ui"}
    assert result.note == f"{NOTE}\n\nAnd *more*." and store.runs()[0].data.tags[DESCRIPTION].endswith(
        "*more*."
    )
    client.set_tag(parent.info.run_id, DESCRIPTION, "typed there")
    store.give("note", "latest", "typed here")
    assert result.note == "typed here\n\ntyped there"
    store.give("note", "latest", "")
    store.give("tag", "latest", "owner=")
    tags = store.runs()[0].data.tags
    assert (
        own(tags) == {"stage": "final"} and "typed" not in str(tags) and result.verdict in tags[DESCRIPTION]
    )
    assert "4 runs" in store.give("rm", "latest", "--yes").stdout and not store.runs("")


def test_what_was_typed_or_deleted_survives_a_rebuild(store):
    client, (parent,) = store.client, store.runs()
    (kept,), (deleted,) = (store.runs(f"params.n_neighbors = '{k}'") for k in (1, 15))
    client.set_tag(parent.info.run_id, DESCRIPTION, "only mine")
    client.set_tag(kept.info.run_id, "look", "again")
    client.set_experiment_tag(parent.info.experiment_id, DESCRIPTION, "about iris")
    client.delete_run(deleted.info.run_id)
    run(store.out, "data=wine", "model=tree", "explain=false")  # any command sees them
    (store.out / "mlflow.db").unlink()
    store.give("sync")
    tags = store.runs()[0].data.tags
    assert tags[DESCRIPTION].endswith("\n\nonly mine") and own(tags) == {"stage": "pilot", "gone": "1"}
    assert [own(one.data.tags) for one in store.runs("params.family = 'knn'")] == [{"look": "again"}]
    assert store.client.get_experiment_by_name("iris").tags[DESCRIPTION] == "about iris"


def test_a_deleted_experiment_stays_deleted_until_it_is_restored(store):
    store.client.delete_experiment(experiment := store.runs()[0].info.experiment_id)
    assert "0 runs added" in store.give("sync").stdout
    assert store.client.get_experiment(experiment).lifecycle_stage == "deleted"
    store.client.restore_experiment(experiment)
    store.rebuild()
    assert len(store.runs("")) == 4


def test_a_store_from_a_backup_erases_nothing(store):
    name = """Bob's "best\""""
    store.give("register", "latest", "--name", name, "--alias", "champion")
    shutil.copy(store.out / "mlflow.db", store.out / "backup")
    store.give("tag", "latest", "stage=final", "new=1")
    run(store.out, *WORDS, "seed=1")
    store.give("register", "latest", "--name", name, "--alias", "champion")
    before = registry(store.client)
    (store.out / "backup").replace(store.out / "mlflow.db")
    store.give("sync")
    assert registry(store.client) == before and before[1][name][0] == {"champion": 2}
    assert own(store.runs("tags.new = '1'")[0].data.tags) == {"stage": "final", "gone": "1", "new": "1"}


def test_a_renamed_experiment_and_a_damaged_result_stop_nothing(store):
    (other,) = run(store.out, "data=wine", "model=tree", "explain=false")
    store.give("register", other["path"], "--name", "wine")
    store.client.rename_experiment((parent := store.runs()[0]).info.experiment_id, "flowers")
    store.client.set_tag(parent.info.run_id, "owner", "ui")
    assert "0 runs added" in store.give("sync").stdout
    Path(other["path"], "leaderboard.csv").unlink()
    (store.out / "mlflow.db").unlink()
    assert "damaged" in store.give("sync").stderr
    assert store.runs()[0].data.tags["owner"] == "ui" and store.client.get_model_version("wine", "1")


def test_a_removed_result_can_be_run_again(store):
    assert "1 result and 4 runs" in store.give("rm", "latest", "--yes").stdout
    assert not store.runs("") and not [path for path in store.out.glob("mlartifacts/**/*") if path.is_file()]
    run(store.out, *WORDS)
    assert len(store.runs("")) == 4 and not own(store.runs()[0].data.tags)


def registry(client):
    return {
        (one.name, int(one.version)): (
            one.tags,
            one.description,
            client.get_run(one.run_id).data.tags["foldwise.id"],
        )
        for one in client.search_model_versions()
    }, {one.name: (one.aliases, one.description, one.tags) for one in client.search_registered_models()}


@pytest.mark.slow
def test_the_registry_and_the_notes_of_the_latest_release_survive_a_rebuild(tmp_path):
    with tarfile.open(ROOT / "tests/fixtures/release-9a5dee3.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    store = Store(tmp_path / "results", "leaky")
    with closing(sqlite3.connect(store.out / "mlflow.db")) as database, database:
        database.execute(
            "UPDATE tags SET value = value || char(10) || 'old note' WHERE value LIKE '%[Open the%'"
        )
    store.give("register", "leaky/latest", "--name", "risk")
    store.give("register", "spelled/latest", "--name", "risk")
    client = store.client
    client.delete_model_version("risk", "3")
    client.set_registered_model_alias("risk", "staging", "4")
    client.update_registered_model("risk", "typed")
    client.set_model_version_tag("risk", "2", "approved", "yes")
    before = registry(client)
    assert [number for _, number in sorted(before[0])] == [1, 2, 4] and len(before[1]["risk"][0]) == 3
    store.rebuild()
    assert registry(store.client) == before
    assert {load_result(path).note for path in store.out.glob("*/*/") if (path / "model").exists()} == {
        "old note"
    }
    assert html.unescape(store.runs()[0].data.tags[DESCRIPTION]).endswith("old note")
    assert "its accuracy is" in store.give("compare", "models:/risk@champion", tmp_path / "rows.csv").stdout
    assert "version 1 of 'risk'" in store.give("rm", "grouped/latest", "--yes", status=2).stderr
    store.give("rm", "leaky/latest", "--yes")
