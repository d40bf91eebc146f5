"""A model's output when some columns' values come from other rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foldwise.data.dataset import Dataset, Features
from foldwise.data.raw import Raw
from foldwise.data.reading.table import clean_name
from foldwise.estimators.model import Model
from foldwise.estimators.outputs import Output
from foldwise.search.preparing import shape_of

# Many swaps go into one call, since each call has a fixed cost for every column.
VALUES_AT_ONCE = 2_000_000
# Boosted trees each pass over all the rows, which is slow once those leave the processor's cache.
ROWS_AT_ONCE = 4_000


@dataclass(frozen=True, eq=False)
class Swap:
    """`rows` of the data set, with the values of `column` taken from `donors`."""

    column: str
    rows: np.ndarray
    donors: np.ndarray


def columns_of(dataset: Dataset) -> list[str]:
    """The user's own columns. Text whose words are counted together counts as one."""
    features = dataset.features
    texts = [_text_name(dataset)] if features.documents else features.texts
    return list(dict.fromkeys([*features.columns, *own_columns(features), *texts]))


def own_columns(features: Features) -> dict[str, pd.Series]:
    """Those that an estimator object gets."""
    return {clean_name(label): column for label, column in features.raw.X.items()} if features.raw else {}


def outputs(model: Model, dataset: Dataset, swaps: Sequence[Swap]) -> Iterator[Output]:
    """The estimator's own output for each swap, in order."""
    shape = replace(shape_of(dataset), n_labels=len(model.labels))
    step = max(1, min(ROWS_AT_ONCE, VALUES_AT_ONCE // len(columns_of(dataset))) // len(swaps[0].rows))
    for start in range(0, len(swaps), step):
        batch = swaps[start : start + step]
        ends = np.cumsum([len(swap.rows) for swap in batch])
        output = model._before_decision(_swapped(dataset, batch), np.arange(ends[-1]), shape)
        yield from (
            output.take(slice(end - len(swap.rows), end)) for swap, end in zip(batch, ends, strict=True)
        )


def mixed(features: Features, rows_for: Callable[[str], np.ndarray]) -> Features:
    """Each column is taken at rows of its own. Counted words are left to the caller."""
    own = {
        label: column.iloc[rows_for(clean_name(label))].reset_index(drop=True)
        for label, column in (features.raw.X.items() if features.raw else ())
    }
    return Features(
        {name: column[rows_for(name)] for name, column in features.columns.items()},
        raw=Raw(pd.DataFrame(own)) if own else None,
        texts={name: text[rows_for(name)] for name, text in features.texts.items()},
    )


def _swapped(dataset: Dataset, swaps: Sequence[Swap]) -> Features:
    features, unchanged = dataset.features, np.concatenate([swap.rows for swap in swaps])
    changed, documents = {swap.column for swap in swaps}, features.documents

    def rows_for(name: str) -> np.ndarray:
        if name not in changed:
            return unchanged
        return np.concatenate([swap.donors if swap.column == name else swap.rows for swap in swaps])

    if not documents:
        return mixed(features, rows_for)
    rows = rows_for(_text_name(dataset))
    return replace(
        mixed(features, rows_for),
        documents=replace(documents, counts=documents.counts[rows]),
        texts={name: text[rows] for name, text in features.texts.items()},
    )


def _text_name(dataset: Dataset) -> str:
    return " + ".join(dataset.reading["text"])
