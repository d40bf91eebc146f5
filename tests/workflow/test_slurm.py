"""Run by: scripts/one-node-slurm uv run --extra slurm pytest -m slurm"""

import socket
import ssl
import subprocess
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import psutil
import pytest
from commands import ROOT, foldwise, run, run_statuses, snakemake, study, words
from in_process import write_conf
from processes import started, wait_until

pytestmark = pytest.mark.slurm
WAITS = """
import pathlib, time
from sklearn.naive_bayes import GaussianNB

class Waits(GaussianNB):
    def fit(self, X, y):
        pathlib.Path(__file__).with_name("waiting").touch()
        time.sleep(1000)
"""


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    """The shipped one, but it asks after its jobs every second."""
    folder = tmp_path_factory.mktemp("profile")
    (folder / "config.yaml").write_text(
        (ROOT / "profiles/slurm/config.yaml").read_text().replace("checks: 5", "checks: 1")
    )
    return folder


def queued_jobs():
    words = ["squeue", "--noheader", "--states=all", "--format=%T"]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout.split()


def text(summary, name):
    return (Path(summary["path"]) / name).read_text()


def test_a_campaign_gives_the_same_leaderboards_on_slurm(tmp_path, profile):
    words, before = ("data=wine,diabetes", "seed=0,1"), len(queued_jobs())
    local, queued = run(tmp_path / "local", *words), run(tmp_path / "on slurm", *words, "--profile", profile)
    assert len(queued) == 4
    for ours, theirs in zip(local, queued, strict=True):
        assert ours | {"path": None} == theirs | {"path": None}
        assert text(ours, "leaderboard.csv") == text(theirs, "leaderboard.csv")
    assert len(queued_jobs()) - before == 8, "one train job and one refit for each small experiment"
    assert run_statuses(tmp_path / "on slurm") == run_statuses(tmp_path / "local")


def test_a_study_gives_the_same_trials_on_slurm(tmp_path, profile):
    (local,), (queued,) = (
        study(tmp_path / "local"),
        study(tmp_path / "slurm", "train.jobs=2", "--profile", profile),
    )
    assert text(local, "trials.csv") == text(queued, "trials.csv")


def test_a_search_is_one_job_with_all_the_cores(tmp_path, profile):
    words = ("data=diabetes", "search.steps=6", "--cores", 2)
    (local,), (queued,) = (
        run(tmp_path / "local", *words),
        run(tmp_path / "slurm", *words, "--profile", profile),
    )
    assert local | {"path": None} == queued | {"path": None}
    assert text(local, "search.csv") == text(queued, "search.csv")
    listing = ["squeue", "--noheader", "--states=all", "--format=%k %C"]
    jobs = subprocess.run(listing, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [job.split()[1] for job in jobs if job.startswith("rule_search")] == ["2"]


def test_jobs_that_a_killed_command_left_are_cancelled(tmp_path):
    (tmp_path / "waits.py").write_text(WAITS)
    write_conf(tmp_path, model__waits="estimator: waits.Waits")
    with started(words("run", "model=waits", "--profile", "slurm"), cwd=tmp_path) as process:
        wait_until((tmp_path / "waiting").exists)
        process.kill()
    assert "RUNNING" in queued_jobs()
    assert "Cancelling 1 Slurm job" in foldwise("run", "data=iris", "model=tree", cwd=tmp_path).stderr
    assert "RUNNING" not in queued_jobs()


def test_the_reason_for_a_refused_job_is_shown(tmp_path):
    flags = ("--profile", "slurm", "--", "--default-resources", "slurm_partition=nowhere")
    said = foldwise("run", "data=iris", "tracking=off", *flags, status=1, cwd=tmp_path).stderr
    assert "invalid partition" in said.lower()


def test_a_benchmark_gives_the_same_table_on_slurm(tmp_path, profile):
    words = ("data=wine", "model=knn,tree", "explain=false", "tracking=off")
    (local,), (queued,) = (
        run(tmp_path / name, *words, *more, command="benchmark")
        for name, more in (("local", ()), ("slurm", ("--profile", profile)))
    )
    assert text(local, "table.tex") == text(queued, "table.tex")


def test_a_module_runs_under_the_users_own_profile(tmp_path, profile):
    foldwise("init", tmp_path)
    edit = (
        (tmp_path / "Snakefile").read_text().replace('"model=mine,logistic"', '"model=mine", "train.jobs=1"')
    )
    (tmp_path / "Snakefile").write_text(f"localrules: prepare, predict\n{edit}")
    before = len(queued_jobs())
    snakemake(tmp_path, "--profile", profile, "--slurm-status-command", "squeue")
    assert (tmp_path / "predictions.csv").exists() and len(queued_jobs()) - before == 2


def answers_a_stranger(port):
    """A Dask scheduler greets whoever it lets in, and its web server has a page of health."""
    without_keys = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    without_keys.check_hostname, without_keys.verify_mode = False, ssl.CERT_NONE
    for wrapped in (lambda plain: plain, without_keys.wrap_socket):
        with suppress(OSError), wrapped(socket.create_connection(("127.0.0.1", port), 1)) as connection:
            if connection.recv(1):
                return True
    with suppress(OSError, HTTPException), urlopen(f"http://127.0.0.1:{port}/health", timeout=1):
        return True
    return False


def test_search_workers_are_jobs_that_need_keys_and_end_on_any_exit(tmp_path, profile):
    (own := tmp_path / "a profile").mkdir()
    resources = "default-resources:\n  mem_mb: 1500\n  runtime: 30\n"
    (own / "config.yaml").write_text((profile / "config.yaml").read_text() + resources)
    given = ("data=diabetes", "model=ridge", "search.steps=6", "tracking=off")
    (local,), (queued,) = (
        run(tmp_path / "local", *given),
        run(tmp_path / "on slurm", *given, "search.workers=2", "--profile", own),
    )
    assert local["id"] == queued["id"] and text(local, "search.csv") == text(queued, "search.csv")
    listing = ["squeue", "--noheader", "--states=all", "--format=%j %C %m %l"]
    jobs = subprocess.run(listing, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [job.split()[1:] for job in jobs if job.startswith("foldwise-")] == [["1", "1500M", "30:00"]] * 2

    (tmp_path / "waits.py").write_text(
        WAITS.replace('pathlib.Path(__file__).with_name("waiting")', f"pathlib.Path('{tmp_path}/waiting')")
    )
    write_conf(tmp_path, model__waits="estimator: waits.Waits")
    with started(words("run", "model=waits", "search.workers=3", "--profile", own), cwd=tmp_path) as process:
        wait_until((tmp_path / "waiting").exists)
        listening = [one for one in psutil.Process(process.pid).net_connections() if one.status == "LISTEN"]
        assert listening and not any(answers_a_stranger(one.laddr.port) for one in listening)
        process.kill()
    wait_until(lambda: not {"RUNNING", "PENDING"} & set(queued_jobs()))
