"""Generated columns for text in which a few words decide, and which a plain ridge regression blurs.

They are the words and pairs that go most with the target, and the prediction of a ridge regression whose
terms are scaled by what they say of it (as Wang and Manning 2012 scale them by naive Bayes).
"""

from functools import partial

import numpy as np
from scipy import sparse

from foldwise.data.dataset import Dataset, Features
from foldwise.data.text import Text
from foldwise.estimators import sharing, text_ridge
from foldwise.estimators.encoder import target_columns
from foldwise.estimators.terms import Terms
from foldwise.estimators.text_features import TextFeatures

# Shared by the columns of text. A long table gets fewer.
_MOST_TERMS, _MOST_VALUES = 200, 5_000_000
_FEWEST_ROWS = 8


class KeyTerms:
    def __init__(self, key: str) -> None:
        self.key = key
        # By column: its terms, the positions of the chosen ones, and each one's part in the prediction.
        self.columns_: dict[str, tuple[Terms, np.ndarray, np.ndarray]] = {}
        self.n_predictions_ = 0

    @classmethod
    def fitted(cls, dataset: Dataset, rows: np.ndarray, seed: int) -> tuple["KeyTerms", np.ndarray]:
        """With the training rows' columns, in which each prediction comes from other rows."""
        seen = [(name, text.hashes()[rows]) for name, text in dataset.features.texts.items()]
        made = cls(sharing.key_of(dataset, rows, seed, cls.__name__, seen))
        return sharing.once(made.key, lambda: (made, made._fit(dataset, rows, seed)))

    @property
    def nbytes(self) -> int:
        return sum(coefficients.nbytes for *_, coefficients in self.columns_.values())

    @property
    def names(self) -> list[str]:
        of_terms = (
            f"{name} (key term {at + 1})"
            for name, (_, chosen, _) in self.columns_.items()
            for at in range(len(chosen))
        )
        joined = " + ".join(self.columns_)
        return [
            *of_terms,
            *(f"{joined} (prediction {at + 1} from key terms)" for at in range(self.n_predictions_)),
        ]

    def transform(self, features: Features, rows: np.ndarray) -> np.ndarray:
        columns, prediction = [], np.zeros((len(rows), self.n_predictions_), np.float32)
        for name in self.columns_:
            text = features.texts[name]
            chosen, predicted = text.latest("key terms", self.key, partial(self._of_strings, name, text))
            columns.append(chosen[text.codes[rows]].toarray())
            prediction += predicted[text.codes[rows]]
        return np.column_stack([*columns, prediction])

    def _of_strings(self, name: str, text: Text) -> tuple[sparse.csr_matrix, np.ndarray]:
        terms, chosen, coefficients = self.columns_[name]
        matrix = terms.of_strings(text)
        return matrix[:, chosen], matrix @ coefficients

    def _fit(self, dataset: Dataset, rows: np.ndarray, seed: int) -> np.ndarray:
        texts = dataset.features.texts
        terms = TextFeatures.fitted(dataset, rows, seed, None)[0].terms_.values()
        matrices = [
            own.of_strings(text)[text.codes[rows]] for own, text in zip(terms, texts.values(), strict=True)
        ]
        coefficients, predicted = text_ridge.fitted(matrices, dataset, rows, seed, emphasised=True)
        targets, self.n_predictions_ = target_columns(dataset, rows), predicted.shape[1]
        # The runs of characters in one word would all be chosen together.
        strengths = [
            _strengths(matrix[:, : len(own.blocks[0][0])], targets)
            for matrix, own in zip(matrices, terms, strict=True)
        ]
        ranked = np.sort(np.concatenate([[0], *strengths]))[::-1]
        bar = ranked[: min(_MOST_TERMS, _MOST_VALUES // len(rows)) + 1][-1]
        for name, own, strength, part in zip(texts, terms, strengths, coefficients, strict=True):
            self.columns_[name] = own, np.flatnonzero(strength > bar), np.array(part, np.float32, order="C")
        columns = self.transform(dataset.features, rows)
        columns[:, -self.n_predictions_ :] = predicted
        return columns


def _strengths(matrix: sparse.csr_matrix, targets: np.ndarray) -> np.ndarray:
    """The squared error that each term explains alone. 0 for a rare one."""
    sums = matrix.T @ (targets - targets.mean(axis=0)).astype(np.float32)
    squares = np.asarray(matrix.power(2).sum(axis=0)).ravel()
    return np.square(sums).sum(axis=1) / np.maximum(squares, 1e-9) * (matrix.getnnz(axis=0) >= _FEWEST_ROWS)
