"""Shapley values of any model, by SHAP's kernel method."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from foldwise.data.dataset import Features
from foldwise.data.documents import count_terms
from foldwise.estimators.model import Model
from foldwise.evaluation.explaining import swapping, target, workload

_SUBSETS_PER_COLUMN, _FEWEST_SUBSETS = 6, 62
_FEWEST_DONORS, _MOST_DONORS = 8, 64
# In the rough microseconds of `workload`, for each row that is explained.
_ALLOWANCE = 100_000


def contributions(
    model: Model, features: Features, background: Features, classes: np.ndarray, names: list[str]
) -> np.ndarray:
    """As (row, base and then each of `names`).

    SHAP sees one game, with a switch for each column and an output for each row. So all rows are predicted in
    few calls and on the same subsets, and no row's explanation depends on the others.
    """
    import shap

    subsets = min(2 ** len(names) - 2, max(_FEWEST_SUBSETS, _SUBSETS_PER_COLUMN * len(names)))
    affordable = _ALLOWANCE / workload.per_row(model, len(names)) / (subsets + 2)
    donors = _spread(model, background, int(np.clip(affordable, _FEWEST_DONORS, _MOST_DONORS)))
    both, n_rows, n_donors = features.followed_by(background.take(donors)), len(classes), len(donors)
    words = {
        name: count_terms(text.strings, model.vocabulary).counts.astype(np.int32)
        for name, text in both.texts.items()
        if both.documents and name in model.reading["text"]
    }

    def payoffs(switches: np.ndarray) -> np.ndarray:
        count = len(switches) * n_rows * n_donors
        step, values = max(1, min(swapping.ROWS_AT_ONCE, swapping.VALUES_AT_ONCE // len(names))), []
        for start in range(0, count, step):
            subset, row, donor = np.unravel_index(
                np.arange(start, min(start + step, count)), (len(switches), n_rows, n_donors)
            )
            rows = dict(zip(names, np.where(switches[subset].T > 0, row, n_rows + donor), strict=True))
            mixed = swapping.mixed(both, rows.__getitem__)
            if both.documents:
                counts = sum(own[mixed.texts[name].codes] for name, own in words.items())
                mixed = replace(mixed, documents=replace(both.documents, counts=counts))
            values.append(target.values_of(model._of_features(mixed), classes[row], len(model.labels)))
        return np.concatenate(values).reshape(len(switches), n_rows, n_donors).mean(axis=2)

    with _seeded():
        explainer = shap.KernelExplainer(payoffs, np.zeros((1, len(names))))
        terms = explainer.shap_values(np.ones(len(names)), nsamples=subsets, l1_reg=0, silent=True)
    return np.column_stack([np.ravel(explainer.expected_value), np.reshape(terms, (len(names), n_rows)).T])


def _spread(model: Model, background: Features, count: int) -> np.ndarray:
    """Rows from all over the range of predictions, so that a few stand for many."""
    output = model._of_features(background)
    strength = target.values_of(output, output.prediction, len(model.labels))
    order = np.lexsort((strength, output.prediction))
    return order[np.unique(((np.arange(count) + 0.5) * len(order) / count).astype(int))]


@contextmanager
def _seeded() -> Iterator[None]:
    """SHAP draws from NumPy's global generator, which is the user's too."""
    state = np.random.get_state()
    np.random.seed(0)
    try:
        yield
    finally:
        np.random.set_state(state)
