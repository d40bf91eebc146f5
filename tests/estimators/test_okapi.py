import math
import pickle
import subprocess
import sys

import literal_okapi as literal
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

from foldwise.data.documents import count_terms
from foldwise.estimators.okapi import OkapiKNN

TRAINING = [text.split() for text in ["oil oil the", "oil the", "gas the", "corn", "corn the"]]
LABELS = [[0, 1], [1], [2], [3], [3]]


def counted(training, queries):
    documents = count_terms(map(" ".join, training))
    return documents.counts, count_terms(map(" ".join, queries), documents.vocabulary).counts


def indicators(labels):
    return np.array([[label in row for label in range(4)] for row in labels], dtype=int)


def voted(ranked):
    return [[label for label in row if label >= 0] for row in ranked.tolist()]


def test_a_case_worked_by_hand():
    query = ["oil", "gas", "the", "unseen"]
    # N = 5 and avdl = 2: 0.5 + 1.5 * dl / avdl is 3.5 for the query, 2.75 for row 0, 2 for rows 1 and 2.
    # "the" is in four documents of five: its idf would be negative.
    oil, gas = math.log(3.5 / 2.5), math.log(4.5 / 1.5)
    assert literal.weights(query, TRAINING) == pytest.approx({"oil": oil / 4.5, "gas": gas / 4.5, "the": 0})
    expected = [gas / 4.5 * gas / 3, oil / 4.5 * oil * 2 / 4.75, oil / 4.5 * oil / 3, 0]

    X, asked = counted(TRAINING, [query])
    model = OkapiKNN(4).fit(X, indicators(LABELS))
    assert model.idf_ == pytest.approx([oil, gas, oil, 0, 0])
    similarities, rows = model.kneighbors(asked)
    assert similarities[0] == pytest.approx(expected)
    assert rows.tolist() == [[2, 0, 1, 3]]
    assert model.decision_function(asked)[0] == pytest.approx(
        [expected[1], sum(expected[1:]), expected[0], 0]
    )
    assert model.rank_labels(asked).tolist() == [[2, 1, 0, -1]]
    assert model.predict(asked).tolist() == [[0, 0, 1, 0]]
    # With two neighbours, labels 0 and 1 tie.
    assert model.rank_labels_path(asked, [1, 2], 2).tolist() == [[[2, -1]], [[2, 0]]]

    ranked = voted(model.rank_labels(asked))
    assert literal.r_precision(ranked * 2, [[0, 2], []]) == 1 / 2
    assert literal.r_precision(ranked, [[0, 1, 2, 3]]) == 3 / 4

    once = OkapiKNN(1, idf="once").fit(X, indicators(LABELS))
    assert once.kneighbors(asked)[0][0] == pytest.approx([gas / 4.5 / 3])


training_rows = st.tuples(st.lists(st.sampled_from("abcdefgh"), max_size=5), st.sets(st.integers(0, 3)))
query_lists = st.lists(st.lists(st.sampled_from("abcdefghxy"), max_size=8), min_size=1, max_size=6)


@given(st.lists(training_rows, min_size=1, max_size=25), query_lists, st.sampled_from(["both", "once"]))
def test_neighbours_and_rankings_equal_the_literal_ones(rows, queries, idf):
    training, labels = zip(*rows, strict=True)
    X, asked = counted(training, queries)
    ks = sorted({1, (len(rows) + 1) // 2, len(rows)})
    model = OkapiKNN(idf=idf).fit(X, sparse.csr_matrix(indicators(labels)))
    for k, ranked in zip(ks, model.rank_labels_path(asked, ks), strict=True):
        pairs = literal.neighbours(queries, training, k, idf)
        assert np.array_equal(np.stack(model.kneighbors(asked, k), axis=-1), pairs)
        assert voted(ranked) == literal.rankings(queries, training, labels, k, idf)
        scores = [literal.label_scores(found, labels) for found in pairs]
        expected = [[score.get(label, 0) for label in range(4)] for score in scores]
        assert model.set_params(n_neighbors=k).decision_function(asked).tolist() == expected


@pytest.mark.parametrize("training", [[["oil"]], [[], [], []]], ids=["one document", "only empty ones"])
def test_nobody_votes_where_no_term_has_weight(training):
    X, asked = counted(training, [["oil"], []])
    model = OkapiKNN(1).fit(X, indicators([[1]] * len(training)))
    assert [found.tolist() for found in model.kneighbors(asked)] == [[[0], [0]], [[0], [0]]]
    assert (model.rank_labels(asked) == -1).all()
    assert not model.predict(asked).any()


def test_classes_get_vote_shares_or_else_their_training_shares():
    X, asked = counted(TRAINING, [["oil"], ["unseen"]])
    model = OkapiKNN(3).fit(X, ["b", "a", "a", "c", "a"])
    first, second = 2 / 4.75, 1 / 3
    shares = [[second / (first + second), first / (first + second), 0], [0.6, 0.2, 0.2]]
    assert model.predict_proba(asked) == pytest.approx(np.array(shares))
    assert model.predict(asked).tolist() == ["b", "a"]
    assert model.rank_labels(asked).tolist() == [[1, 0, -1], [-1, -1, -1]]


def test_paths_equal_separate_fits_in_any_order_of_k():
    rng = np.random.default_rng(0)
    X, asked = rng.poisson(0.15, (120, 30)), rng.poisson(0.15, (40, 30))
    classes, labels = rng.integers(3, size=120), rng.random((120, 6)) < 0.3
    ks = [7, 1, 120, 7, 30]
    rankings = OkapiKNN().fit(X, labels).rank_labels_path(asked, ks, 4)
    shares = list(OkapiKNN().fit(X, classes).predict_proba_path(asked, ks))
    for k, ranked, share in zip(ks, rankings, shares, strict=True):
        assert np.array_equal(ranked, OkapiKNN(k).fit(X, labels).rank_labels(asked, 4))
        alone = OkapiKNN(k).fit(X, classes)
        assert np.array_equal(share, alone.predict_proba(asked))
        assert np.array_equal(share[5:6], alone.predict_proba(asked[5:6]))
        assert np.array_equal(share.argmax(axis=1), alone.predict(asked))


def test_untidy_sparse_input_means_the_same_and_is_left_alone():
    X, asked = counted(TRAINING, [["oil", "gas"]])
    # Row 0 has its entries out of order, one of them twice, and a stored zero.
    first = sparse.csr_matrix((np.float32([1, 1, 0, 1]), [3, 2, 1, 2], [0, 4]), shape=(1, 5))
    untidy = sparse.vstack([first, X[1:].astype(np.float32)], format="csr")
    found = OkapiKNN(3).fit(untidy, list("abcde")).kneighbors(asked)
    assert np.array_equal(found, OkapiKNN(3).fit(X, list("abcde")).kneighbors(asked))
    assert untidy.indices[:4].tolist() == [3, 2, 1, 2]


def test_bad_requests_say_what_is_wrong():
    X, asked = counted(TRAINING, [["oil"]])
    model = OkapiKNN(6).fit(X, indicators(LABELS))
    with pytest.raises(ValueError, match="n_neighbors=6 is more than the 5 training documents"):
        model.predict(asked)
    with pytest.raises(ValueError, match="n_neighbors must be a whole number of at least 1, not 0"):
        model.rank_labels_path(asked, [1, 0], 2)
    with pytest.raises(ValueError, match="ks is empty"):
        model.rank_labels_path(asked, [], 2)
    with pytest.raises(ValueError, match="one class a document"):
        model.predict_proba_path(asked, [1])
    with pytest.raises(ValueError, match="idf must be 'both' or 'once', not 'twice'"):
        OkapiKNN(idf="twice").fit(X, indicators(LABELS))
    with pytest.raises(ValueError, match="indicator matrix"):
        OkapiKNN().fit(X, 2 * indicators(LABELS))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_accepts_it():
    unfit = {"check_decision_proba_consistency": "it passes negative values, whatever the tags say"}
    results = check_estimator(OkapiKNN(1), expected_failed_checks=unfit, on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_loading_a_saved_model_does_not_import_numba():
    saved = pickle.dumps(OkapiKNN(2).fit(np.eye(3), [0, 1, 2]))
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).n_neighbors, 'numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], input=saved).split() == [b"2", b"False"]
