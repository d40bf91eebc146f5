"""Every shared table, with no settings but column roles, the task, and one that a message hands over."""

import io

import pandas as pd
import pytest
from commands import foldwise, run
from in_process import plan
from shared_data import shared

from foldwise.cli import predict
from foldwise.cli.arguments import parse
from foldwise.data.reading import ReadOptions, read_table
from foldwise.errors import InputError

pytestmark = pytest.mark.slow

# file: settings, rows read, rows dropped, {column: kind}, the worst sensible holdout score
TABLES = {
    "adult.data": ("target: '14'", 32561, 0, {"0": "number", "1": "text"}, 0.84),
    "winequality-red.csv": ("target: quality", 1599, 0, {"fixed acidity": "number"}, 0.55),
    "bank.csv": ("target: y", 4521, 0, {"age": "number", "default": "text"}, 0.885),
    "parkinsons_updrs.data": ("target: total_UPDRS, group: 'subject#'", 5875, 0, {"Jitter(%)": "number"}, 25),
    "SeoulBikeData.csv": ("target: Rented Bike Count, time: Date", 8760, 0, {"Date": "date"}, 450**2),
    "bike-day.csv": (
        "target: cnt, time: dteday, drop: [casual, registered, instant]",
        731,
        0,
        {"dteday": "date"},
        1400**2,
    ),
    "penguins_raw.csv": ("target: Sex", 344, 11, {"Date Egg": "date", "Body Mass (g)": "number"}, 0.85),
    "ecoli.data": ("target: '8', separator: whitespace", 336, 0, {"0": "text", "1": "number"}, 0.8),
    "AirQualityUCI.csv": (
        "target: CO(GT), missing: -200, decimal: ',', time: Date",
        9357,
        1683,
        {"T": "number"},
        0.6,
    ),
    "ENB2012_data.xlsx": ("target: Y1, drop: [Y2]", 768, 0, {"X1": "number"}, 1),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    (folder / "conf/data").mkdir(parents=True)
    for at, (file, (settings, *_)) in enumerate(TABLES.items()):
        (folder / f"conf/data/table{at}.yaml").write_text(f"{{path: {shared('tables') / file}, {settings}}}")
    return dict(zip(TABLES, run(folder / "out", "data=glob(table*)"), strict=True))


@pytest.mark.parametrize("file", TABLES)
def test_a_table_runs_to_a_prediction(results, file, tmp_path):
    summary, (_, read, dropped, kinds, worst) = results[file], TABLES[file]
    assert (summary["data"]["rows_read"], summary["data"]["rows_dropped"]) == (read, dropped)
    assert kinds.items() <= {column["name"]: column["kind"] for column in summary["data"]["columns"]}.items()
    assert (summary["holdout"]["score"] > worst) == summary["higher_is_better"]
    predict.main(
        parse(["predict", summary["path"], str(shared("tables") / file), "-o", str(tmp_path / "p.csv")])
    )
    assert pd.read_csv(tmp_path / "p.csv")["prediction"].count() == read


def test_a_message_hands_over_the_one_setting(tmp_path):
    with pytest.raises(InputError, match=r"data\.separator=whitespace"):
        plan(tmp_path, f"data.path={shared('tables/ecoli.data')}", "data.target=8")


def test_decimal_commas_need_no_setting_where_only_they_fit():
    path = shared("tables/AirQualityUCI.csv")
    found = read_table(path, ReadOptions()).frame
    expected = pd.read_csv(path, sep=";", decimal=",").dropna(subset="T")
    for name in ("CO(GT)", "T", "AH"):
        assert found[name].tolist() == pytest.approx(expected[name].tolist())


def test_people_stay_on_one_side(results):
    summary = results["parkinsons_updrs.data"]
    people = pd.read_csv(shared("tables/parkinsons_updrs.data"), sep="\t")["subject#"]
    predictions = pd.read_parquet(f"{summary['path']}/predictions.parquet")
    assert predictions["fold"].groupby(people[predictions["row"]].to_numpy()).nunique().max() == 1
    assert not set(people[pd.read_csv(f"{summary['path']}/holdout.csv")["row"]]) & set(
        people[predictions["row"]]
    )


def test_a_model_of_adult_predicts_its_test_file(results):
    printed = foldwise(
        "predict", results["adult.data"]["path"], shared("tables/adult-test.csv"), "--keep", "14"
    ).stdout
    found = pd.read_csv(io.StringIO(printed))
    assert len(found) == 16281
    assert (found["prediction"] + "." == found["14"]).mean() > 0.84


def test_the_test_file_is_refused_as_a_holdout_for_its_labels(tmp_path):
    with pytest.raises(InputError, match=r"'<=50K\.', '>50K\.'.*'<=50K', '>50K'"):
        plan(
            tmp_path,
            f"data.path={shared('tables/adult.data')}",
            "data.target=14",
            f"holdout.path={shared('tables/adult-test.csv')}",
        )
