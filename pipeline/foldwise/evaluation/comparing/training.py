"""What a result remembers of the rows that its model was trained on."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from foldwise.config.recorded import request_of
from foldwise.data import loading
from foldwise.data.dataset import Dataset, is_category
from foldwise.data.splits import holdout
from foldwise.errors import InputError, counted
from foldwise.estimators.model import Model
from foldwise.evaluation.comparing import drift, near_rows
from foldwise.store import files, locating
from foldwise.store.keys import file_digest
from foldwise.store.results import Result

_MOST_ROWS_PROFILED = 20_000
_RARELY, _NEARLY_ALL, _LEVEL = 0.02, 0.95, 0.01


@dataclass(frozen=True, eq=False)
class Training:
    # Sorted, with one for each row. Empty if the model's input is not a table.
    hashes: np.ndarray
    profiles: dict[str, dict[str, Any]]
    # From `near_rows.kept`, unless they were not recorded or not sent.
    values: np.ndarray | None

    @classmethod
    def of(cls, model: Model, rows: Dataset) -> "Training":
        every = slice(None, None, -(-len(rows) // _MOST_ROWS_PROFILED))
        profiles = {
            name: drift.profile(column[every])
            for name, column in columns_of(model, rows).items()
            if is_category(column) or column.dtype.kind != "M"  # dates always move
        }
        return cls(np.sort(_hashes(model, rows)), profiles, near_rows.kept(columns_of(model, rows)))

    @classmethod
    def recalled(cls, result: Result, model: Model) -> "Training | None":
        """From the result or, for one that is too old to hold it, from its data file if that is unchanged."""
        if result.has("training.npy"):
            values = (
                np.load(result.folder / "training_values.npy") if result.has("training_values.npy") else None
            )
            hashes = np.load(result.folder / "training.npy")
            return cls(hashes, files.read_json(result.folder / "training.json"), values)
        with suppress(InputError, OSError):
            if all(
                file_digest(locating.found(result, path)) == known
                for path, known in result.provenance["data_files"].items()
            ):
                settings = request_of(result).settings
                dataset, _ = loading.load(settings.data, settings.holdout)
                sample = holdout.sample_rows(dataset, settings)
                whole = settings.refit.include_holdout
                return cls.of(
                    model,
                    dataset.take(sample) if whole else holdout.set_aside(dataset, sample, settings, ())[0],
                )
        return None

    def write(self, hashes: Path, profiles: Path, values: Path) -> None:
        assert self.values is not None
        for path, array in ((hashes, self.hashes), (values, self.values)):
            with (
                files.atomic(path) as temporary,
                warnings.catch_warnings(action="ignore"),
            ):  # of Unicode names
                np.save(temporary, array)
        files.write_json(profiles, self.profiles)

    def seen(self, model: Model, rows: Dataset) -> tuple[np.ndarray, str | None]:
        """Which rows were trained on, and a note if that is in doubt."""
        equal, note = self._equal(model, rows)
        near = None if self.values is None else near_rows.matches(self.values, columns_of(model, rows))
        if near is None or not (count := int((near & ~equal).sum())) or note:
            return equal, note
        return equal | near, f"{count:,} of the trained rows differ here by rounding, or in one column."

    def _equal(self, model: Model, rows: Dataset) -> tuple[np.ndarray, str | None]:
        """With few distinct values, a new row equals a trained one as often as those equal each other."""
        hashes = _hashes(model, rows)
        if not len(hashes):
            return np.zeros(len(rows), dtype=bool), None
        chance, copies = np.mean(self._copies(self.hashes) > 1), self._copies(hashes)
        # No more copies of a row are matched than were trained on, unless rows are all but unique.
        matched = copies > (
            pd.Series(hashes).groupby(hashes).cumcount().to_numpy() if chance > _RARELY else 0
        )
        if not chance or not matched.any():
            return matched, None
        found = int(np.count_nonzero(copies))
        if stats.binom.sf(found - 1, len(hashes), chance) < _LEVEL or matched.sum() >= _NEARLY_ALL * len(
            self.hashes
        ):
            doubt = "Rows are often alike, so some of those left out may be new. --keep-seen scores all."
            return matched, doubt if chance > _RARELY else None
        note = f"Kept {counted(found, 'row')} equal to a training row: chance alone would give that many."
        return np.zeros_like(matched), note

    def _copies(self, hashes: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.hashes, hashes, "right") - np.searchsorted(self.hashes, hashes)


def columns_of(model: Model, rows: Dataset) -> dict[str, Any]:
    """The columns that the model uses, and its target."""
    used = (column["name"] for column in model.reading["columns"])
    columns = {name: rows.features.columns[name] for name in used if name in rows.features.columns}
    if rows.y.ndim == 1:
        target = pd.Categorical.from_codes(rows.y, pd.Index(rows.labels)) if rows.labels else rows.y
        columns[model.reading["target"]] = target
    return columns


def _hashes(model: Model, rows: Dataset) -> np.ndarray:
    """The same for a row in any file format: numbers in single precision, and text in lower case."""
    parts = list(columns_of(model, rows).values())
    if documents := rows.features.documents:
        weights = np.arange(1, documents.counts.shape[1] + 1, dtype=np.uint64)
        parts.append(documents.counts.astype(np.uint64) @ pd.util.hash_array(weights))
    counted = model.reading["text"]
    parts += [
        rows.features.texts[name].hashes(any_case=True)
        for name in model.reading.get("texts", ())
        if name not in counted
    ]
    if len(parts) <= (rows.y.ndim == 1):
        return np.empty(0, np.uint64)
    hashes = np.zeros(len(rows), np.uint64)
    for part in parts:
        if is_category(part):
            levels = np.array([*(str(level).casefold() for level in part.categories), ""], dtype=object)
            own = pd.util.hash_array(levels)[part.codes]
        elif part.dtype.kind == "f":
            own = pd.util.hash_array(
                np.nan_to_num(np.clip(part, -1e38, 1e38), nan=2e38).astype(np.float32) + 0
            )
        else:
            own = pd.util.hash_array(np.asarray(part, "datetime64[s]" if part.dtype.kind == "M" else None))
        hashes = hashes * np.uint64(1_000_003) ^ own
    return hashes
