import numpy as np
import pytest

from foldwise.data.documents import count_terms, tokenise


def test_terms_are_counted_in_a_sorted_vocabulary():
    documents = count_terms(["Oil, oil and GAS.", "gas"])
    assert documents.vocabulary == ("and", "gas", "oil")
    assert documents.counts.toarray().tolist() == [[1, 1, 2, 0], [0, 1, 0, 0]]
    assert documents.counts.indices.tolist() == [0, 1, 2, 1]
    assert documents.counts.dtype == np.uint16


def test_unknown_tokens_still_count_towards_the_length():
    documents = count_terms(["wheat oil corn wheat"], ("gas", "oil"))
    assert documents.vocabulary == ("gas", "oil")
    assert documents.counts.toarray().tolist() == [[0, 1, 3]]
    assert documents.counts.nnz == 2


@pytest.mark.parametrize("texts", [[], [None], ["", " ?! ", None, float("nan")]])
def test_a_corpus_may_be_all_empty(texts):
    documents = count_terms(iter(texts))
    assert documents.vocabulary == ()
    assert documents.counts.shape == (len(texts), 1)
    assert documents.counts.nnz == 0


def test_large_counts_do_not_overflow():
    text = "a " * 40_000 + "b " * 40_000
    assert count_terms([text], ()).counts.toarray().tolist() == [[80_000]]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("t440 t587\r\nu_s", ["t440", "t587", "u_s"]),
        ("It's 3.5%", ["it", "s", "3", "5"]),
        ("It's 3.5% u_s €", ["it", "s", "3", "5", "u_s"]),
        ("CAFÉ cafe\u0301", ["café", "café"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
    ],
)
def test_tokens_are_lower_case_words(text, tokens):
    assert tokenise(text) == tokens
