import html
import json
import re
import warnings
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from browser import CUT_TABLES
from commands import run, table

from foldwise.config.plan import describe
from foldwise.report.html import pages
from foldwise.store import files

LABELS = ["_first", "$\\frac{a$ 日本語", "<img src=x onerror=f()>"]
COLUMNS = ["<script>f()</script>", "données {{ 7 * 7 }}", "w" * 300]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Five folds and a single split: a grid of three settings, random draws, and a candidate that fails."""
    folder, random = tmp_path_factory.mktemp("awkward"), np.random.default_rng(0)
    codes = np.arange(150) % 3
    rows = pd.DataFrame(random.normal(codes[:, None], 1, (150, 3)), columns=COLUMNS)
    rows.iloc[:2, 0] = np.nan
    rows.assign(kind=np.array(LABELS)[codes]).to_csv(folder / "rows.csv", index=False, na_rep="NA")
    return run(
        folder / "out",
        *("data.path=rows.csv", "data.target=kind", "cv=kfold,single", "model=tree,logistic,knn"),
        *("model.max_depth=1,3,null", "model.criterion=gini,entropy", "model.min_samples_leaf=1,9"),
        *("model.C=tag(log,interval(0.001,100))", "search.samples=6", "model.n_neighbors=3,9,500"),
    )


def edit(path, change):
    files.write_json(path, files.read_json(path) | change)


def test_it_opens_with_the_verdict_and_ranks_every_candidate(awkward, visit, cells):
    summary = awkward[0]
    page = visit(summary["path"])
    assert page.locator("p").first.text_content() == summary["verdict"]
    board = table(summary, "leaderboard.csv").query("status == 'ok'")
    # A long name has its id before its settings.
    assert [[row[0], re.sub(r" c[0-9a-f]{9}", "", row[1]), row[2]] for row in cells("#leaderboard")] == [
        [f"{line.rank:.0f}", describe(line.family, json.loads(line.params)), f"{line.cv_mean:.4f}"]
        for line in board.itertuples()
    ]
    readings = dict(zip(board["candidate"], (row[-1] for row in cells("#leaderboard")), strict=True))
    level = [name for name, reading in readings.items() if reading == "not shown to differ"]
    assert level == summary["not_shown_to_differ"]
    assert readings[summary["winner"]["candidate"]] == "★ winner"


def test_failures_and_warnings_come_with_reasons_and_remedies(awkward, visit, cells):
    page = visit(awkward[0]["path"])
    ((candidate, reason),) = cells("#failures")
    assert candidate == "knn n_neighbors=500"
    assert "96 training rows" in reason
    assert awkward[0]["warnings"][0]["remedy"] in page.inner_text("#warnings")


def test_every_swept_setting_has_a_plot_and_a_grid_has_a_heat_map(awkward, visit):
    page = visit(awkward[0]["path"])
    plots = page.locator("#validation figure:has(svg)")
    captions = dict(
        zip(plots.locator("h3").all_inner_texts(), plots.locator("figcaption").all_inner_texts(), strict=True)
    )
    assert set(captions) == {
        "tree: criterion",
        "tree: max_depth",
        "tree: min_samples_leaf",
        "logistic: C",
        "knn: n_neighbors",
    }
    assert captions["logistic: C"] == "A point for each draw."
    assert "None" in plots.filter(has_text="tree: max_depth").locator("text").all_text_contents()
    trees = table(awkward[0], "leaderboard.csv").query("family == 'tree'")["cv_mean"]
    shaded = {text.removeprefix("★ ") for text in page.locator(".heat-map td[style]").all_inner_texts()}
    assert f"{trees.max():.4f}" in shaded
    assert shaded <= {f"{mean:.4f}" for mean in trees}


def test_fold_scores_and_the_confusion_matrix_are_those_of_the_files(awkward, visit, cells):
    summary = awkward[0]
    visit(summary["path"])
    folds = table(summary, "folds.csv")
    scores = folds.loc[folds["candidate"] == summary["winner"]["candidate"], "score"]
    assert cells("#folds")[0][1:-1] == [f"{score:.4f}" for score in scores]
    held = table(summary, "holdout.csv")
    counts = pd.crosstab(held["truth"], held["prediction"])
    assert [row[1:-1] for row in cells("#confusion")] == counts.astype(str).to_numpy().tolist()


def test_a_single_split_has_a_test_on_its_rows_but_no_spread_over_folds(awkward, visit):
    page = visit(awkward[1]["path"])
    assert "SD" not in page.inner_text("#leaderboard") and "adjusted" in page.inner_text("#leaderboard")
    assert "single split" in page.inner_text("#folds")


def test_names_and_labels_stay_text(awkward, visit, cells):
    page = visit(awkward[0]["path"])
    assert page.locator("script, img").count() == 0
    assert set(page.locator("#data .chip").all_text_contents()) == {*COLUMNS, "kind"}
    assert cells("#missing") == [[COLUMNS[0], "NA in 2 cells"]]
    legend = page.locator("#holdout svg text").all_text_contents()
    for label in LABELS:
        assert label in page.text_content("#confusion")
        assert any(text.startswith(label[:14]) for text in legend)


def test_a_narrow_window_does_not_scroll_sideways(awkward, visit):
    assert visit(awkward[0]["path"], width=360).evaluate("document.documentElement.scrollWidth") == 360


def test_it_reads_in_a_frame_that_allows_no_script(awkward, tab):
    report = (Path(awkward[0]["path"]) / "report.html").read_text(encoding="utf-8")
    tab.set_content(f'<iframe sandbox="" width="900" height="600" srcdoc="{html.escape(report)}"></iframe>')
    assert tab.frame_locator("iframe").locator("#leaderboard .winner").is_visible()


def test_drawing_again_gives_the_same_bytes_whatever_the_users_style(awkward, copy_of):
    result = copy_of(awkward[0])
    pages.write_result(result, result.folder / "report.html", result.folder / "figures")
    first = (result.folder / "report.html").read_bytes()
    with warnings.catch_warnings(), matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "red"}):
        warnings.simplefilter("error", UserWarning)
        pages.write_result(result, result.folder / "report.html", result.folder / "figures")
    assert (result.folder / "report.html").read_bytes() == first


def test_the_worked_example_has_its_exhibit_and_both_curves(worked_example, visit, cells):
    page = visit(worked_example["path"])
    linear = {row[0]: list(map(float, row[1:])) for row in cells("#equations .stack figure:first-child")}
    assert list(linear) == ["intercept", "x", "training R²", "validation RSS", "validation MSE"]
    assert (linear["intercept"][1], linear["x"][1]) == pytest.approx((0.430, 1.088), abs=5e-4)
    assert linear["validation MSE"] == pytest.approx([1.98, 0.94, 2.02], abs=5e-3)
    assert {"linear (winner)", "polynomial degree=2"} <= set(page.locator("svg text").all_text_contents())
    assert "constructed" in page.inner_text("#equations")
    uses = page.eval_on_selector_all(
        ".split:nth-child(2) i", "runs => runs.map(r => [r.className, r.style.flexGrow])"
    )
    assert uses == [["training", "4"], ["validation", "4"], ["training", "4"], ["holdout", "4"]]


def test_nested_folds_give_their_choice_and_score(worked_example, visit, cells):
    visit(worked_example["path"])
    folds = worked_example["nested"]["folds"]
    assert [row[1] for row in cells("#nested")] == [describe(one["family"], one["params"]) for one in folds]
    assert [float(row[2]) for row in cells("#nested")] == pytest.approx(
        [one["score"] for one in folds], rel=1e-3
    )


def test_axis_names_stay_text(worked_example, copy_of, visit):
    result, names = copy_of(worked_example), {"feature": "$x_1$ </text><b>", "target": "価格 $ or $"}
    exhibits = result.folder / "exhibits.json"
    edit(exhibits, {"fitted": files.read_json(exhibits)["fitted"] | names})
    pages.write_result(result, result.folder / "report.html", result.folder / "figures")
    assert set(names.values()) <= set(visit(result.folder).locator("#equations text").all_text_contents())


def test_twenty_thousand_candidates_make_a_small_page(worked_example, copy_of, visit, cells):
    result, count = copy_of(worked_example), 20_000
    board = result.table("leaderboard.csv")
    means = np.linspace(4, 9, count)
    more = board.iloc[[1] * count].assign(
        candidate=[f"c{at}" for at in range(count)],
        family="ridge",
        params=[json.dumps({"alpha": at % 2_000, "tol": at // 2_000}) for at in range(count)],
        cv_mean=means,
        cv_low=means - 1,
        cv_high=means + 1,
    )
    board = pd.concat([board[:2], more, board[2:]]).assign(rank=range(1, count + 4))
    board.to_csv(result.folder / "leaderboard.csv", index=False)
    folds = result.table("folds.csv")
    extra = [folds[:3].assign(candidate=name) for name in more["candidate"][:10]]
    pd.concat([folds, *extra]).to_csv(result.folder / "folds.csv", index=False)
    pages.write_result(result, result.folder / "report.html", result.folder / "figures")
    page = visit(result.folder)
    assert (result.folder / "report.html").stat().st_size < 250_000
    assert [row[1] for row in cells("#leaderboard")[::15]] == ["linear", "baseline"]
    assert "leaderboard.csv has the other 19,887" in page.text_content("details")
    assert "of the 2,000 values of alpha" in page.inner_text(".heat-map")


def test_many_folds_are_given_as_percentiles(worked_example, copy_of, visit, cells):
    result = copy_of(worked_example)
    folds = result.table("folds.csv").query("fold == 0")
    many = folds.loc[folds.index.repeat(2_001)].assign(fold=[*range(2_001)] * 3, score=[*range(2_001)] * 3)
    many.to_csv(result.folder / "folds.csv", index=False)
    pages.write_result(result, result.folder / "report.html", result.folder / "figures")
    assert "The winner on 2,001 folds" in visit(result.folder).inner_text("#folds")
    assert cells("#folds")[0][2:5] == ["100.0", "1000", "1900"]


def test_a_hundred_classes_give_their_commonest_mistakes(awkward, copy_of, visit, cells):
    result = copy_of(awkward[0])
    counts = [[code, code, 5] for code in range(100)] + [[7, 8, 15], [9, 7, 1]]
    confusion = {"labels": [f"class {code}" for code in range(100)], "cells": counts}
    edit(result.folder / "exhibits.json", {"confusion": confusion})
    pages.write_result(result, result.folder / "report.html", result.folder / "figures")
    visit(result.folder)
    assert cells("#mistakes") == [["class 7", "class 8", "15"], ["class 9", "class 7", "1"]]
    assert cells("#labels")[0][:6] == ["class 7", "20", "6", "5", "0.83", "0.25"]


def test_a_row_with_r_labels_is_judged_on_its_top_r(worked_example, copy_of, visit, cells):
    result = copy_of(worked_example)
    edit(result.folder / "summary.json", {"task": "multilabel"})
    (result.folder / "holdout.csv").write_text(
        "row,truth,prediction\n0,'=a;NA,'=a;07;NA\n1,NA,NA;07\n2,07,\n"
    )
    pages.write_result(result, result.folder / "report.html", result.folder / "figures")
    visit(result.folder)
    assert [row[:4] for row in cells("#labels")] == [
        ["NA", "2", "1", "1"],
        ["=a", "1", "1", "1"],
        ["07", "1", "1", "0"],
    ]


@pytest.mark.parametrize(("width", "media"), [(390, "screen"), (700, "screen"), (718, "print")])
def test_scores_and_readings_stay_in_view_on_a_phone_in_mlflow_and_on_a4(awkward, visit, width, media):
    page = visit(awkward[0]["path"])
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(media=media)
    try:
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("#leaderboard").bounding_box()["width"] <= width - 28 * (media == "screen")
        assert page.locator("#leaderboard .reading").first.is_visible()
    finally:
        page.set_viewport_size({"width": 1280, "height": 900})
        page.emulate_media(media="screen")


def test_the_drivers_are_those_of_the_tables(awkward, visit, cells):
    page, effects = visit(awkward[0]["path"]), table(awkward[0], "effects.csv")
    importances = table(awkward[0], "importances.csv")
    assert [row[0] for row in cells("#importances")] == list(importances["column"])
    assert [float(row[1]) for row in cells("#importances")] == pytest.approx(
        importances["importance"], abs=1e-3
    )
    assert sorted(page.locator("#drivers .key bdi").all_text_contents()) == sorted(LABELS)
    lines = page.eval_on_selector_all("#drivers polyline", "all => all.map(l => [...l.points].map(p => p.y))")
    effects = pd.concat(rows for _, rows in effects.groupby(["column", "label"], sort=False))
    heights = (effects["mean"].max() - effects["mean"]) / np.ptp(effects["mean"])
    assert np.concatenate(lines) == pytest.approx(100 * heights, abs=0.06)


def test_slices_and_worst_rows_are_those_of_the_tables(awkward, visit, cells):
    page, found = visit(awkward[0]["path"]), table(awkward[0], "slices.csv").query("rows >= 20")
    assert {(row[0].removesuffix(" ▼\xa0worse"), row[1], row[2]) for row in cells("#slices")} == {
        (line.value, str(line.rows), f"{line.score:.4f}") for line in found.itertuples()
    }
    worst = table(awkward[0], "worst_rows.csv").drop_duplicates("row")
    assert [row[:2] for row in cells("#worst-rows")] == [
        [str(one.row + 1), one.truth] for one in worst.itertuples()
    ]
    assert "the likeliest class" in page.inner_text("#holdout")


@pytest.mark.parametrize("width", [390, 1280])
def test_no_table_is_cut(worked_example, visit, width):
    assert visit(worked_example["path"], width).evaluate(CUT_TABLES) == []


def test_a_dark_theme_reaches_the_plots_but_not_the_paper(worked_example, visit):
    page = visit(worked_example["path"])
    script = """() => [getComputedStyle(document.body).backgroundColor,
        getComputedStyle(document.querySelector('figure > svg text')).fill].map(one => +one.match(/\\d+/))"""
    try:
        page.emulate_media(color_scheme="dark")
        background, text = page.evaluate(script)
        assert background < 40 and text > 150
        page.emulate_media(media="print")
        background, text = page.evaluate(script)
        assert background == 255 and text < 100
    finally:
        page.emulate_media(media="screen", color_scheme="light")
