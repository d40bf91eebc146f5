"""The rows that the winner predicts worst, and which of their values moved it most."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from foldwise.data.dataset import Dataset
from foldwise.estimators.outputs import Output
from foldwise.evaluation.explaining import swapping, target
from foldwise.evaluation.explaining.importance import Unseen
from foldwise.evaluation.explaining.swapping import Swap

_MOST_ROWS, _MOST_REASONS = 5, 3
_MOST_COLUMNS, _DONORS = 30, 12
_LONGEST_VALUE = 120


def table(parts: Sequence[Unseen], dataset: Dataset, columns: Sequence[str], seed: int) -> pd.DataFrame:
    """A line for each reason. `parts` hold the rows to look at, and `columns` has the most important first.

    `push` is how far the prediction, or the probability of the predicted class, falls if the row takes that
    column from other rows. Shapley values would need SHAP, whose import alone would slow every run.
    """
    plain = [next(_outputs(part, dataset, [Swap("", part.rows, part.rows)])) for part in parts]
    output, rows = Output.joined(plain), np.concatenate([part.rows for part in parts])
    n_labels, truth = len(parts[0].model.labels), dataset.y[rows]
    shown = target.values_of(output, output.prediction, n_labels)
    misses = np.where(output.prediction != truth, shown, -np.inf) if n_labels else np.abs(shown - truth)
    misses = misses if dataset.weights is None else np.where(dataset.weights[rows] > 0, misses, -np.inf)
    worst = [at for at in np.argsort(-misses, kind="stable")[:_MOST_ROWS] if misses[at] > -np.inf]
    donors, names = np.random.default_rng(seed).permutation(rows)[:_DONORS], columns[:_MOST_COLUMNS]
    pushes: dict[int, np.ndarray] = {}
    for part in parts:
        if own := [at for at in worst if rows[at] in part.rows]:
            swapped = np.repeat(rows[own], len(donors)), np.tile(donors, len(own))
            classes = np.repeat(output.prediction[own], len(donors))
            without = [
                target.values_of(one, classes, n_labels).reshape(len(own), -1).mean(axis=1)
                for one in _outputs(part, dataset, [Swap(name, *swapped) for name in names])
            ]
            pushes |= dict(zip(own, (shown[own] - np.array(without)).T, strict=True))
    records = []
    for at in worst:
        sizes = np.abs(pushes[at])
        reasons = [one for one in np.argsort(-sizes, kind="stable")[:_MOST_REASONS] if sizes[one] > 1e-9]
        about = {
            "row": dataset.rows[rows[at]],
            "truth": dataset.labels[truth[at]] if n_labels else truth[at],
            "prediction": dataset.labels[output.prediction[at]] if n_labels else shown[at],
            "probability": None if output.probability is None else shown[at],
        }
        records += [
            about
            | {"column": names[one], "value": _value(dataset, names[one], rows[at]), "push": pushes[at][one]}
            for one in reasons
        ] or [about | dict.fromkeys(("column", "value", "push"))]
    return pd.DataFrame(records)


def _outputs(part: Unseen, dataset: Dataset, swaps: Sequence[Swap]) -> Iterator[Output]:
    return map(part.model._decided, swapping.outputs(part.model, dataset, swaps))


def _value(dataset: Dataset, name: str, row: int) -> str | None:
    features, value = dataset.features, None
    if name in features.columns:
        value = features.columns[name][row]
    elif name in (own := swapping.own_columns(features)):
        value = own[name].iloc[row]
    elif texts := [features.texts[name]] if name in features.texts else features.texts.values():
        value = " ".join(text.strings[text.codes[row]] for text in texts)
    return _written(value)[:_LONGEST_VALUE] or None


def _written(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, np.datetime64):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    return f"{value:.10g}" if isinstance(value, float) else str(value)
