"""No code that decides a figure lies outside its fingerprint, or outside a saved model's bundle."""

import json
import pickle
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
from commands import ROOT
from in_process import compute

from foldwise.search import fitting
from foldwise.store import fingerprints
from foldwise.store.installation import PACKAGE

RUNS = [
    "data.target=answer model=knn,logistic,forest,boosting model.n_estimators=3 model.max_iter=3 "
    "nested.folds=2",
    "data.target=amount model=polynomial,ridge,linear selection=size_aware data.features=[x] model.degree=1",
    "data.target=tags data.text=story data.features=[] model.n_neighbors=3",
]


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    frame = pd.DataFrame({"x": [at * 7 % 31 for at in range(80)], "day": pd.date_range("2024", periods=80)})
    frame = frame.assign(answer=frame["x"] > 14, amount=frame["x"] / 3, story=["red sky", "blue sea"] * 40)
    frame["tags"] = ["a;b", "b"] * 40
    frame.to_csv(path := tmp_path_factory.mktemp("rows") / "rows.csv", index=False)
    return path


@contextmanager
def modules_run(under):
    """The package's files that run, in any thread, while a function from the path `under` is on the stack."""
    seen, depth, prefix = set(), {}, str(under)

    def note(frame, event, _):
        file, thread = frame.f_code.co_filename, threading.get_ident()
        if file.startswith(prefix) and event in ("call", "return"):
            depth[thread] = depth.get(thread, 0) + (1 if event == "call" else -1)
        if event == "call" and depth.get(thread) and file.startswith(str(PACKAGE)):
            seen.add(Path(file))

    threading.setprofile(note)
    sys.setprofile(note)
    try:
        yield seen
    finally:
        sys.setprofile(None)
        threading.setprofile(None)


def outside(seen, covered):
    # Progress callbacks lead back up, and return nothing.
    callbacks = {PACKAGE / "search/cached_fitter.py", *(PACKAGE / "workflow").glob("*.py")}
    return {str(file.relative_to(PACKAGE)) for file in seen - set(covered) - callbacks}


@pytest.mark.slow
@pytest.mark.parametrize("words", RUNS)
def test_all_code_that_runs_is_in_its_fingerprint(tmp_path, rows, words):
    words = (f"data.path={rows}", "cv.folds=2", "data.trust=all", *words.split())
    with modules_run(fitting.__file__) as in_cells:
        compute(tmp_path / "cells", *words)
    assert PACKAGE / "estimators/preprocessor.py" in in_cells
    assert outside(in_cells, fingerprints.fitting_code()) <= {"store/keys.py", "errors.py"}
    with modules_run(PACKAGE / "stages") as in_stages:
        compute(tmp_path / "stages", *words)
    assert not outside(in_stages, fingerprints.deciding_code())
    assert "evaluation/bootstrap.py" in outside(in_stages, fingerprints.fitting_code())


@pytest.mark.parametrize("words", RUNS)
def test_all_code_that_predicts_is_in_the_bundle(tmp_path, rows, words):
    result = compute(
        tmp_path,
        f"data.path={rows}",
        "data.trust=all",
        "cv=single",
        *words.replace("nested.folds=2", "").split(),
    )
    with modules_run(PACKAGE) as seen:
        pickle.loads((result["path"] / "model.pkl").read_bytes()).predict(pd.read_csv(rows))
    assert PACKAGE / "data/dataset.py" in seen
    assert seen <= set(fingerprints.model_code())


def test_cells_and_models_depend_on_no_metric_and_no_upper_layer():
    paths = {str(file.relative_to(PACKAGE)) for file in fingerprints.fitting_code()}
    assert not {
        path for path in paths if path.startswith(("api", "workflow", "evaluation", "search/metrics"))
    }


KEYS = """
import json
from foldwise.search.cached_fitter import _built_in_source
from foldwise.search.metrics import METRICS
from foldwise.store import fingerprints as f
of_metric = _built_in_source(METRICS["rmse"])
print(json.dumps([f.of_files(f.deciding_code()), f.of_behaviour(f.fitting_code()), of_metric]))
"""


def keys_after(folder, *edits):
    """(the id's, the cells', a study's cells') code hash, in an edited copy of the package."""
    copy = shutil.copytree(ROOT / "pipeline/foldwise", folder / "foldwise")
    for name, old, new in edits:
        (copy / name).touch()
        text = (copy / name).read_text()
        assert old in text
        (copy / name).write_text(text.replace(old, new, 1))
    return json.loads(subprocess.run([sys.executable, "-c", KEYS], cwd=folder, capture_output=True).stdout)


@pytest.fixture(scope="module")
def unedited(tmp_path_factory):
    return keys_after(tmp_path_factory.mktemp("unedited"))


NEW_METRIC = "def _cubed(truth, output):\n    return output.prediction[None] ** 3\n\n\nMETRICS = {"
NEW_ROW = 'Metric("cubed", "regression", -1, _cubed),\n        _error("mae",'
EDITS = {
    "a new metric": (
        [("search/metrics.py", "METRICS = {", NEW_METRIC), ("search/metrics.py", '_error("mae",', NEW_ROW)],
        [True, False, False],
    ),
    "a changed metric": (
        [("search/metrics.py", "np.square(truth.y -", "abs(truth.y -")],
        [True, False, True],
    ),
    "fitting code moved to a new place": (
        [
            ("data/moved.py", "", "X = 1"),
            ("search/paths.py", "import copy", "import copy, foldwise.data.moved"),
        ],
        [True, True, False],
    ),
    "a reworded error of a fit": (
        [("estimators/outputs.py", "NaN or infinity", "no number")],
        [True, False, False],
    ),
    "the reader": ([("data/reading/kinds.py", "import re", "import os, re")], [True, False, False]),
    "an estimator": ([("estimators/neighbours.py", "import numpy", "import os, numpy")], [True, True, False]),
    "a new top-level module": ([("new.py", "", "X = 1")], [True, False, False]),
    "the report": ([("report/html/pages.py", "import re", "import os, re")], [False, False, False]),
}


@pytest.mark.slow
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_changes_the_keys_that_it_can_affect(tmp_path, unedited, edit):
    edits, changed = EDITS[edit]
    assert [a != b for a, b in zip(unedited, keys_after(tmp_path, *edits), strict=True)] == changed
