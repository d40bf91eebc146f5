import pandas as pd
import pytest
from in_process import plan, write_conf

from foldwise.errors import InputError
from foldwise.search import candidates


def spaces(out, *words, **options):
    return {space.template.family: space for space in plan(out, *words, **options).search.spaces}


def test_a_budget_implies_auto_which_leaves_out_extras_and_unsuitable_families(tmp_path):
    for_both = ["lightgbm", "mlp", "gaussian_process", "extra_trees", "sparse_linear"]
    assert list(spaces(tmp_path, "search.time=5m")) == [*for_both, "logistic"]
    assert list(spaces(tmp_path, "data=diabetes", "model=auto")) == [*for_both, "ridge"]
    assert "svm" in spaces(tmp_path, "model=auto,svm", "search.steps=3")


@pytest.mark.parametrize(
    ("words", "seconds", "blends"),
    [(["search.time=1.5m"], 90, True), (["model=knn", "search.time=2h"], 7200, False), ([], None, False)],
)
def test_defaults(tmp_path, words, seconds, blends):
    made = plan(tmp_path, *words)
    assert (made.settings.search.time, made.settings.ensemble, made.entry.searches) == (
        seconds,
        blends,
        bool(words),
    )


def test_a_given_axis_replaces_the_familys_and_confines_its_portfolio(tmp_path):
    words = ("model=lightgbm", "model.num_leaves=int(interval(8,30))", "model.extra_trees=false")
    (space,) = spaces(tmp_path, *words, "model.learning_rate=0.2", "search.time=9").values()
    assert space.template.params == {"extra_trees": False, "learning_rate": 0.2}
    assert (min(leaves := [entry["num_leaves"] for entry in space.portfolio]), max(leaves)) == (8, 30)
    assert not any(entry.keys() & space.template.params.keys() for entry in space.portfolio)
    assert space.grow.rate is None


def test_given_rounds_are_not_grown(tmp_path):
    (space,) = spaces(tmp_path, "model=lightgbm", "model.n_estimators=50", "search.time=9").values()
    assert space.grow is None


def test_a_users_family_is_searched_over_its_grid(tmp_path):
    text = "estimator: sklearn.naive_bayes.GaussianNB\ngrid:\n  var_smoothing: tag(log,interval(1e-9,1))"
    conf = write_conf(tmp_path, model__bayes=text)
    (space,) = spaces(tmp_path, "model=bayes", "search.steps=5", conf=conf).values()
    assert space.axes["var_smoothing"].interval.log


def test_a_users_family_called_auto_is_still_a_family(tmp_path):
    made = plan(tmp_path, "model=auto", conf=write_conf(tmp_path, model__auto="estimator: sklearn.svm.SVC"))
    assert (made.search, made.candidates[0]) == (None, candidates.expand(made.request, made.task)[0])


def test_a_large_category_is_kept_for_the_families_that_can_use_it(tmp_path):
    rows = range(400)
    frame = pd.DataFrame({"id": [f"i{n}" for n in rows], "street": [f"s{n * 7 % 260}" for n in rows]})
    frame.assign(x=[n % 9 for n in rows], y=[n / 7 for n in rows]).to_csv(tmp_path / "a.csv", index=False)
    words = (f"data.path={tmp_path / 'a.csv'}", "data.target=y")
    assert plan(tmp_path, *words, "model=ridge").features == ("x",)
    assert plan(tmp_path, *words, "model=lightgbm").features == ("street", "x")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("search.time=soon", "give seconds above 0, or a time such as 5m"),
        ("search.time=0", "give seconds above 0"),
        ("search.time=-5", "give seconds above 0"),
        ("search.steps=0", "search.steps=0 is not valid"),
        ("search.time=9 nested.folds=3", "does not work with nested.folds"),
        ("search.race=true cv=loo", "search.race does not work with cv=loo"),
        ("search.time=9 search.samples=3", "does not work with search.samples"),
        ("ensemble=true cv.train_scores=true", "set ensemble=false"),
        ("search.after=somewhere", "needs a budget"),
        ("search.after=nowhere search.time=9", "search.after: nowhere is not a result's folder"),
        ("model=svm model.C=interval(1,2)", "or how long to search"),
    ],
)
def test_refusals(tmp_path, words, message):
    with pytest.raises(InputError, match=message):
        plan(tmp_path, *words.split())


def test_a_study_takes_no_budget(tmp_path):
    with pytest.raises(InputError, match="A study follows one grid"):
        plan(tmp_path, "model=knn", "search.time=9", kind="study")
