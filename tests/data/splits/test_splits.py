import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection as theirs

from foldwise.config.settings import CrossValidation, Nested, Settings
from foldwise.data.splits import folds, parts
from foldwise.data.splits.population import Population
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.studies import trials

SEEDS = st.integers(0, 10**6)
KINDS = st.sampled_from(["kfold", "loo", "shuffle", "single"])


def population(seed, classes=False, groups=False, times=False):
    generator = np.random.default_rng(seed)
    size = int(generator.integers(60, 120))
    drawn = [
        generator.permutation(size) % count if wanted else None
        for wanted, count in ((classes, 3), (groups, 17), (times, 23))
    ]
    return Population(size, *drawn)


def check_apart(split, rows):
    assert len(split.train) and len(split.validation)
    assert not set(split.train) & set(split.validation)
    if rows.groups is not None:
        assert not set(rows.groups[split.train]) & set(rows.groups[split.validation])


@given(SEEDS, KINDS, st.booleans(), st.booleans(), st.booleans())
def test_splits_are_disjoint_and_complete_with_groups_whole(seed, kind, classes, groups, shuffle):
    rows, cv = population(seed, classes, groups), CrossValidation(kind=kind, shuffle=shuffle)
    splits = list(folds.make(rows, cv, seed))
    assert len(splits) == folds.count(rows, cv)
    for split in splits:
        check_apart(split, rows)
        assert sorted([*split.train, *split.validation]) == list(range(rows.size))
    if kind in ("kfold", "loo"):
        assert sorted(np.concatenate([split.validation for split in splits])) == list(range(rows.size))


@given(SEEDS, st.sampled_from([None, 0.1, 8]))
def test_time_runs_forward_and_equal_times_stay_together(seed, size):
    rows = population(seed, times=True)
    splits = list(folds.make(rows, CrossValidation(kind="time", size=size), seed))
    for split in [*splits, parts.last(rows, 0.2, "size"), trials.draw(rows, 20, 0, 10, seed)]:
        assert rows.times[split.train].max() < rows.times[split.validation].min()
    for split in splits:
        assert (
            len(split.train) + len(split.validation)
            == (rows.times <= rows.times[split.validation].max()).sum()
        )


@pytest.mark.parametrize(
    ("traits", "cv", "splitters"),
    [
        ({}, {"repeats": 2}, [theirs.RepeatedKFold(n_splits=5, n_repeats=2, random_state=7)]),
        ({}, {"shuffle": False}, [theirs.KFold(5)]),
        ({"classes": True}, {}, [theirs.StratifiedKFold(5, shuffle=True, random_state=7)]),
        (
            {"groups": True},
            {"repeats": 2},
            [theirs.GroupKFold(5, shuffle=True, random_state=s) for s in (7, 8)],
        ),
        (
            {"groups": True, "classes": True},
            {},
            [theirs.StratifiedGroupKFold(5, shuffle=True, random_state=7)],
        ),
        ({}, {"kind": "shuffle", "size": 9}, [theirs.ShuffleSplit(5, test_size=9, random_state=7)]),
        (
            {"classes": True},
            {"kind": "single"},
            [theirs.StratifiedShuffleSplit(1, test_size=0.2, random_state=7)],
        ),
        ({"groups": True}, {"kind": "single"}, [theirs.GroupShuffleSplit(1, test_size=0.2, random_state=7)]),
        ({}, {"kind": "loo"}, [theirs.LeaveOneOut()]),
        ({"groups": True}, {"kind": "loo"}, [theirs.LeaveOneGroupOut()]),
        ({}, {"kind": "time"}, [theirs.TimeSeriesSplit(5)]),
    ],
)
def test_splits_are_scikit_learns(traits, cv, splitters):
    rows = population(1, **traits)
    expected = [
        pair for one in splitters for pair in one.split(np.arange(rows.size), rows.classes, rows.groups)
    ]
    found = [(s.train.tolist(), s.validation.tolist()) for s in folds.make(rows, CrossValidation(**cv), 7)]
    assert found == [(train.tolist(), validation.tolist()) for train, validation in expected]


def test_a_class_of_one_row_always_trains():
    rows = Population(21, np.array([0] * 10 + [1] + [2] * 10))
    assert all(10 in split.train for split in parts.shuffled(rows, 0.2, 20, 0, "size"))


@given(SEEDS, st.booleans())
def test_nested_rounds_never_see_their_outer_fold(seed, classes):
    rows = population(seed, classes, groups=True)
    split_plan = SplitPlan(
        rows,
        Settings(
            name="a", seed=seed, nested=Nested(folds=3), cv=CrossValidation(folds=3), selection="size_aware"
        ),
    )
    assert len(split_plan.nested) == 3
    for one in split_plan.nested:
        outer = split_plan.split(one.outer)
        check_apart(outer, rows)
        for inner in map(split_plan.split, [*one.folds, *one.drift]):
            check_apart(inner, rows)
            assert {*inner.train, *inner.validation} <= set(outer.train)


@given(SEEDS, st.booleans(), st.floats(0, 1))
def test_a_trial_has_its_sizes_and_keeps_groups_apart(seed, groups, share):
    rows = population(seed, groups=groups)
    size = max(1, round(share * trials.largest_size(rows, 15)))
    split = trials.draw(rows, size, 3, 15, seed)
    check_apart(split, rows)
    assert (len(set(split.train)), len(set(split.validation))) == (size, 15)
