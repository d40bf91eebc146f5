"""Hashes that identify equivalent plans. They exclude paths, the core count and tracking settings."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from foldwise.config.plan import Candidate
from foldwise.config.request import Request
from foldwise.data.dataset import Dataset
from foldwise.search import bundling, own_metric, thresholds
from foldwise.search.metrics import Metric
from foldwise.store import fingerprints
from foldwise.store.keys import digest
from foldwise.store.summary import FORMAT

_AFTERWARDS = {"decision", "explain", "slices", "bundle"}
_ROWS_HASHED, _COLUMNS_HASHED = 1_000, 20


def of_afterwards(request: Request, dataset: Dataset) -> str:
    """The settings that act on the winner. They are hashed apart, so that changing one repeats no search."""
    settings, bundled = request.settings, list(map(str, bundling.files_of(request)))
    return digest(
        settings.model_dump(include=_AFTERWARDS), bundled, settings.search.margin, of_slicing(dataset)
    )


def of_slicing(dataset: Dataset) -> str:
    columns = dataset.slicing.columns.items()
    return digest([(name, pd.util.hash_pandas_object(pd.Series(one)).to_numpy()) for name, one in columns])


def of_data(dataset: Dataset) -> str:
    return digest(dataset.content(), dataset.rows, dataset.marked)


def of_choice(
    request: Request, data_hash: str, metric: Metric, positive: int | None, candidates: Sequence[Candidate]
) -> str:
    settings = request.settings
    # Left out here because the data's content, the candidates or the resolved metric already cover them.
    covered: Any = dict.fromkeys(("name", "data", "metric", "search", *_AFTERWARDS), True)
    others = settings.model_dump(
        exclude=covered | {"holdout": {"path"}, "train": {"jobs"}, "cv": {"splitter"}}
    )
    objects = [
        (one.digest, fingerprints.user_code(one.modules, request.code_folder).digest)
        for one in request.pickled
    ]
    others["objects"] = [objects, own_metric.fingerprint(request)]
    if thresholds.change_ranking(settings.decision, metric):
        others["decision"] = settings.decision.model_dump(include={"gains", "threshold"})
    # A dialect or a column's name may not affect the training data, but decides how a new file is read.
    reading = settings.data.model_dump(
        exclude={"source", "path", "url", "query", "features", "drop", "task", "positive"}
    )
    simpler = [list(family.simpler.items()) for family in request.families if settings.selection == "one_se"]
    code = (FORMAT, fingerprints.versions(), fingerprints.of_files(fingerprints.deciding_code()))
    contenders = [(candidate.id, candidate.key) for candidate in candidates]
    return digest(
        request.kind, data_hash, metric.name, positive, others, reading, simpler, contenders, code, length=12
    )


def of_cells(development: Dataset, seed: int) -> str:
    """The part of the cache key shared by an experiment's cells; each adds its split and candidate."""
    code = fingerprints.of_behaviour(fingerprints.fitting_code())
    return digest(development.content(), seed, fingerprints.versions(), code, length=20)


def of_columns(dataset: Dataset) -> tuple[str, ...]:
    """Two tables with the same target are one and the same if they also share one of these hashes."""
    columns = (np.asarray(column[:_ROWS_HASHED]) for column in dataset.features.columns.values())
    hashes = (pd.util.hash_array(column) for column in islice(columns, _COLUMNS_HASHED))
    return tuple(digest(column, length=8) for column in hashes if column.min() < column.max())


def of_holdout(holdout: Dataset, rows_read: int) -> str:
    """Identifies a holdout by its rows and target, regardless of features or task."""
    target = holdout.y
    if target.ndim == 2:
        target = target.sum(axis=1)
    elif holdout.labels:
        target = np.array(holdout.labels, dtype=float if holdout.reading["numeric_labels"] else str)[target]
    return digest(holdout.rows, target, rows_read)
