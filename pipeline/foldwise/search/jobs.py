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

# With more splits than this, and than twice the cores, each job takes a block of them.
_MOST_BLOCKS = 10
# Below this much work, a built-in family's job is over too soon to be worth splitting.
_WORK_WORTH_SPLITTING = 300_000
_ENOUGH_USE = 0.9
# The terms of a column of text are limited to about this many bytes.
_MOST_FOR_TEXT = 150_000_000


def groups(
    candidates: Sequence[Candidate], n_blocks: int, work: int, request: Request, invocation: Invocation
) -> tuple[tuple[int, ...], ...]:
    """Deals the candidates into groups, so that the blocks times the groups keep every core busy.

    Candidates that one fit serves stay together.
    """
    cores, own = invocation.cores, any(one.code for one in candidates)
    wanted = request.train_jobs // n_blocks if request.kind == "experiment" else 1
    if not (request.settings.train.jobs or invocation.queued):

        def use(count: int) -> float:
            rounds = count * n_blocks / cores
            return min(rounds / math.ceil(rounds), _ENOUGH_USE)

        wanted = max(range(1, wanted + 1), key=use) if own or work >= _WORK_WORTH_SPLITTING else 1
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


def blocks(n_units: int, request: Request, invocation: Invocation) -> tuple[tuple[int, int], ...]:
    count = min(n_units, request.train_jobs)
    if request.kind == "experiment" and not (request.settings.train.jobs or invocation.queued):
        count = min(count, max(_MOST_BLOCKS, 2 * invocation.cores))
    return tuple(itertools.pairwise(np.linspace(0, n_units, count + 1).round().astype(int).tolist()))


def memory_mb(development: Dataset) -> int:
    """A generous memory request for a cluster job: Python, plus a few copies of the preprocessed matrix."""
    columns = development.features.columns.values()
    width = sum(min(len(getattr(column, "categories", [0])), 100) for column in columns)
    documents = development.features.documents
    size = (
        8 * len(development) * width + (16 * documents.counts.nnz if documents else 0) + development.y.nbytes
    )
    size += sum(
        min(4 * int(text.lengths.sum()), _MOST_FOR_TEXT) for text in development.features.texts.values()
    )
    return 1_000 + 5 * size // 2**20
