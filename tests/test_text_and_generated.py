"""Free text, embeddings and generated features, through the whole chain."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tables
from commands import ROOT, foldwise, run, table
from in_process import codes, compute, model_of, plan, write_conf
from sklearn.metrics import roc_auc_score

from foldwise import InputError, load_model
from foldwise.estimators.embedder import Embedder
from foldwise.search import embedding
from foldwise.store.layout import Out

NEW = tables.reviews(300, seed=1)


def auc(model):
    return roc_auc_score(NEW["liked"] == "yes", model.predict_proba(NEW)[:, 1])


def accuracy(model):
    return np.mean(model.predict(NEW) == NEW["liked"])


@pytest.fixture
def reviews(tmp_path):
    return [*tables.words(tables.reviews(), tmp_path), "cv.folds=2"]


def test_text_is_found_used_named_and_can_be_turned_off(tmp_path, reviews):
    summary = compute(tmp_path, *reviews)
    assert "Used as free text: 'review'" in " ".join(summary["data"]["notes"]) and "free_text" not in codes(
        summary
    )
    assert set(table(summary, "leaderboard.csv")["family"]) == {
        "logistic",
        "knn",
        "tree",
        "lightgbm",
        "gaussian_process",
        "baseline",
    }
    assert table(summary, "importances.csv")["column"][0] == "review" and accuracy(model_of(summary)) > 0.85
    assert "splendid" not in (summary["path"] / "training.json").read_text()
    without = compute(tmp_path, *reviews, "data.text=[]", "model=logistic")
    assert "free_text" in codes(without) and accuracy(model_of(without)) < 0.6


FAMILIES = (
    "boosting catboost extra_trees forest gaussian_process kernel_ridge knn lightgbm logistic mlp ridge "
    "sparse_linear"
)


@pytest.mark.parametrize("declared", [[], ["data.text=review"]], ids=["found", "declared"])
def test_every_family_reads_text(tmp_path, reviews, declared):
    def best(*words):
        board = table(compute(tmp_path, *reviews, *declared, "explain=false", *words), "leaderboard.csv")
        return board[board["family"] != "baseline"].groupby("family")["cv_mean"].max()

    families = [*FAMILIES.split(), "svm", "tree", "xgboost"]
    small = ["model.n_estimators=20", "model.bins=0", "model.min_samples_leaf=3"]
    scores = best(f"model={','.join(families)}", "metric=roc_auc", *small)
    assert set(scores.index) == set(families) and scores.min() > 0.7
    assert best("model=okapi_knn").min() > 0.8
    scores = best("model=linear,lasso,polynomial", "model.degree=1", "data.target=age", "metric=r2")
    assert len(scores) == 3 and scores.notna().all()


def test_short_strings_are_a_category_and_text_and_new_ones_are_expected(tmp_path, recwarn):
    generator = np.random.default_rng(0)
    ranks = generator.choice(["Chief", "Junior", "Deputy", "Trainee"], 500)
    trades = generator.choice(["nurse", "clerk", "driver", "analyst", "cook", "guard", "baker"], 500)
    frame = pd.DataFrame(
        {"title": ranks + " " + trades, "pay": 50 + 30 * (ranks == "Chief") + generator.normal(size=500)}
    )
    summary = compute(tmp_path, *tables.words(frame, tmp_path), "model=sparse_linear", "data.trust=title")
    assert summary["data"]["columns"][0]["role"] == "text and feature"
    chief, junior = model_of(summary).predict({"title": ["Chief pilot", "Junior pilot"]})
    assert chief > junior + 10 and not recwarn.list


def test_text_that_is_there_only_after_the_outcome_is_asked_about(tmp_path):
    frame = tables.reviews()
    frame["review"] = frame["review"].where(frame["liked"] == "no")
    with pytest.raises(InputError, match=r"data\.drop=review"):
        plan(tmp_path, *tables.words(frame, tmp_path))


def test_a_noise_target_scores_at_chance(tmp_path):
    frame, generator = tables.reviews(2_000), np.random.default_rng(5)
    frame.insert(0, "shop", generator.integers(300, size=2_000).astype(str) + "a")
    frame["liked"] = generator.permutation(frame["liked"].to_numpy())
    words = ["model=lightgbm,sparse_linear", "model.n_estimators=40", "preprocess.generate=all", "cv.folds=3"]
    summary = compute(tmp_path, *tables.words(frame, tmp_path), *words, "metric=roc_auc", "holdout.size=0.4")
    assert table(summary, "leaderboard.csv")["cv_mean"].between(0.44, 0.56).all()
    assert 0.44 < summary["holdout"]["score"] < 0.56


def test_copies_are_told_by_their_text(tmp_path):
    frame = tables.reviews(200).drop(columns="age").assign(price=np.arange(200) % 2)
    frame["liked"] = np.random.default_rng(1).permutation(frame["liked"].to_numpy())
    twice = compute(tmp_path, *tables.words(pd.concat([frame, frame]), tmp_path), "model=logistic")
    assert (
        "200 of the rows are copies" in " ".join(twice["data"]["notes"]) and twice["winner"]["cv_mean"] < 0.65
    )
    once = plan(tmp_path, *tables.words(frame, tmp_path), "data.copies=together")
    assert "copies" not in " ".join(once.data.notes)


def test_the_case_of_text_is_part_of_a_cells_key(tmp_path):
    frame = tables.reviews()
    shouted = frame.assign(review=frame["review"].str.upper())
    assert len({plan(tmp_path, *tables.words(one, tmp_path)).context for one in (frame, shouted)}) == 2


def ratios(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(size=(400, 3)), columns=["debt", "income", "age"])
    frame["debt"] = frame["income"] * np.random.default_rng(1).uniform(0.5, 1, 400)
    return [*tables.words(frame.assign(risk=frame["debt"] / frame["income"]), tmp_path), "data.trust=all"]


def test_the_search_tries_generated_features_unless_it_is_told_not_to(tmp_path):
    words = [*ratios(tmp_path), "model=lightgbm", "search.steps=3", "cv.folds=2", "explain=false"]
    free, told = compute(tmp_path, *words), compute(tmp_path, *words, "preprocess.generate=none")
    assert free["winner"]["params"]["preprocess.generate"] == "all"
    assert free["holdout"]["score"] < told["holdout"]["score"] / 2
    constrained = plan(tmp_path, *words, "model.monotone_constraints={debt:1}")
    own = (
        (ROOT / "conf/model/lightgbm.yaml")
        .read_text()
        .replace("params:", "params:\n  monotone_constraints: {debt: 1}")
    )
    by_file = plan(tmp_path, *words, "model=mine", conf=write_conf(tmp_path, model__mine=own))
    assert all("preprocess.generate" not in one.search.spaces[0].axes for one in (constrained, by_file))


def test_the_search_tries_key_terms_only_where_there_is_text(tmp_path):
    def tried(*words, model="extra_trees", **more):
        (space,) = plan(tmp_path, *words, f"model={model}", "search.steps=3", **more).search.spaces
        axis = space.axes.get("preprocess.generate")
        return bool(axis) and "terms" in axis.values, space.portfolio[0].get("preprocess.generate", "none")

    text_alone = tables.words(tables.reviews()[["review", "liked"]], tmp_path)
    assert tried(*text_alone) == (True, "terms")
    assert tried(*text_alone, "preprocess.text=words") == (False, "none")
    own = (ROOT / "conf/model/sparse_linear.yaml").read_text().replace("none,arithmetic", "none,terms")
    assert tried(*text_alone, model="mine", conf=write_conf(tmp_path, model__mine=own)) == (False, "none")
    assert tried(*ratios(tmp_path)) == (False, "none")


def test_key_terms_find_the_few_words_that_decide_among_many(tmp_path):
    generator = np.random.default_rng(0)
    vocabulary = np.array(list(map("".join, generator.choice(list("abcdefghiklmnoprstuw"), (600, 5)))))
    said = generator.choice(vocabulary, (600, 60))
    urgent = np.isin(said, vocabulary[:5]).any(axis=1)
    words = tables.words(pd.DataFrame({"note": map(" ".join, said), "urgent": urgent}), tmp_path)
    words = [*words, "model=lightgbm", "model.n_estimators=50", "model.num_leaves=7", "cv=single"]
    plain, keyed = (
        compute(tmp_path, *words, "explain=false", f"preprocess.generate={kind}")["holdout"]["score"]
        for kind in ("none", "terms")
    )
    assert plain < 0.9 and keyed > 0.97


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["preprocess.generate=all", "model.monotone_constraints={debt:1}"], "monotone"),
        (["preprocess.generate=all", "preprocess=none", "model=ridge"], "does not apply"),
        (["preprocess.embed=some/model"], "needs a column of free text"),
        (["preprocess.generate=terms"], "terms needs a column of free text"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(tmp_path, words, said):
    with pytest.raises(InputError, match=said):
        plan(tmp_path, *ratios(tmp_path), *words)


def test_your_own_family_can_sweep_generated_features(tmp_path):
    own = "estimator: sklearn.linear_model.Ridge\ngrid:\n  preprocess.generate: none,arithmetic\n"
    summary = compute(tmp_path, *ratios(tmp_path), "model=mine", conf=write_conf(tmp_path, model__mine=own))
    assert summary["winner"]["params"] == {"preprocess.generate": "arithmetic"}


@pytest.mark.slow
def test_a_search_with_text_resumes_replays_and_predicts_by_every_route(tmp_path, reviews):
    words = [*reviews, "metric=log_loss", "tracking=off", "preprocess.generate=all"]
    run(tmp_path / "out", *words, "search.steps=3")
    (summary,) = run(tmp_path / "out", *words, "search.steps=7")
    assert foldwise("verify", summary["path"], "--cores", 1).stdout.strip() == "identical"
    model = load_model(summary["path"])
    NEW.to_csv(tmp_path / "new.csv", index=False)
    foldwise("predict", summary["path"], tmp_path / "new.csv", "-o", tmp_path / "said.parquet")
    together = pd.read_parquet(tmp_path / "said.parquet")["probability_yes"]
    alone = [model.predict_proba(row)[0, 1] for row in NEW[:5].to_dict("records")]
    np.testing.assert_allclose(together[:5], alone, atol=1e-9)
    assert auc(model) > 0.85 and auc(model.fit(tables.reviews(), tables.reviews()["liked"])) > 0.85
    said = foldwise("compare", summary["path"], tmp_path / "table.csv", "--json").stdout
    assert json.loads(said)["rows_seen"] == 320


@pytest.fixture
def tiny_model(tmp_path):
    """It knows that "superb" is praise and "dreadful" blame, which no training row says."""
    from onnx import TensorProto, helper, numpy_helper
    from tokenizers import Tokenizer

    known = ["?", *tables.PRAISE, "superb", *tables.BLAME, "dreadful"]
    table = np.array([[0.2, 0, 0], *[[0, 1, 0]] * 7, *[[0, 0, 1]] * 7], dtype=np.float32)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["tokens"])],
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["rows", "length"])],
        [helper.make_tensor_value_info("tokens", TensorProto.FLOAT, ["rows", "length", 3])],
        [numpy_helper.from_array(table, "table")],
    )
    (folder := tmp_path / "tiny").mkdir()
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    vocabulary = {"type": "WordLevel", "vocab": {word: at for at, word in enumerate(known)}, "unk_token": "?"}
    settings = json.dumps({"version": "1.0", "pre_tokenizer": {"type": "Whitespace"}, "model": vocabulary})
    (folder / "tokenizer.json").write_text(Tokenizer.from_str(settings).to_str())
    return folder


def test_each_string_is_embedded_once(tmp_path, tiny_model, monkeypatch):
    model, asked, original = embedding.located(str(tiny_model)), [], Embedder._vector
    monkeypatch.setattr(
        Embedder, "_vector", lambda self, string: asked.append(string) or original(self, string)
    )
    embedding.vectors(model, ["lovely awful", ""], Out(tmp_path), 1)
    found = embedding.vectors(model, ["", "superb", "lovely awful"], Out(tmp_path), 2)
    np.testing.assert_allclose(found, [[0, 0, 0], [0, 1, 0], [0, 0.5**0.5, 0.5**0.5]], atol=1e-3)
    assert asked == ["lovely awful", "", "superb"]


@pytest.mark.slow
def test_a_model_with_embeddings_verifies_and_serves_without_their_folder(tmp_path, reviews, tiny_model):
    words = [*reviews, "model=logistic,sparse_linear", "ensemble=true", "metric=log_loss", "tracking=off"]
    (summary,) = run(tmp_path / "out", *words, "preprocess.embed=tiny", "refit.include_holdout=true")
    assert foldwise("verify", summary["path"]).stdout.strip() == "identical"
    shutil.rmtree(tiny_model)
    rows = NEW[:2].assign(review=["it was superb and superb", "it was dreadful and dreadful"])
    good, bad = load_model(summary["path"]).predict_proba(rows)[:, 1]
    assert good > bad + 0.3
    script = "import mlflow, sys, pandas; model = mlflow.pyfunc.load_model(sys.argv[1])\n"
    script += "print(*model.predict(pandas.read_csv(sys.stdin)))"
    command = [sys.executable, "-c", script, f"{summary['path']}/model"]
    served = subprocess.run(command, input=rows.to_csv(), capture_output=True, text=True, check=True)
    assert served.stdout.split() == ["yes", "no"]


def test_a_folder_that_holds_no_model_is_refused(tmp_path, reviews, tiny_model):
    (tiny_model / "model.onnx").write_text("not a model")
    with pytest.raises(InputError, match="cannot embed a sentence"):
        plan(tmp_path, *reviews, f"preprocess.embed={tiny_model}")
    (tiny_model / "model.onnx").unlink()
    with pytest.raises(InputError, match="lacks onnx/model"):
        plan(tmp_path, *reviews, f"preprocess.embed={tiny_model}")


@pytest.mark.hub
def test_a_model_from_the_hub_gives_its_published_similarities():
    """The figures are those of the quickstart of Sentence Transformers."""
    sentences = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    vectors = embedding.read(embedding.located("Xenova/all-MiniLM-L6-v2")).vectors(sentences).astype(float)
    np.testing.assert_allclose(
        (vectors @ vectors.T)[[0, 0, 1], [1, 2, 2]], [0.6660, 0.1046, 0.1411], atol=0.002
    )
