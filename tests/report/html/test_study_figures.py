from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from commands import study, table
from scipy import stats

from foldwise.report.html import canvas, pages, study_figures
from foldwise.store.results import Result

pytestmark = pytest.mark.slow

FIGURES = ["figure_1a", "figure_1b", "figure_1c", "figure_2"]


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    return study(
        tmp_path_factory.mktemp("listed") / "out",
        *("data=diabetes", "model=knn", "model.n_neighbors=range(1,16)", "study.sizes=[40,160]"),
        *("study.trials=6", "study.strategies=[half_split,kfold]", "seed=0,1"),
    )


@pytest.fixture(scope="module")
def uniform(tmp_path_factory):
    out = tmp_path_factory.mktemp("uniform") / "out"
    return study(
        out, "data=diabetes", "model=ridge", "study.min_size=20", "study.max_size=200", "study.trials=20"
    )[0]


@pytest.fixture(autouse=True)
def styled():
    with canvas.style():
        yield


def read(summary):
    return study_figures.Study.of(Result(Path(summary["path"])))


def test_each_figure_is_a_png_and_an_svg_and_risk_needs_strategies(listed, uniform):
    for summary, names in ((listed[0], [*FIGURES, "risk"]), (uniform, FIGURES)):
        folder = Path(summary["path"]) / "figures"
        assert {path.name for path in folder.iterdir()} == {
            f"{n}.{end}" for n in names for end in ("png", "svg")
        }
        for name in names:
            assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
            assert ElementTree.parse(folder / f"{name}.svg").getroot().tag.endswith("svg")


def test_figure_1a_is_the_mean_of_each_sizes_trials(listed):
    means = table(listed[0], "curves.parquet").pivot_table("score", "value", "size")
    lines = study_figures.score_curves(read(listed[0])).lines
    for line, size in zip(lines, (40, 160), strict=True):
        assert line.get_xydata() == pytest.approx(means[size].reset_index().to_numpy())
        assert line.get_markevery() == [means[size].argmin()]


def test_figure_1a_leaves_out_values_that_few_trials_reached(listed):
    whole = read(listed[0])
    stopped = replace(whole, curves=whole.curves.query("value <= 10 or trial < 3"))
    assert [line.get_xdata().max() for line in study_figures.score_curves(stopped).lines] == [10, 10]


@pytest.mark.parametrize(
    ("figure", "column"), [(study_figures.peak_scores, "score"), (study_figures.best_values, "best")]
)
def test_figures_1b_and_1c_have_every_trial_on_a_log_axis(uniform, figure, column):
    axes = figure(read(uniform))
    assert axes.lines[0].get_xydata() == pytest.approx(
        table(uniform, "trials.csv")[["size", column]].to_numpy()
    )
    assert axes.get_xscale() == "log"


@pytest.mark.parametrize(("column", "along"), [("best", 0), ("score", 1)])
def test_the_notches_of_figure_2_are_intervals_for_the_mean(listed, column, along):
    figure = study_figures.best_against_score(read(listed[0])).figure
    boxes = {line.get_gid(): line for axes in figure.axes for line in axes.lines}
    for at, (_, values) in enumerate(table(listed[0], "trials.csv").groupby("size")[column]):
        low, high = stats.t.interval(0.95, len(values) - 1, values.mean(), values.sem())
        outline = boxes[f"{column}_box_{at}"].get_xydata()[:, along]
        assert outline[1:6] == pytest.approx(
            [values.quantile(0.25), low, values.mean(), high, values.quantile(0.75)]
        )


def test_drawn_sizes_share_every_trial_among_their_ranges(uniform):
    axes = study_figures.best_against_score(read(uniform))
    counts = [len(line.get_xdata()) for line in axes.lines if len(line.get_xdata())]
    assert counts == [size["trials"] for size in uniform["sizes"]]
    assert sum(counts) == 20


def test_only_log_spaced_values_get_a_log_axis(listed, uniform):
    assert study_figures.score_curves(read(uniform)).get_xscale() == "log"
    assert study_figures.score_curves(read(listed[0])).get_xscale() == "linear"


def test_the_risk_figure_has_a_line_for_each_strategy(listed):
    risk, axes = table(listed[0], "risk.csv"), study_figures.regrets(read(listed[0]))
    for line, name in zip(axes.lines, axes.get_legend().get_texts(), strict=True):
        own = risk[risk["strategy"] == name.get_text()]
        assert line.get_xydata() == pytest.approx(own[["size", "regret_mean"]].to_numpy())
    assert len({line.get_marker() for line in axes.lines}) == 2


def test_the_page_has_the_verdict_tables_and_figures(listed, visit, cells):
    page = visit(listed[0]["path"])
    assert page.inner_text("#verdict") == listed[0]["verdict"]
    assert [row[:2] for row in cells("#sizes")] == [["40", "6"], ["160", "6"]]
    regrets = [float(cell.split()[0]) for row in cells("#risk") for cell in row[1:]]
    assert regrets == pytest.approx(table(listed[0], "risk.csv")["regret_mean"].tolist(), rel=1e-3)
    assert f"r = {listed[0]['correlation']['r']:.2f}" in page.inner_text("#correlation")
    assert page.locator("svg").count() == 5


def test_a_campaign_of_studies_gives_each_verdict(listed, visit, cells):
    (folder,) = (Path(listed[0]["path"]).parents[1] / "campaigns").iterdir()
    visit(folder)
    assert cells("#members") == [[f"seed={seed}", listed[seed]["verdict"]] for seed in (0, 1)]


def test_figures_are_the_same_bytes_when_drawn_again(uniform, copy_of):
    result = copy_of(uniform)
    first = {path: path.read_bytes() for path in (result.folder / "figures").iterdir()}
    pages.write_result(result, result.folder / "report.html", result.folder / "figures")
    assert {path: path.read_bytes() for path in first} == first


def test_thousands_of_trials_make_a_small_page(uniform, copy_of):
    result, random = copy_of(uniform), np.random.default_rng(0)
    trials = pd.concat([result.table("trials.csv")] * 100)
    trials["score"] += random.normal(0, 200, len(trials))
    trials.to_csv(result.folder / "trials.csv", index=False)
    pages.write_result(result, result.folder / "report.html", result.folder / "figures")
    assert (result.folder / "report.html").stat().st_size < 400_000
