"""`list`, `diff`, `tag`, `note` and `rm`, and the ways to name a result. None of these needs MLflow."""

import json
import os
import shutil

import numpy as np
import pytest
import tables
from commands import foldwise
from in_process import published, write_conf
from rich.cells import cell_len
from scipy import stats

import foldwise as package
from foldwise import InputError
from foldwise.config.compose.expansion import expand

AWKWARD = """=1+1 "it's" <b>[bold]x[/]</b> ${name}, \x1b[31m日本語"""
MINE = """from sklearn.tree import DecisionTreeClassifier
def build():
    return DecisionTreeClassifier(max_depth={})
"""


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    folder = tmp_path_factory.mktemp("week")
    calls = [
        *tables.words(tables.calls(600), folder),
        "name=calls",
        "model=logistic",
        "model.C=1",
        "metric=log_loss",
    ]
    runs = {
        "strong": [*calls, "tags.stage=pilot", f"note={AWKWARD}"],
        "weak": [*calls, "data.drop=[minutes]", "tags.stage=ablation"],
        "three": [*calls, "data.drop=[minutes]", "cv.folds=3"],
        "accuracy": [*calls, "metric=accuracy"],
        "worse": [*calls, "metric=accuracy", "model.C=1e-9"],
        "other": ["data=diabetes", "model=ridge", "model.alpha=1"],
    }
    return folder, {name: published(folder / "results", *words).summary["id"] for name, words in runs.items()}


@pytest.fixture
def ids(week, tmp_path, monkeypatch):
    """In a copy of that folder."""
    monkeypatch.chdir(shutil.copytree(week[0], tmp_path / "copy"))
    return week[1]


def listed(*words):
    return [json.loads(line) for line in foldwise("list", "--json", *words).stdout.splitlines()]


def names(ids, frame):
    return [next(name for name in ids if ids[name] == one) for one in frame["id"]]


def test_a_row_has_only_the_settings_that_differ_between_those_shown(ids):
    first, second = listed("--tag", "stage")
    assert (first["settings"], second["settings"]) == ({"data.drop": []}, {"data.drop": ["minutes"]})
    assert (first["tags"], first["note"]) == ({"stage": "pilot"}, AWKWARD)
    frame = package.results(name="calls")
    assert list(frame.columns[-3:]) == ["data.drop", "cv.folds", "model.C"] and len(frame) == 5
    assert frame["holdout"][0] == first["holdout"]["score"] and frame["created"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("cv.folds=3", ["three"]),
        ("cv.folds<5.0", ["three"]),
        ("data.drop=minutes", ["weak", "three"]),
        ("data.drop=[minutes]", ["weak", "three"]),
        ("model.C=1e-9", ["worse"]),
        ("model!=logistic", ["other"]),
        ("winner=ridge", ["other"]),
        ("data=diabetes", ["other"]),
        ("holdout>100", ["other"]),
        ("tags.stage=pilot", ["strong"]),
        ("holdout=last", []),
    ],
)
def test_filters(ids, condition, expected):
    assert [row["id"] for row in listed("--where", condition)] == [ids[name] for name in expected]


def test_each_metric_is_sorted_by_itself_with_its_best_first(ids):
    order = names(ids, package.results(sort="validation"))
    assert order[:3] == ["accuracy", "worse", "strong"] and order[-1] == "other"
    assert names(ids, package.results(sort="-validation"))[:2] == ["worse", "accuracy"]
    assert "Did you mean 'cv.folds'?" in foldwise("list", "--sort", "cv.fold", status=2).stderr


@pytest.mark.parametrize("width", [40, 80, 400])
def test_the_list_fits_the_terminal_and_its_text_stays_text(ids, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    said = foldwise("list").stdout
    assert max(map(cell_len, said.splitlines())) <= width and "\x1b" not in said
    assert all(one in said for one in ids.values()) and "stage=pilot" in said
    assert "".join(AWKWARD.replace("\x1b", "\\x1b").split()) in "".join(said.split())
    assert (len(said.splitlines()) == 7) == (width == 400)


@pytest.mark.parametrize("file", ["summary.json", "config.yaml", "provenance.json", "notes.json"])
def test_a_damaged_result_is_shown_and_can_be_removed(ids, file):
    os.truncate(f"results/calls/{ids['weak']}/{file}", 9)
    assert [(row["id"], file in row["damaged"]) for row in listed() if "damaged" in row] == [
        (ids["weak"], True)
    ]
    assert "damaged" in foldwise("list", "--sort", "holdout").stdout and len(package.results()) == 6
    foldwise("rm", ids["weak"], "--yes")
    assert len(listed()) == 5


def test_the_ways_to_name_a_result(ids):
    for given, name in [
        (ids["weak"][:7], "weak"),
        ("latest", "other"),
        ("calls/latest", "worse"),
        ("results/calls/latest", "worse"),
    ]:
        assert package.load_result(given).summary["id"] == ids[name]
    assert package.load_model("calls/latest").task == "classification"
    assert package.compare(ids["weak"][:7], ids["strong"][:7]).better == "b"
    assert ids["worse"] in foldwise("predict", "calls/latest", "table.csv").stderr
    shutil.copytree(f"results/calls/{ids['weak']}", f"results/again/{ids['weak']}")
    with pytest.raises(InputError, match=f"(?s)matches 2 results.*again/{ids['weak']}.*calls/{ids['weak']}"):
        package.load_result(ids["weak"][:7])
    with pytest.raises(InputError, match="Did you mean 'calls'"):
        package.load_result("call/latest")


def test_a_search_after_latest_records_which_that_was(ids):
    after = published("results", "data=diabetes", "model=ridge", "search.steps=2", "search.after=latest")
    assert f"search.after=results/diabetes/{ids['other']}" in (after.path / "provenance.json").read_text()


def test_diff_gives_what_differs_and_tests_the_gap(ids):
    found = json.loads(foldwise("diff", ids["weak"], ids["three"], "--json").stdout)
    assert (
        found["config"] == {"cv.folds": [5, 3]} and found["data"] == found["code"] == found["versions"] == {}
    )
    assert (found["comparison"]["on"], found["comparison"]["better"]) == ("holdout", None)
    found = package.diff(ids["weak"], ids["strong"])
    assert list(found["data"]) == ["column.minutes"] and "B is shown to be better" in found["verdict"]
    assert package.diff(ids["weak"], "latest")["comparison"] is None
    assert not any(package.diff("latest", "latest").values())


def test_the_test_on_a_holdout_is_paired_and_no_bolder_than_a_t_test(ids):
    losses = []
    for name in ("three", "strong"):
        held = package.load_result(ids[name]).table("holdout")
        losses.append([-np.log(row[f"probability_{row['truth']}"]) for row in held.to_dict("records")])
    found = package.diff(ids["three"], ids["strong"])["comparison"]
    assert found["difference"] == pytest.approx(np.mean(losses[0]) - np.mean(losses[1]))
    assert stats.ttest_rel(*losses).pvalue <= found["p"] < 0.05  # long tails cost it degrees of freedom


def test_edits_to_the_data_and_to_an_estimator_show_in_both_commands(tmp_path):
    write_conf(tmp_path, model__mine="estimator: mine.build")
    for rows, depth in ((300, 1), (320, 4)):
        (tmp_path / "mine.py").write_text(MINE.format(depth))
        table = tables.calls(rows).rename(columns={"minutes": "extra"} if depth > 1 else {})
        foldwise(
            "run", *tables.words(table, tmp_path), "model=mine", "tracking=off", "explain=false", cwd=tmp_path
        )
    frame = package.results(tmp_path / "results")
    assert list(frame.columns[-2:]) == ["data.hash", "code.mine.hash"]
    found = package.diff(*frame["path"])
    assert found["data"]["rows"] == [300, 320] and list(found["code"]) == ["mine"] and found["config"] == {}
    said = foldwise("diff", *frame["path"]).stdout
    assert "'extra'" in said and "+    return DecisionTreeClassifier(max_depth=4)" in said


def test_tags_and_notes_change_no_id_and_can_be_edited(ids):
    words = ["data=diabetes", "model=ridge", "model.alpha=1", "tags.a.b=007", "tags.c=x,y", "note=again"]
    result = published("results", *words)
    assert (result.summary["id"], result.tags, result.note) == (
        ids["other"],
        {"a.b": "007", "c": "x,y"},
        "again",
    )
    foldwise("tag", "latest", "c=", "d==1")
    assert "It replaces: again" in foldwise("note", "latest", "-5%", "worse").stderr
    assert (result.tags, result.note) == ({"a.b": "007", "d": "=1"}, "-5% worse")
    for word in ("mlflow.user=me", "a(b)=1", "nothing", f"a={'x' * 1001}"):
        foldwise("tag", "latest", word, status=2)
    published("results", *words)
    assert (len(result.tags), result.note) == (2, "-5% worse")
    assert not listed("--tag", "a.b=7") and len(listed("--tag", "a.b=007", "--where", "created>2020")) == 1


def test_a_preset_may_have_tags_and_a_typed_note_is_not_interpolated(tmp_path):
    conf = write_conf(tmp_path, experiment__mine="name: s${seed}\ntags: {draft: true, week: 3}")
    (request,) = expand("experiment", ["experiment=mine", "tags.by=${x", "note=${seed}"], str(conf))
    assert request.labels.model_dump() == {
        "tags": {"draft": "true", "week": "3", "by": "${x"},
        "note": "${seed}",
    }
    assert request.overrides == ("experiment=mine",)


def test_rm_asks_and_keeps_the_looks_counted(ids):
    folder, before = (
        f"results/calls/{ids['worse']}",
        package.load_result(ids["worse"]).summary["holdout"]["looks"],
    )
    foldwise("rm", folder, input="n\n", status=1)
    assert "--yes" in foldwise("rm", folder, status=2).stderr and len(listed()) == 6
    shutil.rmtree("results/.looks")  # as in a folder of an earlier release
    foldwise("rm", folder, input="y\n")
    assert ids["worse"] not in set(package.results()["id"])
    later = published("results", "data.path=table.csv", "data.target=sale", "model=tree", "model.max_depth=1")
    assert later.summary["holdout"]["looks"] == before + 1


@pytest.mark.parametrize(
    "other",
    [
        ".",
        "results",
        "results/calls",
        "results/cache",
        "table.csv",
        "kept",
        "fffffff",
        "results/calls/backup",
    ],
)
def test_rm_refuses_what_is_not_a_result_and_then_removes_nothing(ids, other):
    shutil.copytree(f"results/calls/{ids['weak']}", "kept")
    shutil.copytree("kept", "results/calls/backup")
    foldwise("rm", ids["other"], other, "--yes", status=2)
    assert len(package.results()) == 7 and os.listdir("kept")  # noqa: PTH208
