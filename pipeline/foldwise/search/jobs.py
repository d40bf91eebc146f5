"""How many train jobs a plan has, and how much memory each asks for."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.config.plan import Candidate, Invocation
from foldwise.config.request import Request
from foldwise.data.dataset import Dataset
from foldwise.search import paths

# The most blocks per plan, unless there are many cores. With more splits than this, each job takes a block of
# them.
MOST_JOBS = 10
MOST_STUDY_JOBS = 40
# The least work (rows times cells) that justifies a separate cluster job.
WORK_PER_QUEUED_JOB = 5_000_000
# Below this much work, a built-in family's job is over too soon to be worth splitting.
_WORK_WORTH_SPLITTING = 300_000
_LEAST_USE = 0.9


def groups(
    candidates: Sequence[Candidate], n_blocks: int, work: int, request: Request, invocation: Invocation
) -> tuple[tuple[int, ...], ...]:
    """Deals the candidates into groups, so that the blocks times the groups keep every core busy.

    Candidates that one fit serves stay together.
    """
    cores, own = invocation.cores, any(one.code for one in candidates)
    if request.kind == "study":
        return ()
    if request.settings.train.jobs or invocation.queued:
        wanted = _jobs(work, request, invocation) // n_blocks
    elif cores > 1 and (own or work >= _WORK_WORTH_SPLITTING):
        counts = range(math.ceil(cores / n_blocks), 10 * cores)
        wanted = next(
            n for n in counts if n * n_blocks / cores / math.ceil(n * n_blocks / cores) >= _LEAST_USE
        )
    else:
        wanted = 1
    if wanted < 2:
        return ()
    fits: dict[Any, list[int]] = defaultdict(list)
    for position, candidate in enumerate(candidates):
        # A Pipeline's earlier steps may be slow, and are fitted again only if cores would otherwise idle.
        shares_steps = candidate.object and candidate.object.last_step and cores <= n_blocks
        key = candidate.preprocessing if shares_steps else paths.fit_key(paths.as_plain(candidate))
        fits[None if candidate.is_baseline else key].append(position)
    baseline, units = fits.pop(None, []), list(fits.values())
    # Back and forth, since cost tends to rise along a grid.
    count = min(wanted, len(units))
    turns = itertools.cycle([*range(count), *reversed(range(count))])
    dealt = [list(baseline) if at == 0 else [] for at in range(count)]
    for unit, turn in zip(units, turns, strict=False):
        dealt[turn] += unit
    return tuple(tuple(sorted(group)) for group in dealt) if count > 1 else ()


def _jobs(work: int, request: Request, invocation: Invocation) -> int:
    local = max(MOST_STUDY_JOBS if request.kind == "study" else MOST_JOBS, 2 * invocation.cores)
    return request.settings.train.jobs or (
        math.ceil(work / WORK_PER_QUEUED_JOB) if invocation.queued else local
    )


def blocks(n_units: int, work: int, request: Request, invocation: Invocation) -> tuple[tuple[int, int], ...]:
    edges = (
        np.linspace(0, n_units, min(n_units, _jobs(work, request, invocation)) + 1)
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
