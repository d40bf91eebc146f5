"""The saved model: takes the user's original columns and returns their original labels."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise.data.dataset import Features
from foldwise.data.reading import Column, ReadOptions, conform
from foldwise.estimators import outputs
from foldwise.estimators.outputs import Output, Shape

RANKED_LABELS = 5


class Model:
    """Preprocessing and estimator together.

    Its attributes are plain values, so later versions can load it.
    """

    def __init__(
        self,
        task: str,
        labels: tuple[str, ...],
        reading: dict[str, Any],
        vocabulary: tuple[str, ...] | None,
        preprocessor: Any,
        estimator: Any,
    ) -> None:
        self.task = task
        self.labels = labels
        self.reading = reading
        self.vocabulary = vocabulary
        self.preprocessor = preprocessor
        self.estimator = estimator

    @property
    def classes_(self) -> np.ndarray:
        return label_values(self.labels, self.reading["numeric_labels"])

    def predict(self, X: Any) -> np.ndarray:
        """A number or a label for each row of a data frame; for multi-label text, a list of labels,
        best first."""
        return decode(self._output(self._typed(X)).prediction, self.classes_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`."""
        probability = self._output(self._typed(X)).probability
        if probability is None:
            raise AttributeError(f"{type(self.estimator).__name__} gives no probabilities here")
        return probability

    def _columns(self) -> list[Column]:
        return [Column(**column) for column in self.reading["columns"]]

    def _typed(self, X: Any) -> pd.DataFrame:
        names = [column["name"] for column in self.reading["columns"]]
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=names)
        return conform(frame, self._columns(), ReadOptions(**self.reading["options"]))

    def _output(self, frame: pd.DataFrame, top: int = RANKED_LABELS) -> Output:
        text = self.reading["text"]
        names = [column["name"] for column in self.reading["columns"] if column["name"] not in text]
        features = Features.from_frame(frame, names, text, self.vocabulary)
        return self._on(features, np.arange(len(frame)), Shape(self.task, len(self.labels), top))

    def _on(self, features: Features, rows: np.ndarray, shape: Shape) -> Output:
        return outputs.of(self.estimator, self.preprocessor.transform(features, rows), shape)


def label_values(labels: tuple[str, ...], numeric: bool) -> np.ndarray:
    """Labels as numbers if the file held numbers and converting them is lossless, else as text."""
    if numeric and labels:
        numbers = pd.to_numeric(list(labels))
        if all(
            label in (str(n), str(n).removesuffix(".0")) for label, n in zip(labels, numbers, strict=True)
        ):
            return numbers
    return np.array(labels, dtype=object)


def decode(prediction: np.ndarray, labels: np.ndarray) -> np.ndarray:
    if prediction.ndim == 1:
        return labels[prediction] if len(labels) else prediction
    ranked = np.empty(len(prediction), dtype=object)
    for row, codes in enumerate(prediction):
        ranked[row] = labels[codes[codes >= 0]].tolist()
    return ranked
