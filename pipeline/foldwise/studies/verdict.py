"""A study's finding in two or three sentences."""

from typing import Any

from foldwise.errors import counted
from foldwise.evaluation.wording import number
from foldwise.store.summary import StudySummary


def of_study(summary: StudySummary) -> str:
    first, last, setting = summary.sizes[0], summary.sizes[-1], summary.setting

    def at(size: dict[str, Any], field: str) -> str:
        value = f"{size[field]:.3g}" if field == "best_mean" else number(size[field])
        return f"{value} at {'about ' if summary.uniform else ''}{size['size']:,} rows"

    ends = [first] if first is last else [first, last]
    sentences = [
        f"Over {counted(summary.trials, 'trial')}, the best {setting} of {summary.family} averages "
        f"{' and '.join(at(size, 'best_mean') for size in ends)}, "
        f"with {summary.metric} {' and '.join(number(size['score_mean']) for size in ends)}."
    ]
    if drift := _drift(summary.sizes):
        sentences.append(drift)
    if regrets := summary.regret:
        least, most = min(regrets, key=regrets.__getitem__), max(regrets, key=regrets.__getitem__)
        contrast = f", and {most} the most ({regrets[most]:.3g})" if most != least else ""
        sentences.append(
            f"Summed over sizes, tuning by {least} loses the least ({regrets[least]:.3g}){contrast}."
        )
    return " ".join(sentences)


def _drift(sizes: list[dict[str, Any]]) -> str | None:
    first, last = sizes[0], sizes[-1]
    if first is last or any(size["best_low"] is None for size in sizes):
        return None

    def above(one: dict[str, Any], other: dict[str, Any]) -> bool:
        return bool(one["best_low"] > other["best_high"])

    lowest, *_, highest = sorted(sizes, key=lambda size: size["best_mean"])
    if above(highest, first) and above(highest, last):
        return (
            "It rises and then falls, "
            f"with a peak of {highest['best_mean']:.3g} near {highest['size']:,} rows."
        )
    if above(first, lowest) and above(last, lowest):
        return (
            f"It falls and then rises, with a low of {lowest['best_mean']:.3g} near {lowest['size']:,} rows."
        )
    if above(last, first) or above(first, last):
        way = "small" if above(last, first) else "large"
        return f"So a value tuned on the smallest size tends to be too {way} for the largest."
    return "The two intervals overlap, so no drift with size is shown."
