"""`rank`, against Demšar's table and SciPy."""

import json
import shutil
import subprocess
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from commands import foldwise
from ranking import simulated
from scipy import stats
from shared_data import shared

from foldwise import InputError, rank
from foldwise.evaluation.ranking import given, tests
from foldwise.evaluation.ranking.ranking import Ranking


def ranked(table, lower_is_better=False):
    return Ranking.of(given.as_scores(table, lower_is_better))


def wide(values):
    return pd.DataFrame(values).add_prefix("m").rename(index="d{}".format)


def test_it_reproduces_demsars_table(tmp_path):
    table = pd.read_csv(shared("published/demsar2006_table6.csv"), index_col=0)
    table.loc["voting", "C4.5+cf"] = 0.9751  # the printed scores tie here, and the paper's ranks do not
    table.to_csv(tmp_path / "auc.csv", sep=";", decimal=",", encoding="utf-8-sig")
    said = json.loads(foldwise("rank", "auc.csv", "--json", cwd=tmp_path).stdout)
    ranks = pd.read_csv(f"{said['path']}/ranks.csv", index_col="method")["mean_rank"][table.columns]
    assert list(ranks.round(3)) == [3.143, 2.000, 2.893, 1.964]
    assert said["friedman"]["chi2"] == pytest.approx(10.228, abs=1e-3)
    assert 12 * 14 / 20 * ((ranks**2).sum() - 25) == pytest.approx(
        9.28, abs=0.01
    )  # the paper's, without ties


@pytest.mark.parametrize("seed", range(8))
def test_it_agrees_with_scipy_on_tables_with_ties(seed):
    generator, lower = np.random.default_rng(seed), bool(seed % 2)
    table = wide(generator.integers(6, size=(generator.integers(4, 25), 4)) + np.array([0, 0, 1, 3]))
    found = ranked(table, lower)
    expected = stats.friedmanchisquare(*table.to_numpy().T)
    assert list(found.friedman.values()) == pytest.approx([expected.statistic, expected.pvalue])
    means = stats.rankdata(table if lower else -table, axis=1).mean(axis=0)
    assert list(found.ranks.set_index("method")["mean_rank"][table.columns]) == pytest.approx(means)
    raw = sorted(stats.wilcoxon(table[a], table[b]).pvalue for a, b in combinations(table, 2))
    for pair in found.pairs.itertuples():
        assert pair.p == pytest.approx(stats.wilcoxon(table[pair.a], table[pair.b]).pvalue)
        assert pair.p_adjusted == pytest.approx(
            min(1, max((6 - at) * p for at, p in enumerate(raw) if p <= pair.p + 1e-12))
        )
        assert (pair.losses if lower else pair.wins) == (table[pair.a] > table[pair.b]).sum()


@pytest.mark.parametrize(("methods", "needed"), [(2, 6), (3, 7), (4, 8), (10, 11)])
def test_the_data_sets_needed_are_the_fewest_at_which_a_pair_can_differ(methods, needed):
    def with_a_clear_order(count):
        return ranked(wide(np.arange(1, count + 1)[:, None] * np.arange(methods)))

    assert with_a_clear_order(needed).differing and not with_a_clear_order(needed - 1).differing
    assert f"at least {needed}" in with_a_clear_order(needed - 1).summary()["verdict"]


def test_equal_methods_seldom_differ_and_a_better_one_is_found():
    generator = np.random.default_rng(0)
    assert sum(bool(simulated(generator, 12, 0).differing) for _ in range(60)) <= 6
    assert all({"0", "1"} in simulated(generator, 20, 4).differing for _ in range(5))


def long(rows):
    return pd.DataFrame(rows, columns=["dataset", "method", "seed", "metric", "score", "error"])


def test_seeds_are_averaged_metrics_keep_their_direction_and_a_failure_ranks_last():
    scores = {
        ("p", "accuracy"): [(0.9, 0.5), (0.8, 0.8), (0.1, None)],
        ("q", "mse"): [(9e9, 9e9), (1, 1), (5, 5)],
    }
    rows = [
        (name, method, seed, metric, score, "broken" if score is None else None)
        for (name, metric), own in scores.items()
        for method, by_seed in zip("abc", own, strict=True)
        for seed, score in enumerate(by_seed)
    ]
    found = ranked(long(rows))
    assert found.ranks.set_index("method")["mean_rank"].to_dict() == {"b": 1, "a": 2.5, "c": 2.5}
    assert found.tested_on == "ranks" and set(found.pairs[["wins", "ties", "losses"]].sum(axis=1)) == {2}
    assert "'c' failed on 1 data set" in found.summary()["verdict"]


@pytest.mark.parametrize(("wins", "ties", "losses"), [(12, 0, 4), (4, 10, 0)])
def test_an_approximation_alone_makes_no_pair_differ(wins, ties, losses):
    table = wide([[1, 0]] * wins + [[0, 0]] * ties + [[0, 1]] * losses)
    assert stats.wilcoxon(table["m0"], table["m1"]).pvalue < 0.05
    assert ranked(table).pairs["p"][0] == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


def test_the_better_of_a_pair_is_the_one_that_the_test_favours():
    narrow = [*(0.8 + 0.0001 * np.arange(1, 17)), *(0.7 - 0.01 * np.arange(14))]
    found = ranked(wide({0: narrow, 1: 0.8}))
    assert found.methods[0] == "m0" and found.pairs["better"][0] == "m1"
    assert "'m0' is not shown to be better" in found.summary()["verdict"]


def test_other_peoples_tables():
    rows = [
        ("p", "a", "accuracy", 0.9),
        ("p", "b", "accuracy", 0.8),
        ("q", "a", "RMSE", 1),
        ("q", "b", "RMSE", 2),
    ]
    table = pd.DataFrame(rows, columns=["dataset", "method", "metric", "score"]).assign(error=0.01)
    assert list(ranked(table).ranks["mean_rank"]) == [1, 2]
    with pytest.raises(InputError, match="Is higher better for 'WER'"):
        ranked(table.replace("RMSE", "WER"))
    assert list(ranked(table.replace("RMSE", "WER"), lower_is_better=True).ranks["mean_rank"]) == [1, 2]
    tasks = pd.DataFrame({"task": [3, 37, 44, 50], "a": [0.1, 0.2, 0.3, 0.4], "b": 0.5})
    assert ranked(tasks.query("task != 37")).methods == ["b", "a"]


def test_a_bar_joins_only_methods_of_which_no_two_differ():
    differing = {frozenset(pair) for pair in ("ac", "ad", "be", "ae", "ce", "de")}
    assert tests.cliques(list("abcde"), differing) == [(0, 1), (1, 3)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,a,b\np,1,\nq,1,2\n", "'b' on 'p' has no score"),
        ("name,a,b\np,1,n/a\nq,1,2\n", "'b' on 'p' has no score"),
        ("name,a,b\np,1,2\np,1,3\n", "'a' on 'p' has two scores"),
        ("name,a,b\np,1,oops\nq,1,2\n", "oops"),
        ("name,a\np,1\nq,2\n", "two methods"),
        ("a,b,c\n0.1,0.2,0.3\n0.3,0.2,0.1\n", "must name the data sets"),
        ("dataset,method,score\np,a,1\np,b,2\nq,a,1\n", "'b' on 'q' has no score"),
        ("dataset,method,seed,score\np,a,0,1\np,b,0,2\np,a,1,1\n", "'b' on 'p' with seed 1 has no score"),
        ("dataset,method,metric,score\np,a,mse,1\np,b,r2,2\n", "different metrics on 'p'"),
    ],
)
def test_a_faulty_table_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "scores.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        rank(tmp_path / "scores.csv", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_names_stay_text_and_the_table_compiles(tmp_path):
    names = ["a_b & 50%", "[x]", "*y", r"\input{z} #1 $~^<>|", "NA", "007", "=1+1", "données"]
    table = pd.DataFrame({"name": names, "=m_1": np.linspace(-1, 1, 8), "<b>two</b>": 0.25})
    table.to_csv(tmp_path / "scores.csv", index=False)
    found = rank(tmp_path / "scores.csv", out=tmp_path)
    assert found.summary["datasets"] == names and set(found.ranks["method"]) == set(table.columns[1:])
    assert (
        "'=m_1" in (found.path / "ranks.csv").read_text()
        and "<b>two" not in (found.path / "report.html").read_text()
    )
    assert (found.path / "figures/critical_difference.pdf").read_bytes().startswith(b"%PDF")
    assert r"| a\_b \& 50% | **0.2500** | -1.0000 |" in (found.path / "table.md").read_text()
    assert r"a\_b \& 50\% & \textbf{0.2500} & $-$1.0000 \\" in (found.path / "table.tex").read_text()
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    (found.path / "paper.tex").write_text(paper)
    subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper"], cwd=found.path, check=True
    )
