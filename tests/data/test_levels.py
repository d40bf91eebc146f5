"""One category has one spelling, in training and in prediction."""

import pandas as pd
import pytest

from foldwise.config.settings import Data, Holdout
from foldwise.data import levels
from foldwise.data.loading import load
from foldwise.data.reading import ReadOptions, read_like, read_table

WIDE_LYON = "\uff2c\uff59\uff4f\uff4e"


@pytest.fixture
def trained(tmp_path):
    def trained(cells, **settings):
        pd.DataFrame({"v": cells, "y": range(len(cells))}).to_csv(tmp_path / "t.csv", index=False)
        dataset, summary = load(Data(path=str(tmp_path / "t.csv"), target="y", **settings), Holdout())
        return list(dataset.features.columns["v"]), " ".join(summary.notes)

    return trained


@pytest.mark.parametrize(
    "cells",
    [
        ["LYON", "Lyon", "Lyon", WIDE_LYON, "lyon"],
        ["NO", "No", "No"],
        ["new  york", "New York", "New York"],
        ["PHD", "PhD", "PhD"],
        ["\uff21\uff11", "A1", "A1"],
    ],
)
def test_training_takes_the_commonest_spelling(trained, cells):
    values, notes = trained([*cells, "other"])
    assert values == [cells[1]] * len(cells) + ["other"] and f"is read as '{cells[1]}'" in notes


@pytest.mark.parametrize("cells", [["mW", "MW"], ["a1", "A1"], ["AaBb", "aaBb", "AABB"], ["yes", "yes."]])
def test_short_codes_stay_apart_with_a_note(trained, cells):
    values, notes = trained(cells)
    assert values == cells and f"'{cells[0]}' and '{cells[1]}' as different values" in notes


def test_listed_categories_stay_as_written(trained):
    assert trained(["Lyon", "LYON"], categories=("v",))[0] == ["Lyon", "LYON"]


def test_the_target_is_left_to_its_own_rules(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,y\n1,Yes\n2,yes\n3,No\n")
    table = levels.merged(read_table(path), Data(target="y"), Holdout())
    assert table.frame["y"].tolist() == ["Yes", "yes", "No"] and not table.notes


@pytest.mark.parametrize(
    ("known", "new", "expected", "warns"),
    [
        (["Lyon", "Nice"], ["LYON", WIDE_LYON, "nice"], ["Lyon", "Lyon", "Nice"], False),
        (["Lyon", "LYON"], ["LYON", "Lyon"], ["LYON", "Lyon"], False),
        (["Lyon", "LYON"], ["lyon"], ["lyon"], True),
        (["MW", "kW"], ["mW"], ["mW"], True),
        (["AaBb"], ["aaBb"], ["aaBb"], True),
    ],
)
def test_prediction_takes_the_one_spelling_that_fits(known, new, expected, warns):
    frame, doubts = levels.matched(pd.DataFrame({"v": new}), {"v": known})
    assert (frame["v"].tolist(), bool(doubts)) == (expected, warns)


@pytest.mark.parametrize(
    "flags", [("True", "False"), ("TRUE", "FALSE"), (1, 0), ("1.0", "0.0"), (True, False)]
)
@pytest.mark.parametrize("grades", [("1.0", "2.0"), ("1.00", "2.00"), (1, 2)])
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_booleans_and_integers_give_the_same_categories(tmp_path, flags, grades, suffix):
    options, known = ReadOptions(categories=("grade",)), {"flag": ["true", "false"], "grade": ["1", "2"]}
    pd.DataFrame({"flag": [True, False], "grade": [1, 2]}).to_excel(tmp_path / "t.xlsx", index=False)
    table = read_table(tmp_path / "t.xlsx", options)
    new, path = pd.DataFrame({"flag": flags, "grade": grades}), tmp_path / f"new.{suffix}"
    (new.to_csv if suffix == "csv" else new.to_excel)(path, index=False)
    read = read_like(path, table.columns, options, had_header=True, file_columns=list(known))
    frame, doubts = levels.matched(read.frame, known)
    assert table.frame.to_dict("list") == frame.to_dict("list") == known and not doubts
