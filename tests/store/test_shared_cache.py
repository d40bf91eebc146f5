"""cache.dir, shared by projects and by Unix users."""

import json
import os
import pickle
import shutil
import stat
import subprocess
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from commands import foldwise, run, words
from in_process import compute

from foldwise.estimators.outputs import Output
from foldwise.search.cell_cache import CellCache
from foldwise.search.coefficients import Equation
from foldwise.search.fitting import Cell
from foldwise.store.layout import Out

WORDS = ("data=wine", "model=logistic,knn", "explain=false", "tracking=off")
GROUP = 60_000


def table_text(summary):
    return summary["id"], Path(summary["path"], "folds.csv").read_text()


def test_every_kind_of_cell_comes_back_as_it_went_in(tmp_path):
    output = Output(
        np.arange(3, dtype=np.int16), np.asfortranarray(np.eye(3)), np.full((3, 3), -np.inf, "f4")
    )
    full = Cell(
        output,
        None,
        "é",
        Equation(("intercept", "a\nb"), np.ones(2), None),
        True,
        0.1,
        {"f1": 0.5, "x": "no"},
    )
    cells = {"full": full, "failed": Cell(error="no"), "score": np.float64(0.1), "reason": "why", "count": 3}
    (cache := CellCache(Out(tmp_path), "context")).put("split", cells)
    cache.flush()
    found, _ = CellCache(Out(tmp_path), "context").get("split", cells)
    assert repr(found) == repr(cells | {"score": 0.1}) and found["full"].output.probability.flags.f_contiguous


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_in_the_cache_is_never_loaded(tmp_path):
    first = compute(tmp_path / "first", *WORDS, f"cache.dir={tmp_path / 'shared'}")
    for path in (tmp_path / "shared").rglob("*.cells"):
        body, header = (
            pickle.dumps(Planted(tmp_path / "ran")),
            json.loads(path.read_bytes().partition(b"\n")[0]),
        )
        path.write_bytes(json.dumps(header | {"crc": zlib.crc32(body)}).encode() + b"\n" + body)
    second = compute(tmp_path / "second", *WORDS, f"cache.dir={tmp_path / 'shared'}")
    assert (
        second["cells"]["reused"] == 0
        and second["winner"] == first["winner"]
        and not (tmp_path / "ran").exists()
    )


@pytest.mark.slow
def test_another_project_fits_nothing_but_verify_fits_everything(tmp_path, monkeypatch):
    shared, given = tmp_path / "shared", ("data=diabetes", "search.steps=4", "tracking=off")
    (first,) = run(tmp_path / "first", *given, f"cache.dir={shared}")
    environment = os.environ | {"FOLDWISE_CACHE": str(shared)}
    (second,) = run(tmp_path / "second", *given, env=environment)
    assert second["id"] == first["id"] and second["cells"]["computed"] == 0
    assert {path.suffix for path in shared.rglob("*") if path.is_file()} == {".cells"}
    assert foldwise("prune", f"cache.dir={shared}", cwd=tmp_path) and not list(shared.rglob("*.cells"))
    assert foldwise("verify", second["path"], env=environment).stdout.strip() == "identical"
    assert not list(shared.rglob("*.cells"))


@pytest.fixture
def team():
    """A folder that other users can reach."""
    if os.geteuid() or not shutil.which("setpriv"):
        pytest.skip("needs root and setpriv, to act as two users")
    with tempfile.TemporaryDirectory() as folder:
        (shared := Path(folder, "shared")).mkdir()
        os.chown(shared, 0, GROUP)
        shared.chmod(0o770)
        Path(folder).chmod(0o755)
        yield Path(folder)


def as_user(user, team, *given, umask=0o027):
    """The Python may lie in root's home, so the user may read any file. Writing is as for anyone."""
    (home := team / str(user)).mkdir(exist_ok=True)
    os.chown(home, user, user)
    reads = ("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search")
    command = ["setpriv", f"--reuid={user}", f"--regid={user}", f"--groups={GROUP}", *reads, *words(*given)]
    environment = os.environ | {"HOME": str(home), "FOLDWISE_CACHE": str(team / "shared"), "USER": str(user)}
    return subprocess.Popen(
        command, cwd=home, env=environment, umask=umask, stdout=subprocess.PIPE, text=True
    )


def results(process):
    said, _ = process.communicate(timeout=600)
    assert process.returncode == 0
    return [json.loads(line) for line in said.splitlines() if line.startswith("{")]


@pytest.mark.slow
def test_two_users_run_one_campaign_at_once(team):
    given, shared = (*WORDS, "seed=0,1", "--json"), team / "shared"
    both = [as_user(user, team, "run", *given) for user in (60_001, 60_002)]
    alone = run(team / "alone", *given)
    for found in map(results, both):
        assert [table_text(one) for one in found] == [table_text(one) for one in alone]
    for path in shared.rglob("*"):
        assert (path.stat().st_gid, stat.S_IMODE(path.stat().st_mode)) == (
            GROUP,
            0o750 if path.is_dir() else 0o640,
        )

    shared.chmod(0o750)
    later = results(as_user(60_003, team, "run", *given, "seed=0,1,2"))
    assert [one["cells"]["computed"] > 0 for one in later] == [False, False, True]
    theirs = set(shared.glob("user-60002/**/*.cells"))
    results(as_user(60_001, team, "prune"))
    assert set(shared.rglob("*.cells")) == theirs
