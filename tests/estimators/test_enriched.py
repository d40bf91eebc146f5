"""Text and generated columns: against scikit-learn, and learning from the right rows alone."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tables
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import normalize

from foldwise.data.dataset import Dataset, Features
from foldwise.data.text import Text
from foldwise.estimators import key_terms, sharing, terms, text_ridge
from foldwise.estimators.encoder import Encoder, inner_splits
from foldwise.estimators.enriched import Enriched
from foldwise.estimators.generated import Generated
from foldwise.estimators.key_terms import KeyTerms
from foldwise.estimators.residuals import Residuals
from foldwise.estimators.sparse_input import SparseInput
from foldwise.estimators.terms import Terms
from foldwise.estimators.text_features import TextFeatures

TRAIN, LATER = np.arange(300), np.arange(300, 400)


def dataset_of(frame, y, text=(), **more):
    features = Features.from_frame(frame, [name for name in frame if name not in text], [], None, text)
    return Dataset("regression", features, np.asarray(y, dtype=float), (), np.arange(len(frame)), **more)


@pytest.fixture
def reviews():
    frame = tables.reviews()
    return frame, frame.pop("liked") == "yes"


def test_terms_equal_scikit_learns_tf_idf(reviews):
    said = reviews[0]["review"]
    kinds = ({"ngram_range": (1, 2), "token_pattern": r"\w+"}, {"analyzer": "char_wb", "ngram_range": (3, 4)})
    theirs = sparse.hstack(
        [
            TfidfVectorizer(sublinear_tf=True, min_df=2, **kind).fit(said[TRAIN]).transform(said)
            for kind in kinds
        ]
    )
    text = Text.of(said)
    ours = Terms(text, TRAIN, 1).of_strings(text)[text.codes]
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


def emphasis(X, centred, weights):
    scales = [abs(weights[has] @ centred[has]) / (weights[has].sum() + 2) + 0.05 for has in (X > 0).T]
    return np.multiply(scales, np.sqrt((weights @ X**2).sum() / (weights @ (X * scales) ** 2).sum()))


@pytest.mark.parametrize("emphasised", [False, True])
def test_the_texts_prediction_is_ridge_out_of_fold(reviews, monkeypatch, emphasised):
    monkeypatch.setattr(text_ridge, "_PENALTIES", np.array([1.0]))
    monkeypatch.setattr(sharing, "_kept", {})
    weights = np.random.default_rng(0).gamma(2, size=400)
    dataset = dataset_of(*reviews, ["review"], weights=weights)
    fitted, columns = (
        KeyTerms.fitted(dataset, TRAIN, 0) if emphasised else TextFeatures.fitted(dataset, TRAIN, 0, None)
    )
    text = dataset.features.texts["review"]
    X, y = Terms(text, TRAIN, 1).of_strings(text)[text.codes].toarray(), dataset.y / dataset.y[TRAIN].std()

    def ridge(learn, rows):
        own = weights[learn] / weights[TRAIN].mean()
        centred = y[learn] - np.average(y[learn], weights=own)
        scaled = X * emphasis(X[learn], centred, own) if emphasised else X
        return Ridge(2, fit_intercept=False).fit(scaled[learn], centred, own).predict(scaled[rows])

    for learn, encode in inner_splits(dataset, TRAIN, 0):
        np.testing.assert_allclose(columns[encode, -1], ridge(TRAIN[learn], TRAIN[encode]), atol=0.005)
    np.testing.assert_allclose(
        fitted.transform(dataset.features, LATER)[:, -1], ridge(TRAIN, LATER), atol=0.005
    )


@pytest.mark.parametrize("seed", range(3))
def test_ridge_is_solved_where_strings_repeat_and_are_alike(monkeypatch, seed):
    """As with the embeddings of job titles, which make the system ill-conditioned."""
    monkeypatch.setattr(text_ridge, "_PENALTIES", np.array([0.5]))
    generator, rows = np.random.default_rng(seed), np.arange(4_000)
    vectors = normalize(generator.normal(size=(300, 60)) / np.arange(1, 61) ** 0.7 + 0.2).astype("f4")
    titles = generator.zipf(1.3, len(rows)) % 300
    X, y = vectors[titles], generator.normal(size=300)[titles] + generator.normal(0, 0.3, len(rows))
    dataset, y = dataset_of(pd.DataFrame({"row": rows}), y), y / y.std()
    (coefficients,), predicted = text_ridge.fitted([X], dataset, rows, 0)
    fits = [(learn, encode, predicted) for learn, encode in inner_splits(dataset, rows, 0)]
    for learn, judged, ours in [*fits, (rows, rows, X @ coefficients)]:
        exact = Ridge(0.5, fit_intercept=False).fit(X[learn].astype(float), y[learn] - y[learn].mean())
        assert np.sqrt(np.mean((ours[judged, 0] - exact.predict(X[judged])) ** 2)) < 0.1


def test_key_terms_are_the_planted_words_of_any_column_and_fewer_in_a_long_table(monkeypatch):
    generator, rows = np.random.default_rng(0), np.arange(600)
    said = generator.choice([f"w{n}" for n in range(60)], (2, 600, 6))
    frame = pd.DataFrame({"title": map(" ".join, said[0]), "body": map(" ".join, said[1])})
    planted = np.column_stack([(said[0] == "w7").any(axis=1), (said[1] == "w30").any(axis=1)])
    monkeypatch.setattr(key_terms, "_MOST_VALUES", 2 * len(rows))
    monkeypatch.setattr(sharing, "_kept", {})
    fitted, columns = KeyTerms.fitted(dataset_of(frame, planted @ [1, -1], list(frame)), rows, 0)
    assert fitted.names[:-1] == ["title (key term 1)", "body (key term 1)"]
    np.testing.assert_array_equal(columns[:, :-1] > 0, planted)


@pytest.mark.parametrize("inner", [Encoder("encoded"), SparseInput()])
def test_other_rows_do_not_change_what_is_learned(reviews, inner):
    frame, y = reviews
    frame["shop"] = np.random.default_rng(0).choice(list("abcde"), 400)
    changed = pd.concat([frame[:301], frame[301:].assign(review="quite another matter", age=1e6, shop="z")])
    found = []
    for table, target in ((frame, y), (changed, y ^ (y.index >= 300))):
        sharing._kept.clear()
        dataset, made = dataset_of(table, target, ["review"]), Enriched(inner, (None,), "all", False)
        parts = made.fit_transform(dataset, TRAIN, 0), made.transform(dataset.features, LATER[:1])
        found.append(sparse.vstack(list(map(sparse.csr_matrix, parts))).toarray())
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("order", ["groups", "times"])
def test_a_row_learns_nothing_from_its_own_group_or_time(order):
    """Each unit has its own text, place and noise label."""
    generator, unit = np.random.default_rng(0), np.repeat(np.arange(200), 5)
    said = np.array([" ".join(map(str, generator.integers(1e6, size=5))) for _ in range(200)])
    place = generator.random((200, 2))[unit]
    frame = pd.DataFrame({"said": said[unit], "who": unit.astype(str), "x": place[:, 0], "y": place[:, 1]})
    y, rows = (generator.random(200) < 0.5)[unit], np.arange(1_000)

    def best_auc(**more):
        dataset = dataset_of(frame, y, ["said"], **more)
        generated, columns = Generated.fitted(dataset, rows, 0, "all")
        learned = [
            *columns.T[len(generated.residuals_[0].names) + len(generated.formulas_) :],
            TextFeatures.fitted(dataset, rows, 0, None)[1][:, -1],
            KeyTerms.fitted(dataset, rows, 0)[1][:, -1],
        ]
        return [roc_auc_score(y, np.nan_to_num(column, nan=0.5)) for column in learned]

    assert min(best_auc()) > 0.7
    assert max(best_auc(**{order: unit})) < 0.62


def test_one_split_is_fitted_once_for_all_kinds_of_input(reviews, monkeypatch):
    dataset, fits = dataset_of(*reviews, ["review"]), []
    monkeypatch.setattr(sharing, "_kept", {})
    monkeypatch.setattr(Terms, "__init__", lambda *given, fit=Terms.__init__: fits.append(1) or fit(*given))
    for kind, generate in (("native", None), ("encoded", None), ("native", "all"), ("encoded", "terms")):
        Enriched(Encoder(kind), (None,), generate, False).fit_transform(dataset, TRAIN, 0)
    assert len(fits) == 1
    Enriched(Encoder("native"), (None,), None, False).fit_transform(replace(dataset, y=-dataset.y), TRAIN, 0)
    assert len(fits) == 2


def test_long_text_and_large_vocabularies_are_bounded(monkeypatch):
    monkeypatch.setattr(terms, "_MOST_TERMS", 100)
    for name in ("_FOR_RUNS", "_FOR_PAIRS", "_FOR_WORDS"):
        monkeypatch.setattr(terms, name, 20_000)
    generator = np.random.default_rng(0)
    text = Text.of([" ".join(map(str, generator.integers(1_000, size=5_000))) for _ in range(50)])
    fitted = Terms(text, np.arange(50), 1)
    assert fitted.detail.longest == 256 and fitted.of_strings(text).shape == (50, 200)


@pytest.mark.parametrize("said", [[None] * 40, ["!"] * 40, [f"w{n}" for n in range(40)]])
def test_text_that_says_nothing_gives_finite_columns(said):
    dataset = dataset_of(pd.DataFrame({"said": said}), np.arange(40), ["said"])
    assert np.isfinite(TextFeatures.fitted(dataset, np.arange(40), 0, None)[1]).all()
    assert np.isfinite(KeyTerms.fitted(dataset, np.arange(40), 0)[1]).all()


def test_a_planted_ratio_cross_and_map_are_found():
    generator, rows = np.random.default_rng(0), np.arange(2_000)
    frame = pd.DataFrame(generator.lognormal(size=(2_000, 6)), columns=list("abcdef"))
    codes = generator.integers(12, size=(2_000, 3))
    frame[["p", "q", "r"]] = codes.astype(str)

    def found(y, kind):
        return Generated.fitted(dataset_of(frame, y), rows, 0, kind)[0]

    assert found(np.sin(2 * np.log(frame["b"] / frame["a"])), "arithmetic").formulas_[0] in (
        ("a", "/", "b"),
        ("b", "/", "a"),
    )
    assert set(next(iter(found(generator.random((12, 12))[codes[:, 0], codes[:, 2]], "crosses").means_))) == {
        "p",
        "r",
    }
    y = np.sin(6 * np.log(frame["c"])) * np.sin(6 * np.log(frame["e"]))
    (nearby,) = found(y, "crosses").nearby_
    assert set(nearby.plane) == {"c", "e"}
    new = dataset_of(frame.assign(c=frame["c"] * 1.01), y).features
    expected = KNeighborsRegressor(6).fit(nearby.points, y).predict(nearby._points(new, rows))
    np.testing.assert_allclose(nearby.transform(new, rows)[:, 0], expected)


def test_the_ratio_of_two_nearly_equal_columns_is_generated():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.lognormal(size=(2_000, 6)), columns=list("abcdef"))
    frame["b"] = frame["a"] * generator.uniform(1, 1.2, 2_000)
    ratio = frame["b"] / frame["a"]
    columns = Generated.fitted(dataset_of(frame, ratio), np.arange(2_000), 0, "arithmetic")[1]
    assert max(abs(np.corrcoef(column, ratio)[0, 1]) for column in columns.T) > 0.99


def test_a_residual_is_what_a_regression_of_logs_on_the_other_numbers_leaves():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.lognormal(size=(500, 3)), columns=["length", "width", "unrelated"])
    frame["weight"] = frame["length"] * frame["width"] ** 2 * generator.lognormal(sigma=0.5, size=500)
    features, known, new = dataset_of(frame, np.zeros(500)).features, np.arange(400), np.arange(400, 500)
    residuals = Residuals(features, list(frame), known)
    assert [name.split()[0] for name in residuals.names] == ["weight", "width", "length"]
    logs = np.log(frame.clip(frame[:400].min(), frame[:400].max(), axis=1))
    others, weight = logs.drop(columns="weight"), logs["weight"]
    left = weight[new] - LinearRegression().fit(others[:400], weight[:400]).predict(others[400:])
    np.testing.assert_allclose(residuals.transform(features, new)[:, 0], left / weight[:400].std(), atol=0.01)


def test_a_division_by_zero_or_a_new_level_gives_a_usable_row():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"a": generator.random(300), "b": generator.random(300), "p": generator.choice(list("xyz"), 300)}
    )
    made = Enriched(Encoder("encoded"), (), "all", False)
    made.fit_transform(dataset_of(frame, frame["a"] / frame["b"]), TRAIN, 0)
    odd = pd.DataFrame({"a": [0, 1, np.nan], "b": [0, 0, 1.0], "p": ["new", None, "x"]})
    assert np.isfinite(made.transform(dataset_of(odd, np.zeros(3)).features, np.arange(3))).all()
