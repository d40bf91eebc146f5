"""Seeded kills at any moment of a grid, a budgeted search or a registration. Each trial survives several."""

import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import pytest
import tables
from commands import foldwise, words
from processes import members, started, wait_until

TRIALS, KILLS_PER_TRIAL = 50, 4
DATA = ("data.path=table.csv", "data.target=sale", "metric=log_loss")
RUNS = {
    "grid": (
        "run",
        *DATA,
        "model=knn,forest",
        "model.n_neighbors=5,15,45",
        "model.min_samples_leaf=4,9",
        "--json",
    ),
    "search": ("run", *DATA, "search.steps=5", "--json"),
}
COUNTED = ("runs", "metrics", "params", "logged_models", "logged_model_metrics", "inputs", "model_versions")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    @cache
    def of(kind):
        """The folder to start from, the command, how long that takes, and how it ends."""
        start = tmp_path_factory.mktemp(kind)
        tables.words(tables.calls(300), start)
        command = RUNS.get(kind) or registration(start)
        folder = shutil.copytree(start, tmp_path_factory.mktemp(kind) / "unbroken")
        began = time.monotonic()
        ending = outcome(folder, command)
        return start, command, time.monotonic() - began, ending

    return of


def registration(folder):
    tables.calls(400, seed=1).to_csv(folder / "new.csv", index=False)
    weak, strong = (
        json.loads(foldwise("run", *DATA, "model=logistic", "--json", word, cwd=folder).stdout)["id"]
        for word in ("data.drop=[minutes]", "seed=0")
    )
    foldwise("register", f"results/table/{weak}", "--name", "calls", "--alias", "champion", cwd=folder)
    return ("register", f"results/table/{strong}", "--name", "calls", "--if-better", "new.csv", "--json")


def outcome(folder, command):
    said = json.loads(foldwise(*command, cwd=folder).stdout)
    files = {path.relative_to(folder): path.read_bytes() for path in folder.glob("results/table/*/*.csv")}
    with closing(sqlite3.connect(folder / "results" / "mlflow.db")) as store:
        queries = [f"SELECT count(*) FROM {name}" for name in COUNTED]
        queries += [
            "SELECT name, status FROM runs ORDER BY name",
            "SELECT alias, version FROM registered_model_aliases",
            "SELECT version, key, value FROM model_version_tags ORDER BY version, key",
        ]
        stored = [store.execute(query).fetchall() for query in queries]
    return {key: said[key] for key in said.keys() - {"path", "cells", "moved", "comparison"}}, files, stored


def is_killed(folder, command, seconds, whole_group):
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with started(words(*command), cwd=folder, **silent) as process:
        with suppress(subprocess.TimeoutExpired):
            assert process.wait(seconds) == 0
            return False
        (os.killpg if whole_group else os.kill)(process.pid, signal.SIGKILL)
        wait_until(lambda: process.poll() is not None and not members(process), 30, 0.05)
    return True


@pytest.mark.parametrize(
    "trial", [pytest.param(n, marks=pytest.mark.slow if n < 3 else pytest.mark.long) for n in range(TRIALS)]
)
def test_it_ends_as_an_unbroken_run_does(tmp_path, unbroken, trial):
    start, command, seconds, expected = unbroken(("grid", "search", "register")[trial % 3])
    generator, kills = random.Random(trial), 0
    while kills < KILLS_PER_TRIAL:
        folder = Path(shutil.copytree(start, tmp_path / str(generator.random())))
        # If the command ends before its kill, the rest of the kills go to a fresh start, and sooner.
        while kills < KILLS_PER_TRIAL and is_killed(
            folder, command, generator.uniform(0.3, 1) * seconds, kills % 2
        ):
            kills += 1
        assert outcome(folder, command) == expected
        seconds *= 0.85
