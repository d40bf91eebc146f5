"""A summary in two or three sentences: who won, whether clearly, and what to expect."""

from typing import Any

from foldwise.config.plan import describe
from foldwise.errors import counted
from foldwise.evaluation.wording import number, with_interval


def of_experiment(summary: dict[str, Any]) -> str:
    return " ".join(filter(None, (_who_won(summary), _how_clearly(summary), _what_to_expect(summary))))


def _who_won(summary: dict[str, Any]) -> str:
    winner, selection, splits = summary["winner"], summary["selection"], summary["splits"]
    how = "on the pooled predictions of" if summary["pooled"] else "over"
    sentence = (
        f"{describe(winner['family'], winner['params'])} wins among "
        f"{counted(summary['candidates'], 'candidate')}, "
        f"with {summary['metric']} {number(winner['cv_mean'])} {how} "
        f"{counted(splits, 'split' if splits == 1 else 'fold')}"
    )
    plain = selection["plain_winner"]
    if plain["candidate"] != winner["candidate"]:
        best = describe(plain["family"], plain["params"])
        sentence += f"; selection={selection['rule']} preferred it to {best} ({number(plain['cv_mean'])})"
    return f"{sentence}."


def _how_clearly(summary: dict[str, Any]) -> str | None:
    rivals, level = summary["candidates"] - summary["failed"] - 1, summary["not_shown_to_differ"]
    if not rivals:
        return None
    if level is None:
        return (
            f"{'Pooled predictions give' if summary['pooled'] else 'One split gives'} no test "
            "of whether its lead is real."
        )
    if not level:
        return f"It is shown to beat {'its rival' if rivals == 1 else f'all {rivals:,} rivals'}."
    if len(level) == rivals:
        finding = "Its rival is not shown" if rivals == 1 else f"None of its {rivals:,} rivals is shown"
    else:
        finding = f"{len(level):,} of its {rivals:,} rivals {'is' if len(level) == 1 else 'are'} not shown"
    advice = (
        ", though so few folds have little power (cv.repeats adds some)"
        if summary["repeats_would_help"]
        else ""
    )
    return f"{finding} to differ from it{advice}."


def _what_to_expect(summary: dict[str, Any]) -> str | None:
    parts = []
    if summary["nested"]:
        parts.append(f"by nested cross-validation, expect {with_interval(summary['nested'])}")
    elif summary["corrected"]:
        parts.append(f"allowing for its having been chosen, expect {with_interval(summary['corrected'])}")
    if summary["holdout"]:
        rows = counted(summary["rows"]["holdout"], "holdout row")
        parts.append(f"on the {rows} it scored {with_interval(summary['holdout'])}")
    sentence = "; ".join(parts)
    return f"{sentence[0].upper()}{sentence[1:]}." if parts else None


def of_study(summary: dict[str, Any]) -> str:
    first, last, setting = summary["sizes"][0], summary["sizes"][-1], summary["setting"]

    def at(size: dict[str, Any], field: str) -> str:
        value = f"{size[field]:.3g}" if field == "best_mean" else number(size[field])
        return f"{value} at {'about ' if summary['uniform'] else ''}{size['size']:,} rows"

    ends = [first] if first is last else [first, last]
    sentences = [
        f"Over {counted(summary['trials'], 'trial')}, the best {setting} of {summary['family']} averages "
        f"{' and '.join(at(size, 'best_mean') for size in ends)}, "
        f"with {summary['metric']} {' and '.join(number(size['score_mean']) for size in ends)}."
    ]
    if drift := _drift(summary["sizes"]):
        sentences.append(drift)
    if regrets := summary["regret"]:
        least, most = min(regrets, key=regrets.get), max(regrets, key=regrets.get)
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
