"""A result in at most five plain sentences."""

from collections.abc import Callable

from foldwise.config.plan import short_name
from foldwise.errors import counted
from foldwise.evaluation.wording import number, percent
from foldwise.store.summary import Estimate, ExperimentSummary, Scored

# What a score means, by metric: how to write it, and the words to put it in.
_MEANINGS = {
    "accuracy": (percent, "it to be right {} of the time"),
    "balanced_accuracy": (percent, "it to find {} of each class, on average"),
    "precision": (percent, "{} of the rows that it flags to be '{positive}'"),
    "recall": (percent, "it to find {} of the '{positive}' rows"),
    "roc_auc": (number, "a ROC AUC of {}"),
    "log_loss": (number, "a log loss of {}"),
    "mse": (number, "a mean squared error of {}"),
    "rmse": (number, "a root mean squared error of {}"),
    "mae": (number, "it to be off by {} on average"),
    "mape": (percent, "it to be off by {} on average"),
    "r2": (percent, "it to explain {} of the variance"),
}
# The warnings that put the score itself in doubt, the gravest first.
_DOUBTS = {
    "target_leak": "a column may give the answer away",
    "duplicate_rows": "copies of training rows flatter the score",
    "groups_overlap": "the same groups were trained on and scored",
    "shuffled_time": "it was trained on rows later than those that scored it",
    "no_better_than_baseline": "it may have learned nothing",
    "holdout_surprise": "the holdout and the validation rows disagree",
}
_MOST_CODES, _LONGEST_TEXT = 3, 40


def of_experiment(summary: ExperimentSummary) -> str:
    return " ".join(sentences(summary).values())


def sentences(summary: ExperimentSummary) -> dict[str, str]:
    """By the heading that a report gives each."""
    found = {
        "Winner": _what_won(summary),
        "Expect": _what_to_expect(summary),
        "Compared": _against_alternatives(summary),
        "Caution": _worry(summary),
        "To do": f"Next, {_next_step(summary)}",
    }
    return {heading: f"{text}." for heading, text in found.items() if text}


def _name(one: Scored) -> str:
    return short_name(one.family, one.params, one.candidate)


def _writer(summary: ExperimentSummary) -> Callable[[float | None], str]:
    return _MEANINGS.get(summary.metric, (number,))[0]


def _what_won(summary: ExperimentSummary) -> str:
    name = f"An {_name(summary.winner)} models" if summary.ensemble_won else _name(summary.winner)
    count = max(summary.candidates, summary.search.tried if summary.search else 0)
    if count == 1:
        return f"{name} is the only candidate"
    selection, plain = summary.selection, summary.selection.plain_winner
    overruled = plain.candidate != summary.winner.candidate and not summary.ensemble_won
    because = f", since selection={selection.rule} prefers it to {_name(plain)}" if overruled else ""
    return f"{name} wins among {counted(count, 'candidate')}{because}"


def _what_to_expect(summary: ExperimentSummary) -> str:
    found: Estimate | None = summary.holdout or summary.nested or summary.corrected
    if summary.holdout:
        basis = f"as on the {counted(summary.rows['holdout'], 'row')} held out"
    elif summary.nested:
        basis = "going by nested cross-validation"
    elif summary.had_a_choice:
        basis = "allowing for luck in its choice" if found else "or worse, since luck helped to choose it"
    else:
        basis = "going by cross-validation"
    found = found or Estimate(score=summary.winner.cv_mean, low=None, high=None)
    write, meaning = _MEANINGS.get(summary.metric, (number, "{metric} {}"))
    meaning = meaning.format(write(found.score), positive=summary.positive, metric=summary.metric)
    interval = "" if found.low is None else f" (95% interval {write(found.low)} to {write(found.high)})"
    return f"On new rows, expect {meaning}{interval}, {basis}"


def _against_alternatives(summary: ExperimentSummary) -> str | None:
    constant, beats = None, all(warning.code != "no_better_than_baseline" for warning in summary.warnings)
    if summary.baseline is not None:
        held = summary.holdout.baseline if summary.holdout else None
        score = _writer(summary)(summary.baseline if held is None else held)
        constant = f"{'beats' if beats else 'is not shown to beat'} a constant guess ({score})"
        if beats and not _ahead_on_holdout(summary):
            return f"It beats a constant guess in validation, but not on the holdout ({score})"
    if not (other := summary.alternative) or not beats:
        return constant and f"It {constant}"
    lead = (summary.winner.cv_mean - other.cv_mean) * (1 if summary.higher_is_better else -1)
    if summary.not_shown_to_differ is None:
        link, finding = "but", f"has too few rows to be told from {_name(other)}"
    elif other.candidate in summary.not_shown_to_differ:
        link, finding = "but", f"is not clearly better than {_name(other)}"
    else:
        link, finding = ("and", "is clearly better than") if lead > 0 else ("but", "is behind")
        finding += f" {_name(other)}"
    return f"It {constant}, {link} {finding}" if constant else f"It {finding}"


def _ahead_on_holdout(summary: ExperimentSummary) -> bool:
    if not (held := summary.holdout) or held.score is None or held.baseline is None:
        return True
    return held.score > held.baseline if summary.higher_is_better else held.score < held.baseline


def _worry(summary: ExperimentSummary) -> str:
    codes = list(dict.fromkeys(warning.code for warning in summary.warnings))
    worries = [text for code, text in _DOUBTS.items() if code in codes][:2] or list(
        filter(None, [_weak(summary)])
    )
    others = [code for code in codes if _DOUBTS.get(code) not in worries]
    named = ", ".join(others[:_MOST_CODES]) + (" and more" if len(others) > _MOST_CODES else "")
    if worries:
        more = f", and see the {'warning' if len(others) == 1 else 'warnings'} {named}" if others else ""
        return f"Take care: {', and '.join(worries)}{more}"
    sliced = ""
    if summary.slices and summary.slices.tested:
        which = "that could be tested" if summary.slices.untested else "of the rows"
        sliced = f", and no slice {which} is clearly worse"
    if others:
        return f"There {'is one warning' if len(others) == 1 else 'are warnings'} ({named}){sliced}"
    return f"There is no warning{sliced}"


def _weak(summary: ExperimentSummary) -> str | None:
    if not (found := summary.slices) or not found.clearest:
        return None
    weak, write = found.clearest[0], _writer(summary)
    column, value = (
        text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…"
        for text in (weak.column, weak.value)
    )
    scores = "" if weak.score is None else f" ({write(weak.score)} against {write(found.overall)} overall)"
    more = f" and on {counted(found.worse - 1, 'other slice')}" if found.worse > 1 else ""
    return f"it does worse where '{column}' is {value}{scores}{more}"


def _next_step(summary: ExperimentSummary) -> str:
    codes, decision = {warning.code for warning in summary.warnings}, summary.decision
    if codes & _DOUBTS.keys():
        return "follow the advice in the warnings before you rely on it"
    if decision and decision.threshold is not None:
        return (
            f"act on a row when its probability of '{summary.positive}' is {decision.threshold:.3g} or more"
        )
    if decision and decision.covered:
        return "run foldwise predict, and plan on each row's range from low to high"
    if "grid_edge" in codes:
        return "widen the grid as the warning says, or apply it with foldwise predict"
    if summary.positive is not None:
        return "apply it with foldwise predict, or set decision.gains if one kind of mistake costs more"
    if summary.task == "regression":
        return "apply it with foldwise predict, or set decision.coverage=0.9 to get a range for each row"
    return "apply it with foldwise predict"
