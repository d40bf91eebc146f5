from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest
from commands import run

from foldwise.config.plan import describe

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    """Its folder and finished members. The smaller sample has too few rows for any candidate."""
    out = tmp_path_factory.mktemp("campaign") / "out"
    summaries = run(
        out,
        *("name=a #1 50%", "data=iris", "model=knn", "model.n_neighbors=12,13,14", "holdout=none", "cv=loo"),
        *("selection=smoothed", "sample.size=12,24", "metric=accuracy,f1_macro", "seed=0,1"),
        status=1,
    )
    (folder,) = (out / "campaigns").iterdir()
    return folder, [summary for summary in summaries if summary.get("winner")]


def test_finished_members_are_linked_and_failed_ones_say_why(campaign, visit, cells):
    folder, finished = campaign
    page = visit(folder)
    links = page.eval_on_selector_all("#members a:not(.flag)", "links => links.map(link => link.href)")
    assert [Path(url2pathname(urlparse(link).path)) for link in links] == [
        Path(summary["path"]).resolve() / "report.html" for summary in finished
    ]
    assert page.locator("#members a").first.get_attribute("href").startswith("../")
    failed, ended = cells("#members")[:4], cells("#members")[4:]
    assert all("Every candidate failed" in row[1] for row in failed)
    assert [row[1] for row in ended] == [
        describe(summary["winner"]["family"], summary["winner"]["params"]) for summary in finished
    ]


def test_each_metric_has_its_own_plot_and_seeds_are_grouped(campaign, visit, cells):
    page = visit(campaign[0])
    assert page.locator("figure:has(svg) h3").all_inner_texts() == [
        "The winner's accuracy by seed",
        "The winner's f1_macro by seed",
    ]
    assert [(row[1], row[3]) for row in cells("#stability")] == [("2", "accuracy"), ("2", "f1_macro")]
    assert sum(int(row[1]) for row in cells("#wins")) == 4


def test_a_member_gives_its_rule_and_leaves_out_what_it_lacks(campaign, visit):
    pooled = next(summary for summary in campaign[1] if summary["pooled"])
    page = visit(pooled["path"])
    assert pooled["selection"]["reason"] in page.inner_text("#selection")
    assert "No fold has a score of its own" in page.inner_text("#folds")
    assert page.locator("#holdout").count() == 0
