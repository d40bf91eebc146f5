"""Scripts written for e17fdad still work: its commands, flags, keys and exit statuses."""

import json
from pathlib import Path

import pandas as pd
import pytest
from commands import foldwise, run, run_statuses
from release import cases
from release.observing import COMMANDS, lost


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_keeps_its_flags(then, now, command):
    assert set(then[f"flags {command}"]) <= set(now.flags(command))


def test_it_gives_its_version():
    assert foldwise("--version").stdout.startswith("foldwise ")


def test_json_lines_keep_their_keys(then, now):
    assert not lost(then["json_keys"], now.json_keys())


def test_the_flags_of_run_go_together(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "config.yaml").write_text("name: mine\n")
    flags = ["-n", "-m", "-v", "--cores", 1, "--conf", "mine"]
    (planned,) = run(tmp_path / "out", "data=diabetes", *flags, "cv.folds=3")
    assert (planned["name"], planned["finished"]) == ("mine", False)
    assert Path(planned["path"]) == tmp_path / "out" / "mine" / planned["id"]
    # Seven of ridge, nine of knn, seven of tree, ten of lightgbm, a Gaussian process and the baseline,
    # on three folds.
    assert planned["cells"].items() >= {"needed": 105, "cached": 0, "to_compute": 105}.items()


@pytest.mark.parametrize(
    "words",
    [
        "fit",
        "run --colour",
        "run cv.colour=red",
        "run cv.folds=1",
        "run data.path=absent.csv data.target=price",
        *(
            pytest.param(words, marks=pytest.mark.slow)
            for words in ["run model=absent", "predict absent absent.csv", "verify absent", "sync", "ui"]
        ),
    ],
)
def test_wrong_input_has_status_2(tmp_path, words):
    done = foldwise(*words.split(), status=2, cwd=tmp_path)
    assert done.stderr
    assert not done.stdout


@pytest.mark.slow
def test_a_failure_has_status_1(tmp_path):
    (tmp_path / "conf" / "model").mkdir(parents=True)
    (tmp_path / "conf" / "model" / "broken.yaml").write_text("estimator: broken.Broken\n")
    (tmp_path / "broken.py").write_text(
        "from sklearn.dummy import DummyClassifier\n"
        "class Broken(DummyClassifier):\n"
        "    def fit(self, X, y):\n"
        "        raise RuntimeError('no fit')\n"
    )
    assert "no fit" in foldwise("run", "data=iris", "model=broken", status=1, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    "case", [*cases.MAIN, *(pytest.param(c, marks=pytest.mark.slow) for c in cases.KEYS)]
)
def test_keys_keep_their_names_and_defaults(then, now, case):
    # For the other cases, the record holds only what differs from the default run.
    expected = then["config default"] | then[f"config {case}"]
    expected["data.text"] = expected["data.text"] or None  # text that is not named is now found
    assert now.config(case).items() >= expected.items()


@pytest.mark.slow
def test_a_column_of_labels_is_split_at_its_separator(now):
    (summary,) = now.results("labels")
    tags = set(pd.read_csv(now.folder / "houses.csv")["tags"].str.split(";").explode())
    predicted = (
        pd.read_parquet(Path(summary["path"]) / "predictions.parquet")["prediction"].explode().dropna()
    )
    assert summary["task"] == "multilabel" and set() < set(predicted) <= tags


def test_the_cases_give_every_key(then):
    given = {word.split("=")[0] for case in cases.ALL for word in cases.words(case)}
    # These record the command and the choice of a group, as in cv=loo.
    implied = {"kind", "data.source", "holdout.kind", "cv.kind", "preprocess.kind"}
    assert set(then["config default"]) - given == implied


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["olsson_fixed", "olsson_uniform", "olsson_risk"])
def test_a_study_preset_takes_another_corpus(now, preset):
    rows = pd.read_csv(now.folder / "houses.csv")
    corpus = pd.DataFrame({"text": rows["story"], "topics": rows["tags"]})
    pd.concat([corpus] * 40).to_csv(now.folder / "corpus.csv", index=False)
    words = [f"experiment={preset}", "data=reuters", "data.path=corpus.csv", "study.trials=2", "--dry-run"]
    (planned,) = now.lines("study", *words)
    assert planned["cells"]["needed"] > 0


@pytest.mark.slow
def test_a_result_can_be_tracked_elsewhere_and_outlives_the_cache(tmp_path):
    out, other = tmp_path / "out", tmp_path / "other"
    (tmp_path / "profile").mkdir()
    (tmp_path / "profile" / "config.yaml").write_text("retries: 1\n")
    other.mkdir()
    words = ["data=iris", "model=knn", "model.n_neighbors=3", "--out", out]
    more = [f"tracking.uri=sqlite:///{other}/mlflow.db", "--profile", "profile", "--", "--keep-going"]
    foldwise("run", *words, *more, cwd=tmp_path)
    assert run_statuses(other) == ["FINISHED"] * 3
    foldwise("prune", "--out", out)
    planned = json.loads(foldwise("run", *words, "metric=f1_macro", "-n", "--json", cwd=tmp_path).stdout)
    assert planned["cells"]["cached"] == 0
    assert len(foldwise("list", "--json", "--out", out).stdout.splitlines()) == 1
