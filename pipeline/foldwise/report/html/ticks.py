"""Where values go along a plot's axis, and how its few ticks are written."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullLocator

from foldwise.report.html.canvas import shortened
from foldwise.report.html.scales import evenly
from foldwise.report.html.values import is_finite, spelled

_MOST_NAMES = 8


class _Short(Formatter):
    """The fewest digits that tell the ticks apart, with no offset and no mathtext."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        gap = min(np.abs(np.diff(values)), default=0.0)
        for digits in range(1, 13):
            if all(abs(float(f"{value:.{digits}g}") - value) <= gap / 1000 for value in values):
                break
        return [short(0 if abs(value) < gap / 1000 else value, digits) for value in values]


def short(value: float, digits: int) -> str:
    for size, unit in ((1e9, "G"), (1e6, "M"), (1e3, "K")):
        if max(size, 1e4) <= abs(value) < size * 1e3:
            return f"{value / size:.{max(digits, 3)}g}{unit}"
    return f"{value:,.{max(digits, 4)}g}"


def linear(axis: Axis, whole: bool = False, most: int = 6) -> None:
    axis.set_major_locator(
        MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1 if whole else 3)
    )
    axis.set_major_formatter(_Short())


def logarithmic(axis: Axis, values: Any) -> None:
    axis.axes.set(**{f"{_letter(axis)}scale": "log"})
    decades = np.log10(np.nanmax(values) / np.nanmin(values))
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2.2 else (1,), numticks=7))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(_Short())


def log_spaced(values: Any) -> bool:
    """Whether the values spread more evenly on a log axis."""
    distinct = np.unique(np.asarray(values, dtype=float))
    if len(distinct) < 3 or distinct[0] <= 0 or distinct[-1] < 50 * distinct[0]:
        return False

    def unevenness(places: np.ndarray) -> float:
        return np.abs((places - places[0]) / np.ptp(places) - np.linspace(0, 1, len(places))).mean()

    return bool(unevenness(np.log(distinct)) < unevenness(distinct))


def numeric(axis: Axis, values: Any) -> None:
    if log_spaced(values):
        logarithmic(axis, values)
    else:
        linear(axis, whole=bool(np.all(np.mod(values, 1) == 0)))


def placed(axes: Axes, values: Sequence[Any], letters: int = 38) -> dict[str, float]:
    """Sets up the x axis for a setting's distinct values. Returns each one's position, keyed by `repr`."""
    if all(map(is_finite, values)):
        numeric(axes.xaxis, values)
        return {repr(value): float(value) for value in values}
    named = evenly(len(values), _MOST_NAMES)
    names = [shortened(spelled(values[at]), max(6, letters // len(named))) for at in named]
    axes.set_xticks(named, names)
    axes.set_xlim(-0.5, len(values) - 0.5)
    return {repr(value): at for at, value in enumerate(values)}


def scores(axis: Axis, values: Any) -> bool:
    """Sets up a score axis. Returns whether it is logarithmic, as it is for scores of very different size."""
    values = np.asarray(values, dtype=float)
    values = values[np.isfinite(values)]
    if wide := bool(len(values) and values.min() > 0 and values.max() > 200 * values.min()):
        logarithmic(axis, values)
    else:
        linear(axis)
    return wide


def _letter(axis: Axis) -> str:
    return "x" if axis is axis.axes.xaxis else "y"
