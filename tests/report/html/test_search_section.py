import pytest
from browser import CUT_TABLES
from commands import run, table

from foldwise.search.adaptive.sampler import importances


@pytest.mark.slow
def test_the_page_shows_the_steps_the_race_the_settings_and_the_blend(tmp_path, visit, cells):
    (summary,) = run(
        tmp_path / "out", "data=diabetes", "model=lightgbm,ridge", "search.steps=26", "ensemble=true"
    )
    page, tried = visit(summary["path"]), table(summary, "search.csv")
    titles = page.locator("#search figure h3").all_inner_texts()
    assert titles[:2] == ["Best score by step", "The race"]
    assert {row[0]: int(row[1]) for row in cells("#families")} == tried["family"].value_counts().to_dict()
    assert {"num_leaves", "alpha"} & {row[0] for row in cells(".importances")}
    weights = [f"{100 * member['weight']:.0f}%" for member in summary["ensemble"]["members"]]
    assert [row[2] for row in cells("#members-of-ensemble")] == weights


@pytest.mark.slow
def test_a_short_search_plots_its_settings_and_folds_their_values_away(tmp_path, visit):
    (summary,) = run(tmp_path / "out", "data=diabetes", "model=lightgbm", "search.steps=6")
    page = visit(summary["path"], 390)
    assert sum(title.startswith("lightgbm: ") for title in page.locator("#search h3").all_inner_texts()) == 3
    name = page.locator("#leaderboard details").first
    assert "num_leaves" not in name.inner_text()
    name.locator("summary").click()
    assert "num_leaves=" in name.inner_text()
    assert page.evaluate(CUT_TABLES) == []


def test_the_setting_that_decides_the_score_ranks_first():
    tried = {"idle": [n * 7 % 40 for n in range(40)], "kind": ["a", "b"] * 20, "depth": list(range(40))}
    shares = importances(tried, [-abs(depth - 30) for depth in tried["depth"]])
    assert next(iter(shares)) == "depth"
    assert shares["depth"] > 0.7
