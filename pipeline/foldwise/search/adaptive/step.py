"""One step of a budgeted search: a trial goes from fold to fold until it is dropped or has seen them all."""

from foldwise.config.plan import Candidate, SearchPlan
from foldwise.search.adaptive.race import Race
from foldwise.search.adaptive.records import Fate, Score, Step, Task, Trial, Tried, mean_loss
from foldwise.search.adaptive.scheduler import Routine, Turn

# If the longest length beat the one before by this share, the first fold stopped too soon: try a few more.
_GAIN_TO_EXTEND, _EXTRA_LENGTHS = 0.01, 3


def run(number: int, trial: Trial, search: SearchPlan, race: Race) -> Routine[Step]:
    ladder, folds = _candidates(trial, search), search.folds
    judged: list[tuple[Score, ...]] = []

    def ended(scores: tuple[Score, ...], fate: Fate) -> Step:
        return Step(trial, Tried(number, scores, fate), tuple(judged))

    by_fold: list[list[Score]] = (yield [Task(folds[0], ladder, trial.least_gain)]) if len(ladder) > 1 else []
    kept = tuple(score.candidate for score in by_fold[0]) if by_fold else ladder
    for rung in race.rungs:
        if len(by_fold) < rung and not any(scores[0].error for scores in by_fold):
            by_fold += yield [Task(fold, kept) for fold in folds[len(by_fold) : rung]]
        by_length = list(zip(*by_fold, strict=True))
        if not (sound := _without_errors(by_length)):
            return ended(by_length[0], "failed")
        if rung < len(folds):
            yield Turn(rung)
            judged.append(max(sound, key=race.merit))
            if not race.judge(judged[-1]) and not trial.carried:
                return ended(judged[-1], "dropped")
    further = ladder[[c.id for c in ladder].index(kept[-1].id) + 1 :]
    while further and len(folds) > 1 and _still_improving(sound):
        more = yield [Task(fold, further[:_EXTRA_LENGTHS]) for fold in folds]
        sound += _without_errors(list(zip(*more, strict=True)))
        further = further[_EXTRA_LENGTHS:]
    return ended(max(sound, key=race.merit), "finalist")


def _candidates(trial: Trial, search: SearchPlan) -> tuple[Candidate, ...]:
    space = next(space for space in search.spaces if space.template.family == trial.family)
    plain = space.template.with_params(trial.params)
    if not space.grow or not trial.lengths:
        return (plain,)
    return tuple(plain.with_params({space.grow.setting: length}) for length in trial.lengths)


def _without_errors(by_length: list[tuple[Score, ...]]) -> list[tuple[Score, ...]]:
    return [scores for scores in by_length if not any(score.error for score in scores)]


def _still_improving(by_length: list[tuple[Score, ...]]) -> bool:
    *shorter, longest = (mean_loss(scores) or 0.0 for scores in by_length)
    return bool(shorter) and longest < min(shorter) * (1 - _GAIN_TO_EXTEND)
