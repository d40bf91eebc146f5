import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from in_process import plan, write_conf

from foldwise.config.compose.expansion import expand
from foldwise.store import installation


def candidates(tmp_path, *overrides, **options):
    return [
        (c.family, c.params) for c in plan(tmp_path, *overrides, **options).candidates if not c.is_baseline
    ]


@settings(max_examples=8)
@given(
    st.sets(st.integers(0, 99), min_size=1, max_size=4), st.sets(st.integers(2, 9), min_size=1, max_size=3)
)
def test_axes_outside_the_model_multiply_experiments(seeds, folds):
    words = [f"seed={','.join(map(str, seeds))}", f"cv.folds={','.join(map(str, folds))}", "model.C=1,2"]
    found = [(request.settings.seed, request.settings.cv.folds) for request in expand("experiment", words)]
    assert sorted(found) == sorted((seed, count) for seed in seeds for count in folds)


def test_a_parameter_replaces_its_axis_in_the_families_that_have_it(tmp_path):
    found = candidates(tmp_path, "model=svm,logistic,knn", "model.C=2,1", "model.n_neighbors=3")
    assert found == [
        ("knn", {"n_neighbors": 3}),
        *((family, {"C": c}) for family in ("logistic", "svm") for c in (1, 2)),
    ]


def test_preprocessing_axes_make_candidates(tmp_path):
    found = candidates(tmp_path, "model=knn", "model.n_neighbors=3", "preprocess=auto,none")
    assert [params["preprocess"] for _, params in found] == ["auto", "none"]


def test_drawn_axes_advance_together_and_cross_the_others(tmp_path):
    words = ("model=svm", "model.C=interval(1,9)", "model.gamma=interval(0.1,1)", "model.kernel=rbf,poly")
    few, many = ({json.dumps(c) for c in candidates(tmp_path, *words, f"search.samples={n}")} for n in (4, 7))
    assert (len(few), len(many)) == (8, 14)
    assert few < many


def test_the_users_files_win(tmp_path):
    ridge = "estimator: {regression: sklearn.linear_model.Ridge}\ngrid: {alpha: '7,8'}"
    conf = write_conf(
        tmp_path,
        config="seed: 5\ncv: {folds: 3}",
        model__ridge=ridge,
        holdout__random="kind: random\nsize: 42",
    )
    planned = plan(tmp_path / "out", "data=diabetes", "model=ridge", "holdout=random", conf=conf)
    assert [candidate.params for candidate in planned.candidates[:-1]] == [{"alpha": 7}, {"alpha": 8}]
    assert (planned.settings.seed, planned.settings.cv.folds, planned.rows["holdout"]) == (5, 3, 42)


def test_the_command_line_wins_over_a_preset(tmp_path):
    assert candidates(tmp_path, "experiment=worked_example", "model=linear") == [("linear", {})]
    assert candidates(tmp_path, "experiment=worked_example", "model.degree=3")[1] == (
        "polynomial",
        {"degree": 3},
    )


def test_a_time_column_changes_the_default_splits():
    (request,) = expand("experiment", ["data.path=a.csv.gz", "data.time=day"])
    assert (request.settings.name, request.settings.holdout.kind, request.settings.cv.kind) == (
        "a",
        "last",
        "time",
    )


@pytest.mark.parametrize(
    "path", sorted(installation.CONF.glob("*/*.yaml")), ids=lambda path: f"{path.parent.name}={path.stem}"
)
def test_every_shipped_config_composes(path):
    needs = {"column": ["holdout.column=a", "holdout.value=b"], "file": ["holdout.path=b.csv"]}
    (request,) = expand("experiment", [f"{path.parent.name}={path.stem}", *needs.get(path.stem, [])])
    settings = request.settings
    chosen = {
        "data": settings.data.source,
        "holdout": settings.holdout.kind,
        "cv": settings.cv.kind,
        "preprocess": request.preprocess[0].kind,
        "model": "auto" if request.families[0].auto else request.families[0].name,
        "experiment": path.stem if request.families_chosen else None,
    }
    assert chosen[path.parent.name] == path.stem
