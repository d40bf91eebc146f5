"""Ranks labels by their neighbours' votes, for many numbers of neighbours at once."""

import numpy as np
from scipy import sparse

from foldwise.estimators.okapi_kernel import as_rows, compiled


def ranked_labels(
    similarities: np.ndarray, rows: np.ndarray, labels: sparse.csr_matrix, ks: np.ndarray, top: int
) -> np.ndarray:
    """The `top` labels by (-votes, label) after each number of neighbours, then -1; (len(ks), n, top)."""
    ranked = np.full((len(ks), len(rows), top), -1, dtype=np.int32)
    starts, columns, _ = as_rows(labels)
    _vote(similarities, rows, starts, columns, labels.shape[1], ks, np.argsort(ks), ranked)
    return ranked


@compiled
def _vote(
    similarities: np.ndarray,
    rows: np.ndarray,
    indptr: np.ndarray,
    labels: np.ndarray,
    n_labels: int,
    ks: np.ndarray,
    ascending: np.ndarray,
    ranked: np.ndarray,
) -> None:
    votes = np.zeros(n_labels)
    order = np.zeros(n_labels, dtype=np.uint32)
    place_of = np.zeros(n_labels, dtype=np.int64)
    for query in range(len(rows)):
        n_voted = counted = 0
        for slot in ascending:
            while counted < ks[slot] and similarities[query, counted] > 0:
                row = rows[query, counted]
                for entry in range(indptr[row], indptr[row + 1]):
                    label = labels[entry]
                    if votes[label] == 0:
                        place_of[label] = n_voted
                        n_voted += 1
                    votes[label] += similarities[query, counted]
                    # Votes only grow, so moving this label up restores the order.
                    place = place_of[label]
                    while place > 0:
                        ahead = order[place - 1]
                        if votes[ahead] > votes[label] or (votes[ahead] == votes[label] and ahead < label):
                            break
                        order[place], place_of[ahead] = ahead, place
                        place -= 1
                    order[place], place_of[label] = label, place
                counted += 1
            for place in range(min(n_voted, ranked.shape[2])):
                ranked[slot, query, place] = order[place]
        for place in range(n_voted):
            votes[order[place]] = 0
