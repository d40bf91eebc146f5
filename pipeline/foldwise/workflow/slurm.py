"""What foldwise asks of Slurm itself: how to follow jobs, why one was refused, and which were left behind."""

import re
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import yaml

from foldwise.errors import RunError, counted
from foldwise.store.layout import Out

_SECONDS_TO_END = 120


def status_words(profile: Path) -> list[str]:
    """sacct is the surer, since squeue forgets a job after MinJobAge. It needs an accounting database."""
    settings = yaml.safe_load(profile.read_bytes()) or {}
    if settings.get("executor") != "slurm" or "slurm-status-command" in settings or not shutil.which("sacct"):
        return []
    has_database = not subprocess.run(
        ["sacct", "--noheader", "--jobs=1"], capture_output=True, check=False
    ).returncode
    return [] if has_database else ["--slurm-status-command", "squeue"]


def refusal_in(log: str) -> str | None:
    reasons = re.findall(r"sbatch: error: (.*?)'?\.?$", log, re.M)
    return f"Slurm refused a job: {'; '.join(dict.fromkeys(reasons))}." if reasons else None


def cancel_leftovers(out: Out, say: Callable[[str], None]) -> None:
    """Nothing waits for them any more. Their finished cells are in the cache."""
    if (
        not (out.root / ".snakemake" / "slurm_logs").exists()
        or not shutil.which("squeue")
        or not (jobs := _jobs_in(out))
    ):
        return
    say(f"Cancelling {counted(len(jobs), 'Slurm job')} of an earlier command that was killed.")
    subprocess.run(["scancel", *jobs], check=False, capture_output=True)
    deadline = time.monotonic() + _SECONDS_TO_END
    while jobs := _jobs_in(out):
        if time.monotonic() > deadline:
            raise RunError(f"Slurm has not ended the jobs {', '.join(jobs)}. Run again when it has.")
        time.sleep(0.5)


def _jobs_in(out: Out) -> list[str]:
    """This user's jobs that Snakemake submitted from --out."""
    words = ["squeue", "--me", "--noheader", "--format=%i\t%k\t%Z"]
    listed = subprocess.run(words, capture_output=True, text=True, check=False).stdout
    jobs = (line.split("\t", 2) for line in listed.splitlines())
    return [job[0] for job in jobs if job[-1] == str(out.root.resolve()) and job[1].startswith("rule_")]
