"""The real `foldwise` command, as a user gives it."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import warm

BIN = Path(sys.executable).parent
ROOT = Path(__file__).resolve().parents[1]


def words(*arguments):
    return [str(BIN / "foldwise"), *map(str, arguments)]


def foldwise(*arguments, status=0, cold=False, **options):
    """Unless it is `cold` or has options other than `cwd`, it starts with the libraries imported."""
    if cold or options.keys() - {"cwd"}:
        done = subprocess.run(words(*arguments), capture_output=True, text=True, timeout=900, **options)
    else:
        done = warm.run(words(*arguments), **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def run(out, *overrides, command="run", **options):
    """The --json summaries. The command is given in the folder that holds `out`."""
    done = foldwise(command, *overrides, "--out", out, "--json", **{"cwd": Path(out).parent} | options)
    return [json.loads(line) for line in done.stdout.splitlines()]


def study(out, *overrides, **options):
    return run(out, *overrides, command="study", **options)


def table(summary, name):
    path = Path(summary["path"]) / name
    return pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)


def run_statuses(out):
    """The status of every run in the embedded MLflow store."""
    with closing(sqlite3.connect(Path(out) / "mlflow.db")) as store:
        return [status for (status,) in store.execute("SELECT status FROM runs")]


def snakemake(folder, *arguments, status=0):
    """What the real `snakemake` printed."""
    command = [BIN / "snakemake", "--cores", "2", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == status, done.stdout
    assert "Traceback" not in done.stdout
    return done.stdout
