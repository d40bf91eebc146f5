import re

import numpy as np
import pandas as pd
import pytest
import tables
from in_process import compute


def sentences(folder, frame, *more):
    return re.split(
        r"(?<=\.) ", compute(folder, *tables.words(frame, folder), "explain=false", *more)["verdict"]
    )


def test_it_names_the_winner_the_score_the_alternative_the_worry_and_the_next_step(tmp_path):
    more = ("model=linear,knn", "model.n_neighbors=10", "metric=mae", "data.trust=all")
    won, expect, compared, worry, step = sentences(tmp_path, tables.houses(), *more)
    assert won == "knn n_neighbors=10 wins among 2 candidates."
    assert re.fullmatch(
        r"On new rows, expect it to be off by [\d.]+ on average \(95% .*180 rows held out.", expect
    )
    assert re.fullmatch(r"It beats a constant guess \([\d.]+\), and is clearly better than linear.", compared)
    assert worry.startswith("Take care: it does worse where 'area' is 2.")
    assert "foldwise predict" in step


def test_on_noise_it_says_not_to_rely_on_the_model(tmp_path):
    frame = tables.calls(400)
    frame["sale"] = np.random.default_rng(1).permutation(frame["sale"])
    _, _, compared, worry, step = sentences(tmp_path, frame, "model=logistic,tree")
    assert compared.startswith("It is not shown to beat a constant guess")
    assert "may have learned nothing" in worry and "before you rely on it" in step


def test_a_constant_that_wins_on_the_holdout_is_not_said_to_be_beaten(tmp_path):
    x = np.random.default_rng(0).normal(size=300)
    frame = pd.DataFrame({"x": x, "y": np.where(np.arange(300) < 240, x, -x) + np.cos(9 * x) / 5})
    _, _, compared, worry, _ = sentences(tmp_path, frame, "model=linear", "holdout=last", "data.trust=all")
    assert "a constant guess in validation, but not on the holdout" in compared and "disagree" in worry


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("decision.threshold=0.2", "when its probability of 'yes' is 0.2 or more"),
        ("holdout=none", "allowing for luck in its choice"),
        ("holdout=none selection=one_se", "or worse, since luck helped to choose it"),
        ("holdout=none nested.folds=2", "going by nested cross-validation"),
    ],
)
def test_it_stays_within_five_sentences(tmp_path, more, said):
    found = sentences(tmp_path, tables.calls(400), "model=logistic", "metric=roc_auc", *more.split())
    assert len(found) == 5 and said in " ".join(found)
