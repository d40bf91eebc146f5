"""What a result's decision and its importances mean, in sentences."""

from foldwise.errors import quoted
from foldwise.evaluation.wording import number, percent, with_interval
from foldwise.store.summary import DecisionSummary, ExperimentSummary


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
    return f"The winner relies most on '{first}'{f', then on {quoted(others)}' if others else ''}."
