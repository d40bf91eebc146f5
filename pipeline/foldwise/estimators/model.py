"""The saved model: takes the user's original columns and returns their original labels."""

import copy
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if

from foldwise.data import levels
from foldwise.data.dataset import Dataset, Features
from foldwise.data.labels import label_values
from foldwise.data.reading import Column, ReadOptions, Table, read_like
from foldwise.errors import InputError
from foldwise.estimators import bundled, enriched, inputs, outputs, weighting
from foldwise.estimators.decision import Decision
from foldwise.estimators.embedder import Embedder, embedded
from foldwise.estimators.encoder import category_arguments
from foldwise.estimators.linear import mean_if_linear
from foldwise.estimators.objects import Steps, in_codes
from foldwise.estimators.outputs import Output, Shape
from foldwise.estimators.preprocessor import MISSING

RANKED_LABELS = 5
# The terms of a row of text take a few kilobytes.
_TEXTS_AT_ONCE = 20_000


def _gives_probabilities(model: "Model") -> bool:
    if model.decision and model.decision.calibration:
        return True
    estimators = (one.estimator for one in model._singles())
    return model.task == "classification" and all(hasattr(one, "predict_proba") for one in estimators)


def _gives_only_scores(model: "Model") -> bool:
    scores = model.task == "classification" and hasattr(model.estimator, "decision_function")
    return scores and not _gives_probabilities(model)


def _gives_intervals(model: "Model") -> bool:
    return bool(model.decision and model.decision.margins)


class Model(BaseEstimator):
    """A fitted scikit-learn estimator that holds the winner and its preprocessing.

    If the winner was given as an object, `estimator` is that object, fitted.
    """

    # Attributes are plain values, and later ones have defaults, so that models of every release load.
    fit_seconds = 0.0
    log_target = False
    decision: Decision | None = None
    # A typical value for each column, for the served model's input example.
    example: dict[str, Any] | None = None
    # The user's own modules that were loaded when it had been fitted and used.
    imported: tuple[str, ...] = ()
    # The embedding models that it needs, by key.
    embedders: dict[str, Embedder] | None = None
    # For a linear model, the mean of its input over the training rows: contributions are measured from it.
    mean_input: np.ndarray | None = None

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
        if self.reading.get("boolean_labels"):  # as pandas reads the file
            return np.array([label.lower() == "true" for label in self.labels])
        return self._label_values

    @property
    def _label_values(self) -> np.ndarray:
        """The labels as its estimator objects and its output files have them."""
        return label_values(self.labels, self.reading)

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array(inputs.names_of(self.reading), dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_) or self.estimator.n_features_in_

    @property
    def threshold_(self) -> float | None:
        """The probability from which `predict` gives the positive label, if a threshold was chosen."""
        return self.decision.threshold if self.decision else None

    def predict(self, X: Any) -> np.ndarray:
        """A number or a label for each row; for multi-label text, a list of labels, best first."""
        return decode(self._of_python(X).prediction, self.classes_)

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> Any:
        """A column for each of `classes_`."""
        return self._of_python(X).probability

    @available_if(_gives_only_scores)
    def decision_function(self, X: Any) -> np.ndarray:
        """A column for each of `classes_` or, for two classes, the score of the second."""
        scores = np.asarray(self._of_python(X).decision)
        return scores[:, 1] if len(self.labels) == 2 else scores

    @available_if(_gives_intervals)
    def predict_interval(self, X: Any) -> Any:
        """Two columns, low and high, that hold the truth as often as decision.coverage asked."""
        return self._of_python(X).interval

    def predict_table(self, X: Any) -> pd.DataFrame:
        """What `foldwise predict` writes: the prediction, with any probabilities or interval."""
        index = X.index if isinstance(X, pd.DataFrame) else None
        output = self._of_python(X)
        columns = output_columns(output, self._label_values) | {
            "prediction": decode(output.prediction, self.classes_)
        }
        return pd.DataFrame(columns, index=index)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or R², as for any scikit-learn estimator, whatever the experiment's metric."""
        from sklearn.metrics import accuracy_score, r2_score

        metric = r2_score if self.task == "regression" else accuracy_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits the same settings again, preprocessing included, on other rows with the same columns.

        A threshold, calibration or interval stays as the experiment chose it.
        """
        if self.task == "multilabel":
            raise InputError("A multi-label model cannot be fitted again from Python: use foldwise.run.")
        target = np.asarray(y, dtype=float) if self.task == "regression" else self._codes(y)
        task: Any = self.task
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        rows = np.arange(len(target))
        self.reading = self.reading | {"levels": {}}  # the new rows bring their own
        features = embedded(self._features(X), self.embedders or {})
        self._refit(
            Dataset(task, features, target, self.labels, rows, weights=weights),
            self._label_values[target] if self.labels else y,
        )
        self.reading = self.reading | {"levels": levels.of(features)}
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "levels" not in self.reading:  # the first release kept them only in its preprocessor
            kept, most = self.preprocessor.categories_, self.preprocessor.max_categories
            whole = {name: known for name, known in kept.items() if len(known) < most}
            self.reading["levels"] = {
                name: [one for one in known if one != MISSING] for name, known in whole.items()
            }

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return copy.copy(self)  # `fit` replaces the fitted parts, and never changes them

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = tags.input_tags.string = True
        if self.task == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        names = ", ".join(type(one.estimator).__name__ for one in self._singles())
        return f"{type(self).__name__}({names})"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self)}

    def _singles(self) -> list["Model"]:
        return [self]

    def _columns(self) -> list[Column]:
        return [Column(**column) for column in self.reading["columns"]]

    def _codes(self, y: Any) -> np.ndarray:
        codes = pd.Index(self.classes_).get_indexer(np.asarray(y))
        if codes.min() < 0:
            raise InputError(f"y holds '{np.asarray(y)[codes.argmin()]}', which is not among classes_.")
        return codes

    def _features(self, X: Any) -> Features:
        typed = not all(isinstance(one.preprocessor, Steps) for one in self._singles())
        return inputs.of_python(X, self.reading, self.vocabulary, typed)

    def _of_python(self, X: Any) -> Output:
        return self._of_features(self._features(X))

    def _read(
        self, file: Path, dialect: dict[str, Any], verbatim: Iterable[str], optional: Iterable[str] = ()
    ) -> tuple[Table, Features]:
        """A file's table, with the `optional` columns that it has, and its features."""
        reading = self.reading
        table = read_like(
            file,
            self._columns(),
            ReadOptions(**reading["options"] | dialect),
            had_header=reading["had_header"],
            file_columns=reading["file_columns"],
            verbatim=list(dict.fromkeys([*verbatim, *inputs.as_written(reading)])),
            optional=dict.fromkeys(optional),
        )
        return table, inputs.of_file(table, reading, self.vocabulary)

    def _of_features(self, features: Features, top: int = RANKED_LABELS) -> Output:
        shape, count = Shape(self.task, len(self.labels), top), features.count_rows()
        features = embedded(features, self.embedders or {})
        if features.texts and count > _TEXTS_AT_ONCE:
            parts = np.array_split(np.arange(count), -(-count // _TEXTS_AT_ONCE))
            return Output.joined([self._of_features(features.take(rows), top) for rows in parts])
        with bundled.code_of(self):
            return self._decided(self._before_decision(features, np.arange(count), shape))

    def _decided(self, output: Output) -> Output:
        return self.decision.applied(output) if self.decision else output

    def _before_decision(self, features: Features, rows: np.ndarray, shape: Shape) -> Output:
        estimator = in_codes(self.estimator, self.preprocessor, self._label_values)
        output = outputs.of(estimator, self.preprocessor.transform(features, rows), shape)
        return outputs.of_logs(output) if self.log_target else output

    def _refit(self, dataset: Dataset, given_y: Any) -> None:
        preprocessor, estimator = copy.copy(self.preprocessor), clone(self.estimator)
        if self.log_target:
            dataset = dataset.with_log_target()
            given_y = dataset.y
        if isinstance(preprocessor, Steps):
            X, y = preprocessor.transform(dataset.features, dataset.rows), given_y
        else:
            X, y = enriched.fit_transform(preprocessor, dataset, dataset.rows, 0), dataset.y
        categories = {} if isinstance(preprocessor, Steps) else category_arguments(estimator, X)
        estimator.fit(X, y, **categories, **weighting.arguments(estimator, dataset.weights))
        self.preprocessor, self.estimator = preprocessor, estimator
        self.mean_input = mean_if_linear(estimator, X)


def decode(prediction: np.ndarray, labels: np.ndarray) -> np.ndarray:
    if prediction.ndim == 1:
        return labels[prediction] if len(labels) else prediction
    ranked = np.empty(len(prediction), dtype=object)
    for row, codes in enumerate(prediction):
        ranked[row] = labels[codes[codes >= 0]].tolist()
    return ranked


def output_columns(output: Output, labels: np.ndarray) -> dict[str, Any]:
    """`prediction` in the user's labels, with `probability_<label>`, `low` and `high` where they exist."""
    columns = {"prediction": decode(output.prediction, labels)}
    if output.probability is not None:
        columns |= {
            f"probability_{label}": one for label, one in zip(labels, output.probability.T, strict=False)
        }
    if output.interval is not None:
        columns |= {"low": output.interval[:, 0], "high": output.interval[:, 1]}
    return columns
