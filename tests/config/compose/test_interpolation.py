from datetime import datetime

import pytest
from in_process import write_conf

from foldwise.config.compose.expansion import expand
from foldwise.errors import InputError


@pytest.fixture
def requests(tmp_path):
    conf = write_conf(
        tmp_path,
        experiment__mine="seed: 1\nname: s${seed}-k${cv.folds}\n"
        "sweep:\n  model: tree\n  model.random_state: ${seed}",
        experiment__dated="name: y${now:%Y}",
        experiment__broken="name: ${nowhere}",
        model__seeded="estimator: sklearn.tree.DecisionTreeClassifier\nparams:\n  random_state: ${seed}",
    )
    return lambda *words: expand("experiment", words, str(conf))


def test_a_preset_sees_the_overrides_of_each_experiment(requests):
    found = requests("experiment=mine", "seed=7,8", "cv.folds=3")
    assert [(one.settings.name, one.params["random_state"].values) for one in found] == [
        ("s7-k3", (7,)),
        ("s8-k3", (8,)),
    ]
    assert requests("experiment=mine")[0].settings.name == "s1-k5"


def test_the_command_line_and_a_family_may_refer_to_settings(requests):
    found = requests(
        "model=seeded", "seed=3,4", "model.max_depth=${seed}", "name=n${seed}", "search.seed=${seed}"
    )[1]
    assert (found.settings.name, found.settings.search.seed) == ("n4", 4)
    assert (found.params["max_depth"].values, found.families[0].params) == ((4,), {"random_state": 4})


def test_now_is_known_and_an_unknown_key_is_named(requests):
    assert requests("experiment=dated")[0].settings.name == f"y{datetime.now():%Y}"
    with pytest.raises(InputError, match="nowhere"):
        requests("experiment=broken")


def test_column_names_and_other_text_stay_as_typed(requests):
    settings = requests("experiment=mine", "data.target=${seed}", "name=${oc.env:HOME}")[0].settings
    assert (settings.data.target, settings.name) == ("${seed}", "${oc.env:HOME}")


def test_a_deleted_key_takes_its_default(requests):
    (found,) = requests("model=logistic", "~model.max_iter", "~model.C", "~selection")
    assert (found.families[0].params, found.families[0].grid, found.params) == ({}, {}, {})
    assert found.settings.selection == "best" and "~model.max_iter" in found.overrides


def test_candidates_times_experiments_is_refused_before_anything_is_planned(requests):
    with pytest.raises(InputError, match="189,895,005 cells is past the limit"):
        requests("model=tree", "model.max_depth=range(1,19000)", "seed=range(0,1999)")
