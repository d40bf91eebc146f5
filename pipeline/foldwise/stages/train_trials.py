"""Scores a study's setting on a block of trials."""

from pathlib import Path

from foldwise.config.plan import Plan
from foldwise.search import cached_fitter
from foldwise.search.cached_fitter import TrainJob
from foldwise.store import files
from foldwise.studies.runner import TrialRunner


def run(plan: Plan, job: TrainJob, development: Path, trials: Path, scores: Path, counts: Path) -> None:
    rows, listed = (
        files.read_object(development),
        files.read_json(trials)[slice(*plan.entry.blocks[job.block])],
    )
    finished = []
    with cached_fitter.opened(plan, rows, job) as fitter:
        runner = TrialRunner(fitter, rows)
        for size, number in listed:
            finished.append(runner.trial(size, number))
            job.notify("progress", len(finished) / len(listed))
    files.write_json(counts, fitter.counts)
    files.write_object(scores, finished)
