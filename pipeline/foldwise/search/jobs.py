"""How many train jobs a plan has, and how much memory each asks for."""

import itertools
import math

import numpy as np

from foldwise.config.request import Request
from foldwise.data.dataset import Dataset

# The most train jobs per plan. With more splits than this, each job takes a block of them.
MOST_JOBS = 10
MOST_STUDY_JOBS = 40
# The least work (rows times cells) that justifies a separate cluster job.
WORK_PER_QUEUED_JOB = 5_000_000


def blocks(n_units: int, work: int, request: Request, queued: bool) -> tuple[tuple[int, int], ...]:
    jobs = MOST_STUDY_JOBS if request.kind == "study" else MOST_JOBS
    if queued:
        jobs = math.ceil(work / WORK_PER_QUEUED_JOB)
    edges = (
        np.linspace(0, n_units, min(n_units, request.settings.train.jobs or jobs) + 1)
        .round()
        .astype(int)
        .tolist()
    )
    return tuple(itertools.pairwise(edges))


def memory_mb(development: Dataset) -> int:
    """A generous memory request for a cluster job: Python, plus a few copies of the preprocessed matrix."""
    columns = development.features.columns.values()
    width = sum(min(len(getattr(column, "categories", [0])), 100) for column in columns)
    documents = development.features.documents
    size = (
        8 * len(development) * width + (16 * documents.counts.nnz if documents else 0) + development.y.nbytes
    )
    return 1_000 + 5 * size // 2**20
