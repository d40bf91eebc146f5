import json

import numpy as np
import pandas as pd
import pytest
import tables
from commands import foldwise as command
from in_process import published
from scipy import stats
from sklearn import metrics

import foldwise
from foldwise import InputError


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A model that lacks the best column, and one that has it."""
    folder = tmp_path_factory.mktemp("compare")
    words = [*tables.words(tables.calls(600), folder), "model=logistic", "model.C=1", "metric=log_loss"]
    return (
        folder,
        words,
        published(folder / "out", *words, "data.drop=[minutes]"),
        published(folder / "out", *words),
    )


def losses(result, frame):
    chance = result.model.predict_proba(frame)[:, 1]
    return -np.log(np.where(frame["sale"] == "yes", chance, 1 - chance))


def test_on_new_rows_it_is_close_to_the_paired_t_test(made):
    (_, _, weak, strong), new = made, tables.calls(200, seed=2)
    found, test = foldwise.compare(weak, strong, new), stats.ttest_rel(losses(weak, new), losses(strong, new))
    assert (found.a, found.b) == pytest.approx((losses(weak, new).mean(), losses(strong, new).mean()))
    assert (found.low, found.high) == pytest.approx(tuple(test.confidence_interval()), abs=0.003)
    assert (found.better, found.rows, found.rows_seen, found.drift) == ("b", 200, 0, [])
    assert foldwise.compare(strong, weak, new).better == "a"
    assert foldwise.compare(strong, strong, new).p == 1


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_training_rows_are_left_out_in_any_format_and_order(made, tmp_path, suffix):
    old, new, strong = tables.calls(600), tables.calls(100, seed=1), made[3]
    both = pd.concat([old, new]).sample(frac=1, random_state=0).iloc[:, ::-1]
    getattr(both, f"to_{suffix.replace('xlsx', 'excel')}")(path := tmp_path / f"both.{suffix}", index=False)
    found, unseen = (
        foldwise.compare(strong, path, metric="roc_auc"),
        pd.concat([old.iloc[strong.table("holdout")["row"]], new]),
    )
    assert (found.rows, found.rows_seen, found.b) == (220, 480, None)
    assert found.a == pytest.approx(
        metrics.roc_auc_score(unseen["sale"], strong.model.predict_proba(unseen)[:, 1])
    )
    assert found.low < found.a < found.high


def test_rows_that_are_often_alike_are_matched_only_as_often_as_they_were_trained_on(tmp_path):
    frame = tables.calls(300)[["job", "sale"]]
    result = published(tmp_path / "out", *tables.words(frame, tmp_path), "model=tree", "holdout=none")
    found = foldwise.compare(result, pd.concat([frame, tables.calls(80, seed=1)]))
    assert (found.rows, found.rows_seen) == (80, 300) and "often alike" in found.notes[0]
    new = foldwise.compare(result, tables.calls(80, seed=1))
    assert (new.rows, new.rows_seen) == (80, 0) and "chance alone" in new.notes[0]
    assert foldwise.compare(result, frame, keep_seen=True).rows == 300
    with pytest.raises(InputError, match="300 of the 300 labelled rows were trained on"):
        foldwise.compare(result, frame)


def test_moved_columns_are_named(made):
    new = tables.calls(400, seed=1)
    new = new.assign(noise=new["noise"] + 1, job=new["job"].replace("clerk", "pilot"))
    moved = {one["column"]: one["change"] for one in foldwise.compare(made[3], new).drift}
    assert moved.keys() == {"job", "noise"} and "values above" in moved["noise"]


def test_without_a_file_the_shared_folds_are_paired(made):
    _, _, weak, strong = made
    found = foldwise.compare(weak, strong)
    assert (found.a, found.b) == pytest.approx([one.summary["winner"]["cv_mean"] for one in (weak, strong)])
    assert (found.better, found.rows, found.on) == ("b", 480, "validation")
    rows = strong.predictions.query(f"candidate == '{strong.summary['winner']['candidate']}'")
    areas = [metrics.roc_auc_score(fold["truth"], fold["score_yes"]) for _, fold in rows.groupby("fold")]
    assert foldwise.compare(weak, strong, metric="roc_auc").b == pytest.approx(np.mean(areas))


def test_it_says_why_two_results_cannot_be_paired(made):
    folder, words, weak, _ = made
    with pytest.raises(InputError, match="they differ in seed"):
        foldwise.compare(weak, published(folder / "out", *words, "seed=1"))


def test_groups_widen_the_interval(tmp_path):
    frame = tables.houses(200).assign(street=np.arange(200) // 5)[["street", "area", "age", "price"]]
    result = published(tmp_path / "out", *tables.words(frame, tmp_path), "model=linear", "data.group=street")
    new = tables.houses(30, seed=1).assign(street=range(30)).loc[np.repeat(range(30), 9)]
    grouped, plain = (foldwise.compare(result, one) for one in (new, new.drop(columns="street")))
    assert grouped.high - grouped.low > 1.5 * (plain.high - plain.low)
    assert "no column 'street'" in plain.notes[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.drop(columns="sale"), "need the target"),
        (lambda f: f.assign(sale="maybe"), "No label in 'sale'"),
    ],
)
def test_unusable_targets_are_refused(made, change, message):
    with pytest.raises(InputError, match=message):
        foldwise.compare(made[3], change(tables.calls(50, seed=1)))


@pytest.mark.slow
def test_the_command_gives_the_same_figures(made, tmp_path):
    tables.calls(200, seed=2).to_csv(tmp_path / "new.csv", sep="|", index=False)
    done = command(
        "compare", made[2].path, made[3].path, "new.csv", "data.separator=|", "--json", cwd=tmp_path
    )
    found = json.loads(done.stdout)
    assert found["p"] == pytest.approx(foldwise.compare(*made[2:], tmp_path / "new.csv").p, abs=1e-9)
    assert "B is shown to be better" in done.stderr


def test_a_result_without_a_record_of_its_rows_finds_them_in_its_unchanged_file(tmp_path):
    frame = tables.houses(100)
    result = published(tmp_path / "out", *tables.words(frame, tmp_path), "model=linear")
    (result.path / "training.npy").unlink()
    assert foldwise.compare(result, frame).rows_seen == 80
    tables.words(frame.iloc[1:], tmp_path)
    assert "cannot be known" in foldwise.compare(result, frame).notes[0]
