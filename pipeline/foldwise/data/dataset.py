"""A data set, separated into features, target, groups and times."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from foldwise.config.settings import Task
from foldwise.data.documents import Documents, count_terms
from foldwise.data.raw import Raw, count_rows
from foldwise.data.text import Text

_PER_ROW = ("y", "rows", "groups", "times", "marked", "weights", "copies")


@dataclass(frozen=True, eq=False)
class Features:
    """Columns by name (float64, datetime64 or pd.Categorical), and text, by column or as counts."""

    columns: dict[str, Any]
    documents: Documents | None = None
    raw: Raw | None = None
    # Short strings that recur, such as job titles, are among the columns too.
    texts: dict[str, Text] = field(default_factory=dict)

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        names: list[str],
        text: list[str],
        vocabulary: tuple[str, ...] | None = None,
        uncounted: Sequence[str] = (),
    ) -> "Features":
        """The words of `text` are counted. Those of the `uncounted` text are not."""
        columns = {
            name: frame[name].to_numpy() if frame[name].dtype.kind in "fM" else pd.Categorical(frame[name])
            for name in names
        }
        texts = {name: Text.of(frame[name]) for name in dict.fromkeys([*text, *uncounted])}
        return cls(
            columns, _documents([texts[name] for name in text], vocabulary) if text else None, texts=texts
        )

    def count_rows(self) -> int:
        if self.raw:
            return count_rows(self.raw.X)
        if self.documents:
            return self.documents.counts.shape[0]
        return len(next(iter((self.columns or self.texts).values())))

    def take(self, rows: np.ndarray) -> "Features":
        columns = {
            name: column[rows].remove_unused_categories() if is_category(column) else np.asarray(column[rows])
            for name, column in self.columns.items()
        }
        documents = self.documents and replace(self.documents, counts=self.documents.counts[rows])
        texts = {name: text.take(rows) for name, text in self.texts.items()}
        return Features(columns, documents, self.raw and self.raw.take(rows), texts)

    def followed_by(self, other: "Features") -> "Features":
        """The rows of both, which have the same columns."""
        columns = {
            name: pd.Categorical(np.concatenate([own, other.columns[name]], dtype=object))
            if is_category(own)
            else np.concatenate([own, other.columns[name]])
            for name, own in self.columns.items()
        }
        documents = None
        if self.documents and other.documents:
            counts = sparse.vstack([self.documents.counts, other.documents.counts], format="csr")
            documents = replace(self.documents, counts=counts)
        raw = self.raw and other.raw and Raw(pd.concat([self.raw.X, other.raw.X], ignore_index=True))
        texts = {name: own.followed_by(other.texts[name]) for name, own in self.texts.items()}
        return Features(columns, documents, raw, texts)


def _documents(texts: Iterable[Text], vocabulary: tuple[str, ...] | None = None) -> Documents:
    """The words of all the text columns together."""
    columns = (text.strings[text.codes] for text in texts)
    return count_terms(map(" ".join, zip(*columns, strict=True)), vocabulary)


def is_category(column: Any) -> bool:
    return isinstance(column, pd.Categorical)


@dataclass(frozen=True, eq=False)
class Dataset:
    task: Task
    features: Features
    # Numbers, class codes, or a boolean matrix with a column per label.
    y: np.ndarray
    labels: tuple[str, ...]
    # Each row's number among the data rows of its file.
    rows: np.ndarray
    groups: np.ndarray | None = None
    # Times as ranks; equal times share a rank.
    times: np.ndarray | None = None
    # Rows that a column or a second file assigns to the holdout.
    marked: np.ndarray | None = None
    # How the file was read, so that `predict` can read another in the same way.
    reading: dict[str, Any] = field(default_factory=dict)
    weights: np.ndarray | None = None
    # A code that a row shares with its copies, if those are to be kept together.
    copies: np.ndarray | None = None
    # The file's dropped columns, indexed by `rows`. Only planning has them.
    unused: pd.DataFrame = field(default_factory=pd.DataFrame)
    # The columns that `slices` names or, if it is unset, the time.
    slicing: Features = field(default_factory=lambda: Features({}))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def together(self) -> np.ndarray | None:
        """A code for the rows that count as one observation, if any do."""
        return self.copies if self.groups is None else self.groups

    def without_copies(self) -> "Dataset":
        if self.copies is None:
            return self
        return replace(self.take(np.flatnonzero(~pd.Index(self.copies).duplicated())), copies=None)

    def take(self, rows: np.ndarray) -> "Dataset":
        per_row = {name: getattr(self, name) for name in _PER_ROW}
        taken: dict[str, Any] = {
            name: np.asarray(values[rows]) for name, values in per_row.items() if values is not None
        }
        return replace(self, features=self.features.take(rows), slicing=self.slicing.take(rows), **taken)

    def with_features(self, names: tuple[str, ...]) -> "Dataset":
        columns = {name: self.features.columns[name] for name in names}
        return replace(self, features=replace(self.features, columns=columns))

    def with_texts(self, names: tuple[str, ...], counted: bool) -> "Dataset":
        """Takes these columns as text. If `counted`, their words are counted too, as declared text's are."""
        features, reading = self.features, self.reading
        texts = {
            name: features.texts[name] if name in features.texts else Text.of(features.columns[name])
            for name in names
        }
        if counted and texts and not features.documents:
            features, reading = (
                replace(features, documents=_documents(texts.values())),
                reading | {"text": list(names)},
            )
        return replace(self, features=replace(features, texts=texts), reading=reading)

    def with_log_target(self) -> "Dataset":
        y, raw = np.log(self.y), self.features.raw
        return replace(self, y=y, features=replace(self.features, raw=raw and replace(raw, y=y)))

    def label_counts(self) -> np.ndarray:
        return self.y.sum(axis=0) if self.y.ndim == 2 else np.bincount(self.y, minlength=len(self.labels))

    def with_labels(self, codes: np.ndarray) -> "Dataset":
        """The same rows with only the labels `codes`, renumbered in that order."""
        if self.y.ndim == 2:
            y = np.ascontiguousarray(self.y[:, codes])
        else:
            renumbered = np.zeros(len(self.labels), dtype=self.y.dtype)
            renumbered[codes] = np.arange(len(codes))
            y = renumbered[self.y]
        return replace(self, y=y, labels=tuple(self.labels[code] for code in codes))

    def content(self) -> list[Any]:
        """Everything that a fit can see, in a form that can be hashed."""
        parts: list[Any] = [self.task, self.y, self.labels, self.groups, self.times, self.copies]
        for name, column in self.features.columns.items():
            parts += [name, column.codes, list(column.categories)] if is_category(column) else [name, column]
        if documents := self.features.documents:
            parts += [documents.counts.data, documents.counts.indices, documents.counts.indptr]
            parts.append(documents.vocabulary)
        parts += [(name, text.hashes()) for name, text in self.features.texts.items()]
        if self.features.raw:
            parts += [self.features.raw.key, self.rows]
        return parts if self.weights is None else [*parts, self.weights]
