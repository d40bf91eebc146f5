"""Okapi kNN and R-precision, word for word and slowly. A document is a list of tokens."""

import math
from collections import Counter


def weights(document, training, with_idf=True):
    """Term to weight. N, df and avdl come from the training documents alone."""
    n = len(training)
    avdl = sum(len(other) for other in training) / n
    found = {}
    for term, tf in Counter(document).items():
        df = sum(term in other for other in training)
        if df:
            idf = max(0.0, math.log((n - df + 0.5) / (df + 0.5))) if with_idf else 1.0
            found[term] = tf / (0.5 + 1.5 * len(document) / avdl + tf) * idf
    return found


def neighbours(queries, training, k, idf="both"):
    """Per query, its k (similarity, row) pairs: most similar first, and the lowest row among equals."""
    vectors = [weights(document, training, with_idf=idf == "both") for document in training]
    found = []
    for query in queries:
        asked = weights(query, training)
        pairs = []
        for row, vector in enumerate(vectors):
            similarity = 0.0
            for term in sorted(asked.keys() & vector.keys()):
                similarity += asked[term] * vector[term]
            pairs.append((similarity, row))
        found.append(sorted(pairs, key=lambda pair: (-pair[0], pair[1]))[:k])
    return found


def label_scores(pairs, training_labels):
    """Label to summed similarity, for the labels that got a vote."""
    scores = {}
    for similarity, row in pairs:
        if similarity > 0:
            for label in training_labels[row]:
                scores[label] = scores.get(label, 0.0) + similarity
    return scores


def rankings(queries, training, training_labels, k, idf="both"):
    """Per query, the labels that got a vote: best first, and the lowest label among equals."""
    scored = [label_scores(pairs, training_labels) for pairs in neighbours(queries, training, k, idf)]
    return [[label for _, label in sorted((-score, label) for label, score in s.items())] for s in scored]


def r_precision(ranked, true_labels):
    """The mean over the documents that have a label."""
    shares = [
        len(set(ranking[: len(truth)]) & set(truth)) / len(truth)
        for ranking, truth in zip(ranked, true_labels, strict=True)
        if len(truth)
    ]
    return sum(shares) / len(shares)
