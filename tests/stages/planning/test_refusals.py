"""Wrong input is refused while planning, by a message that names the cause."""

import pandas as pd
import pytest
from commands import foldwise
from in_process import plan

from foldwise.errors import InputError

FILE = "data.path={folder}/people.csv"


@pytest.fixture
def folder(tmp_path):
    rows = range(40)
    columns = {"age": [20 + row * 1.5 for row in rows], "team": [row % 3 for row in rows], "same": 1}
    columns |= {"sick": ["yes", "no"] * 20, "name": [f"n{row}" for row in rows]}
    pd.DataFrame(columns).to_csv(tmp_path / "people.csv", index=False)
    (tmp_path / "empty.csv").touch()
    return tmp_path


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("cv.fold=3", "Did you mean 'cv.folds'"),
        ("metric=acuracy", "Did you mean 'accuracy'"),
        ("model=logistc", "Did you mean 'logistic'"),
        ("model=knn model.n_neighbours=3", "Did you mean 'model.n_neighbors'"),
        ("selection=onese", "Did you mean 'one_se'"),
        ("data=people.csv", "data.path=people.csv"),
        ("people.csv", "data.path=people.csv"),
        ("cv.folds=1", "cv.folds=1 is not valid"),
        ("holdout.size=1.5", "a count .* or a share"),
        ("data.path={folder}/peple.csv data.target=sick", "Did you mean 'people.csv'"),
        ("data.path={folder}/empty.csv data.target=sick", "empty"),
        (f"{FILE} data.target=sik", "Did you mean 'sick'"),
        (FILE, "Say which column to predict"),
        (f"{FILE} data.target=sick data.drop=age,team", r"brackets: 'data.drop=\[age,team\]'"),
        (f"{FILE} data.target=sick data.features=[age,sick]", "is the target"),
        (f"{FILE} data.target=sick data.features=[name]", "No feature is left"),
        (f"{FILE} data.target=same", "has one value"),
        (f"{FILE} data.target=age cv.folds=33", "more than the 32 rows"),
        (f"{FILE} data.target=age data.group=team holdout=none", "more than the 3 groups"),
        (f"{FILE} data.target=age data.time=name", "neither dates nor numbers"),
        (f"{FILE} data.target=sick data.task=regression", "does not suit regression"),
        (f"{FILE} data.target=sick data.positive=yas", "Did you mean 'yes'"),
        (f"{FILE} data.target=age holdout.column=sick holdout.value=yas", "Did you mean 'yes'"),
        (f"{FILE} data.target=age preprocess=none", "'sick' is not numeric"),
        ("holdout=column", "needs holdout.column"),
        ("sample.size=1000", "more than the 569 rows"),
        ("metric=mse", "is for regression"),
        ("data=iris metric=f1", "needs two classes"),
        ("cv=loo metric=roc_auc", "cv.repeats"),
        ("model=lasso", "is for regression"),
        ("model=okapi_knn", "data.text"),
        ("model.C=range(5,1)", "empty sweep"),
        ("model=glob(zz*)", "empty sweep"),
        ("model.C=interval(1,2)", "search.samples"),
        ("search.samples=3", "needs an axis"),
        ("cv=single selection=one_se", "two or more folds"),
        ("model=svm model.gamma=1,2 selection=smoothed", "one ordered setting"),
        ("study.trials=3", "foldwise study"),
        ("model.n_neighbors=range(1,1000000000)", "past the limit of 20,000"),
        ("model=svm model.C=range(1,9999) model.gamma=range(1,9999)", "candidates is past the limit"),
        ("seed=range(0,999) cv.folds=range(2,999)", "experiments is past the limit"),
        ("cv.repeats=100000000", "cells is past the limit"),
        ("model.C=interval(1,2) search.samples=1000000000", "past the limit"),
    ],
)
def test_an_experiment_is_refused(folder, words, message):
    with pytest.raises(InputError, match=message):
        plan(folder / "out", *(word.format(folder=folder) for word in words.split()))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("study.sizes=100,500", "brackets"),
        ("study.sizes=[5000]", "No size can be studied"),
        ("preprocess=auto,none", "each family"),
        ("model=svm model.C=1,2 model.gamma=1,2", "one setting"),
        ("model=svm model.kernel=rbf,poly", "not numbers"),
        ("study.strategies=[kfld]", "Did you mean 'kfold'"),
        ("study.sizes=[3] study.strategies=[kfold]", "more than the 3 rows"),
        ("study.trials=1000000000", "past the limit"),
    ],
)
def test_a_study_is_refused(tmp_path, words, message):
    with pytest.raises(InputError, match=message):
        plan(tmp_path, *words.split(), kind="study")


@pytest.mark.parametrize("word", ["cv.fold=3", "data.target=targt"])
def test_a_refusal_has_status_2_and_starts_no_job(tmp_path, word):
    done = foldwise("run", word, status=2, cwd=tmp_path)
    assert "Did you mean" in done.stderr
    assert not done.stdout
    assert not list(tmp_path.glob("results/[!.l]*"))
