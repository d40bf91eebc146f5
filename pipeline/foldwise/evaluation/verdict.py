"""A summary in two or three sentences: who won, whether clearly, and what to expect."""

from foldwise.config.plan import describe
from foldwise.errors import counted
from foldwise.evaluation.wording import number, with_interval
from foldwise.store.summary import ExperimentSummary


def of_experiment(summary: ExperimentSummary) -> str:
    return " ".join(
        filter(
            None, (_who_won(summary), _on_ensemble(summary), _how_clearly(summary), _what_to_expect(summary))
        )
    )


def _who_won(summary: ExperimentSummary) -> str:
    winner, selection, splits = summary.winner, summary.selection, summary.splits
    how = "on the pooled predictions of" if summary.pooled else "over"
    wins = f"wins among {counted(summary.candidates, 'candidate')}"
    if (search := summary.search) and search.dropped + search.failed:
        finalists = counted(summary.candidates, "finalist")
        wins = f"wins among the {finalists} of a search that tried {search.tried:,}"
    elif summary.candidates == 1:
        wins = "is the only candidate"
    sentence = (
        f"{'An ' if summary.ensemble_won else ''}{describe(winner.family, winner.params)} {wins}, "
        f"with {summary.metric} {number(winner.cv_mean)} {how} "
        f"{counted(splits, 'split' if splits == 1 else 'fold')}"
    )
    plain = selection.plain_winner
    if plain.candidate != winner.candidate and not summary.ensemble_won:
        best = describe(plain.family, plain.params)
        sentence += f"; selection={selection.rule} preferred it to {best} ({number(plain.cv_mean)})"
    return f"{sentence}."


def _on_ensemble(summary: ExperimentSummary) -> str | None:
    if not summary.ensemble or not (single := summary.best_single):
        return None
    if not summary.ensemble_won:
        return f"The ensemble scored {number(summary.ensemble.cv_mean)}."
    leads = summary.selection.plain_winner.candidate == single.candidate
    return (
        f"The best single model is {describe(single.family, single.params)} ({number(single.cv_mean)})"
        f"{', but its lead is selection bias: chosen on other folds, it falls behind' if leads else ''}."
    )


def _how_clearly(summary: ExperimentSummary) -> str | None:
    rivals, level = summary.candidates - summary.failed - 1, summary.not_shown_to_differ
    if not rivals:
        return None
    if level is None:
        return "There are too few validation rows or groups to test whether its lead is real."
    if not level:
        return f"It is shown to beat {'its rival' if rivals == 1 else f'all {rivals:,} rivals'}."
    if len(level) == rivals:
        finding = "Its rival is not shown" if rivals == 1 else f"None of its {rivals:,} rivals is shown"
    else:
        finding = f"{len(level):,} of its {rivals:,} rivals {'is' if len(level) == 1 else 'are'} not shown"
    tested = summary.tested_on
    basis = f" on {tested.count:,} {tested.unit}" if tested else ""
    return f"{finding} to differ from it{basis}."


def _what_to_expect(summary: ExperimentSummary) -> str | None:
    parts = []
    if summary.nested:
        parts.append(f"by nested cross-validation, expect {with_interval(summary.nested)}")
    elif summary.corrected:
        basis = "corrected for selection bias," if summary.had_a_choice else "on new data,"
        parts.append(f"{basis} expect {with_interval(summary.corrected)}")
    if summary.holdout:
        rows = counted(summary.rows["holdout"], "holdout row")
        constant = summary.holdout.baseline
        against = "" if constant is None else f", against {number(constant)} for a constant"
        like = summary.holdout.before_decision
        decided = f", and {number(summary.holdout.score)} with its calibration or threshold" if like else ""
        parts.append(f"on the {rows} it scored {with_interval(like or summary.holdout)}{against}{decided}")
    sentence = "; ".join(parts)
    return f"{sentence[0].upper()}{sentence[1:]}." if parts else None
