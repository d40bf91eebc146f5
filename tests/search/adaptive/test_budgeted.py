"""The search's logic, on made-up scores: no model is fitted."""

import random
import time
import zlib
from dataclasses import replace

import numpy as np
import pytest
import tables
from in_process import plan

from foldwise.errors import RunError
from foldwise.search.adaptive import budgeted
from foldwise.search.adaptive.budgeted import BudgetedSearch
from foldwise.search.adaptive.finishing import Finishing
from foldwise.search.adaptive.journal import Journal
from foldwise.search.adaptive.records import Score


def made_up(task):
    """The loss is lowest near num_leaves=20 and C=1, with noise that depends on the candidate and fold."""
    scores = []
    for candidate in task.candidates[2:6] if task.least_gain else task.candidates:
        generator = np.random.default_rng([zlib.crc32(candidate.id.encode()), task.fold])
        params = candidate.params
        miss = abs(np.log(params.get("num_leaves", 20) / 20)) + abs(np.log(params.get("C", 1)))
        values = np.clip(0.8 - 0.05 * miss + generator.normal(0, 0.03, 50), 0.01, 1)
        scores.append(Score(candidate, None, values.mean(), -np.log(values).mean(), values, 0.01, True))
    return scores


def drive(made, folder, cores=1, seed=0, tasks=None, tick=lambda: None):
    """Finishes running tasks in a random order. Stops, as a kill would, after `tasks` of them."""
    search = BudgetedSearch(made, Journal(folder), cores, time.time())
    running, order, done = [], random.Random(seed), 0
    while not search.is_over():
        while len(running) < cores and (task := search.scheduler.next_task()):
            running.append(task)
        if (done := done + 1) == tasks:
            return None
        task = running.pop(order.randrange(len(running)))
        tick()
        search.scheduler.report(task, made_up(task))
    return search.conclude()


def story(outcome):
    return [(one.step, one.candidate.id, len(one.scores), one.fate) for one in outcome.tried]


@pytest.fixture(scope="module", params=["ensemble=true", "ensemble=false"])
def auto(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("auto")
    made = plan(folder, "search.steps=45", request.param)
    return made, story(drive(made, folder / "journal"))


@pytest.fixture
def tick(monkeypatch):
    """A clock on which each task takes a second."""
    now = [0.0]
    monkeypatch.setattr(time, "time", lambda: now[0])
    monkeypatch.setattr("foldwise.search.adaptive.finishing._pace", lambda: 1.0)
    return lambda: now.__setitem__(0, now[0] + 1)


def budget(made, **search):
    settings = made.settings.model_copy(update={"search": type(made.settings.search)(**search)})
    return made.model_copy(update={"request": made.request.model_copy(update={"settings": settings})})


@pytest.mark.parametrize(("cores", "seed"), [(2, 0), (5, 1), (64, 2)])
def test_the_steps_do_not_depend_on_cores_or_on_which_task_ends_first(auto, tmp_path, cores, seed):
    made, expected = auto
    assert {fate for *_, fate in expected} == {"finalist", "dropped"}
    assert story(drive(made, tmp_path, cores, seed)) == expected


def test_the_check_above_fails_if_a_proposal_may_know_of_every_finished_step(auto, tmp_path, monkeypatch):
    made, expected = auto
    monkeypatch.setattr(budgeted, "visible", lambda earlier, width: earlier)
    assert story(drive(made, tmp_path)) != expected


def test_a_search_that_is_killed_again_and_again_takes_the_same_steps(auto, tmp_path):
    made, expected = auto
    kills = 0
    while (outcome := drive(made, tmp_path, cores=3, seed=kills, tasks=37)) is None:
        kills += 1
    assert kills >= 2
    assert story(outcome) == expected


def test_a_damaged_journal_is_continued_from_before_the_damage(auto, tmp_path):
    made, expected = auto
    drive(budget(made, steps=20), tmp_path)
    (tmp_path / "9.step").write_bytes((tmp_path / "9.step").read_bytes()[:50])
    assert story(drive(made, tmp_path)) == expected


def test_the_clock_chooses_only_the_last_step_and_a_larger_budget_continues(auto, tmp_path, tick):
    made, expected = auto
    short = drive(budget(made, time=40), tmp_path, cores=2, tick=tick)
    assert 33 <= time.time() <= 38, "it leaves time for the refit and the report"
    longer = drive(budget(made, time=80), tmp_path, cores=2, tick=tick)
    assert time.time() <= 78, "the first 40 seconds count"
    assert (short.stopped_by, longer.stopped_by) == ("time", "time")
    assert 3 < short.steps < longer.steps
    assert story(longer) == expected[: longer.steps]
    assert story(short) == expected[: short.steps]
    before = time.time()
    assert drive(budget(made, time=40), tmp_path, tick=tick).steps == short.steps
    assert drive(budget(made, time=25), tmp_path, tick=tick).steps < short.steps
    assert time.time() == before, "budgets that have been passed need no more work"


def test_a_busy_moment_at_the_start_costs_no_steps(auto, tmp_path, tick, monkeypatch):
    made = budget(auto[0], time=40)
    calm = drive(made, tmp_path / "calm", cores=2, tick=tick)
    paces = iter([4.0])
    monkeypatch.setattr("foldwise.search.adaptive.finishing._pace", lambda: next(paces, 1.0))
    assert drive(made, tmp_path / "busy", cores=2, tick=tick).steps == calm.steps


def test_a_cautious_estimate_takes_no_time_from_the_next_budget(auto, tmp_path, tick, monkeypatch):
    monkeypatch.setattr("foldwise.search.adaptive.finishing._pace", lambda: 4.0)
    drive(budget(auto[0], time=10), tmp_path, tick=tick)
    assert Journal(tmp_path).spent == 10


def test_a_budget_too_small_for_one_model_is_an_error(auto, tmp_path, tick):
    with pytest.raises(RunError, match=r"search\.time=3 is too short.*larger search\.time"):
        drive(budget(auto[0], time=3), tmp_path, tick=tick)


def test_the_sampler_closes_in_on_good_values(tmp_path):
    words, misses = ("model=logistic", "model.C=tag(log,interval(1e-8,1e4))", "search.steps=50"), []
    for seed in range(5):
        tried = drive(plan(tmp_path, *words, f"seed={seed}"), tmp_path / f"journal{seed}").tried
        misses += [abs(np.log10(one.candidate.params["C"])) for one in tried[10:]]
    assert np.mean(np.less(misses, 0.5)) > 0.17, "of random draws, 0.08 would be this close"


@pytest.mark.parametrize(
    ("more", "kept"), [([], 20), (["refit.include_holdout=true"], 40), (["data.text=[]"], 0)]
)
def test_time_is_kept_for_counting_the_words_of_text_again(tmp_path, monkeypatch, more, kept):
    monkeypatch.setattr("foldwise.search.adaptive.finishing._pace", lambda: 1.0)
    made = plan(tmp_path, *tables.words(tables.reviews(), tmp_path), "search.steps=6", *more)
    first, *later = drive(made, tmp_path / "journal").tried

    def estimate(seconds):
        slow = replace(first, scores=(replace(first.scores[0], seconds=seconds),), fate="dropped")
        return Finishing(made, 2).seconds([slow, *later], 0)

    assert estimate(20) - estimate(0) == pytest.approx(kept)
