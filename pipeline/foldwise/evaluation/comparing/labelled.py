"""Labelled rows from a file or a frame, as one saved model reads them."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.config.settings import Data
from foldwise.data import loading, targets
from foldwise.data.dataset import Dataset, Features
from foldwise.data.reading import ReadOptions, Table, read_frame
from foldwise.data.reading.table import clean_name
from foldwise.errors import InputError, quoted
from foldwise.estimators import inputs
from foldwise.estimators.model import Model


@dataclass(frozen=True, eq=False)
class Labelled:
    # Its labels are the model's, and then any others.
    rows: Dataset
    has_target: np.ndarray
    notes: tuple[str, ...]


def read(given: Path | pd.DataFrame, model: Model, data: Data, dialect: dict[str, Any]) -> Labelled:
    """`data` holds the settings that the model was trained with."""
    reading, target = model.reading, model.reading["target"]
    roles = list(dict.fromkeys(filter(None, (target, data.group, data.time, data.weight))))
    options = ReadOptions(**reading["options"] | dialect)
    if isinstance(given, Path):
        table, features = model._read(given, dialect, [target], roles)
    else:
        frame = given.rename(columns=clean_name).reset_index(drop=True)
        table = read_frame(frame[[name for name in roles if name in frame]], options, [target])
        features = inputs.of_python(
            frame.drop(columns=target, errors="ignore"), reading, model.vocabulary, True
        )
    if target not in table.frame:
        raise InputError(f"To be scored, the rows need the target column, '{target}'.")
    y, labels, present = _target(table, model, data)
    if not present.any():
        raise InputError(f"The target '{target}' is missing in every row.")
    notes = [
        f"There is no column '{name}', so the rows count as {plain}."
        for name, plain in ((data.group, "independent"), (data.time, "independent"), (data.weight, "equal"))
        if name and name not in table.frame
    ]
    return Labelled(
        _dataset(table, features, model, data, y, labels, present), present, (*notes, *table.doubts)
    )


def _dataset(
    table: Table,
    features: Features,
    model: Model,
    data: Data,
    y: np.ndarray,
    labels: tuple[str, ...],
    present: np.ndarray,
) -> Dataset:
    frame, rows = table.frame, np.arange(len(y))
    groups, times = (
        pd.factorize(frame[n], sort=True)[0] if n in frame else None for n in (data.group, data.time)
    )
    weights = loading.weights_of(frame[data.weight], rows, present) if data.weight in frame else None
    task: Any = model.task
    return Dataset(task, features, y, labels, rows, groups, times, weights=weights)


def _target(table: Table, model: Model, data: Data) -> tuple[np.ndarray, tuple[str, ...], np.ndarray]:
    name, task = model.reading["target"], model.task
    kind = next(column.kind for column in table.columns if column.name == name)
    found = targets.encode(table.frame[name], table.verbatim[name], kind, task, data)  # type: ignore[arg-type]
    if task == "regression":
        return found.y, (), found.present
    by_meaning = {_meaning(label): label for label in model.labels}
    spelled = [one if one in model.labels else by_meaning.get(_meaning(one), one) for one in found.labels]
    if set(spelled).isdisjoint(model.labels):
        raise InputError(
            f"No label in '{name}' is one that the model knows: it has {quoted(spelled)}, "
            f"and training had {quoted(list(model.labels))}."
        )
    labels = tuple(dict.fromkeys([*model.labels, *spelled]))
    codes = pd.Index(labels).get_indexer(pd.Index(spelled))
    if task == "classification":
        return codes[found.y], labels, found.present
    y = np.zeros((len(found.y), len(labels)), dtype=bool)
    np.logical_or.at(y.T, codes, found.y.T)
    return y, labels, found.present


def _meaning(label: str) -> float | str:
    """Equal for 1, 1.0 and TRUE, and for Yes and yes."""
    with suppress(ValueError):
        return float({"true": "1", "false": "0"}.get(label.lower(), label))
    return targets.meaning(label)
