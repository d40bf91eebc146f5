"""A result for someone who will act on it: how good it is, what to do, and what drives it."""

from foldwise.errors import counted, quoted
from foldwise.evaluation.wording import number, percent, with_interval
from foldwise.store.summary import DecisionSummary, Estimate, ExperimentSummary

# What a score means, by metric: how to write it, and a sentence to put it in.
_MEANINGS = {
    "accuracy": (percent, "it is right {} of the time"),
    "balanced_accuracy": (percent, "it finds {} of each class, on average"),
    "precision": (percent, "{} of the rows that it flags are '{positive}'"),
    "recall": (percent, "it finds {} of the '{positive}' rows"),
    "roc_auc": (percent, "it ranks a row of a class above a row outside it {} of the time"),
    "mae": (number, "it is off by {} on average"),
    "mape": (percent, "it is off by {} on average"),
    "rmse": (number, "its root mean squared error is {}"),
    "r2": (percent, "it explains {} of the variance"),
}
_BLOCKING = {
    "target_leak": "a column may give the answer away",
    "no_better_than_baseline": "it is not shown to beat a constant guess",
}


def how_good(summary: ExperimentSummary) -> str:
    validation = Estimate(score=summary.winner.cv_mean, low=None, high=None)
    found = summary.holdout or summary.nested or summary.corrected or validation
    where = (
        "In cross-validation, which flatters the winner"
        if found is validation and summary.had_a_choice
        else "By cross-validation"
    )
    if summary.holdout:
        copied = any(warning.code == "duplicate_rows" for warning in summary.warnings)
        unseen = (
            "that were held out, copies of training rows included" if copied else "that it had never seen"
        )
        where = f"On {counted(summary.rows['holdout'], 'row')} {unseen}"
    write, meaning = _MEANINGS.get(summary.metric, (number, "its {metric} is {}"))
    meaning = meaning.format(with_interval(found, write), positive=summary.positive, metric=summary.metric)
    baseline = summary.holdout.baseline if summary.holdout else summary.baseline
    constant = "" if baseline is None else f" For a constant guess, that figure is {write(baseline)}."
    return f"{where}, {meaning}.{constant}"


def what_to_do(summary: ExperimentSummary) -> str:
    doubts = dict.fromkeys(_BLOCKING[one.code] for one in summary.warnings if one.code in _BLOCKING)
    caution = f"Read the warnings before you rely on it: {', and '.join(doubts)}. " if doubts else ""
    if summary.decision:
        return caution + of_decision(summary.decision, summary.positive)
    if caution:
        return caution.strip()
    if summary.positive is not None:
        return (
            "It predicts the likelier class. If one kind of mistake costs more than the other, set "
            "decision.gains, and it will choose the threshold that earns the most."
        )
    if summary.task == "regression":
        return "It predicts one number a row. To plan on a range instead, set decision.coverage=0.9."
    return "Apply it to new rows with `foldwise predict`."


def of_decision(decision: DecisionSummary, positive: str | None) -> str:
    where = "On the holdout" if decision.measured_on == "holdout" else "On the validation rows that set it"
    sentences = []
    if decision.threshold is not None:
        sentences += [
            f"Act on a row when its probability of '{positive}' is {decision.threshold:.3g} or more.",
            f"{where} that is {percent(decision.acted_on)} of the rows: {percent(decision.precision)} of "
            f"them are '{positive}', and they hold {percent(decision.recall)} of all that are.",
        ]
    if decision.gain:
        sentences.append(
            f"It gains {with_interval(decision.gain)} a row, against {number(decision.gain_at_half)} at a "
            f"threshold of 0.5, {number(decision.gain_on_everyone)} for acting on everyone and "
            f"{number(decision.gain_on_no_one)} for acting on no one."
        )
    if decision.calibration:
        before = "" if decision.log_loss_before is None else f", from {number(decision.log_loss_before)}"
        sentences.append(
            f"Its probabilities are calibrated ({decision.calibration}). "
            f"{where} their log loss is {number(decision.log_loss_after)}{before}."
        )
    if decision.covered:
        sentences.append(
            f"Plan on each prediction's range from low to high, built to hold the truth "
            f"{percent(decision.coverage)} of the time. {where} the ranges held "
            f"{with_interval(decision.covered, percent)}, and were "
            f"{number(decision.mean_width)} wide on average."
        )
    return " ".join(sentences)


def what_drives_it(summary: ExperimentSummary) -> str | None:
    if not (found := summary.explanation):
        return None
    if not found.drivers:
        return (
            "No single column is shown to matter: the rows are too few, or columns stand in for each other."
        )
    first, *others = found.drivers
    return f"It relies most on '{first}'{f', then on {quoted(others)}' if others else ''}."


def lines(summary: ExperimentSummary) -> dict[str, str]:
    found = {
        "How good": how_good(summary),
        "What to do": what_to_do(summary),
        "What drives it": what_drives_it(summary),
    }
    return {title: text for title, text in found.items() if text}
