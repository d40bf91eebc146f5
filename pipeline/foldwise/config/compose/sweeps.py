"""Hydra's sweep syntax, turned into lists of values."""

import math
import os
import random
from collections.abc import Sequence
from decimal import Decimal
from functools import cache
from glob import glob
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, IntervalSweep, QuotedString, RangeSweep
from hydra.errors import HydraException

from foldwise.config import limits
from foldwise.config.request import Axis, Interval
from foldwise.config.settings import Search
from foldwise.errors import InputError

Sweep = list[Any] | Interval


@cache
def _parser() -> OverridesParser:
    return OverridesParser.create()


def parse(key: str, text: str, options: Sequence[str] = ()) -> Sweep:
    """The values that `key=text` stands for. `options` are the names that a glob may match."""
    try:
        override = _parser().parse_override(f"key={text}")
    except HydraException as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"Cannot read {key}={text}: {reason}. Put text in quotes: \"{key}='...'\"."
        ) from None
    sweep = override.value()
    if isinstance(sweep, IntervalSweep):
        return _interval(key, sweep)
    if isinstance(sweep, RangeSweep):
        values = _range(key, sweep)
    elif isinstance(sweep, Glob):
        values = sweep.filter(list(options))
    elif override.is_sweep_override():
        values = [_plain(value) for value in override.sweep_iterator()]
    else:
        values = [_plain(sweep)]
    if not values:
        raise InputError(f"{key}={text} is an empty sweep: it gives no value.")
    return list({repr(value): value for value in values}.values())


def files(key: str, text: str) -> list[str]:
    """The paths that a glob(...) matches, in order."""
    try:
        wanted: Any = _parser().parse_override(f"key={text}").value()
    except HydraException:  # a path may hold signs that Hydra's grammar does not allow
        wanted = Glob([text.removeprefix("glob(")[:-1]])
    found = {path for pattern in wanted.include for path in glob(os.path.expanduser(pattern), recursive=True)}  # noqa: PTH111, PTH207
    # Excel leaves a ~$ file beside a workbook that is open.
    unwanted = ["~$*", *wanted.exclude]
    if kept := sorted(path for path in found if not any(Path(path).match(pattern) for pattern in unwanted)):
        return kept
    raise InputError(f"{key}={text} matches no file.")


def to_axis(key: str, sweep: Sweep, search: Search, seed: int) -> Axis:
    if not isinstance(sweep, Interval):
        return Axis(values=tuple(sweep))
    if search.budgeted:
        return Axis(interval=sweep)
    if search.samples is None:
        raise InputError(
            f"{key} is an interval: say how many values to draw, as in search.samples=20, "
            "or how long to search, as in search.time=60."
        )
    limits.check("draws", search.samples, limits.CANDIDATES, "Lower search.samples.")
    return Axis(values=tuple(_draws(sweep, search.samples, f"{seed}:{key}")), drawn=True)


def _draws(interval: Interval, count: int, stream: str) -> list[float]:
    """The first `count` values of a seeded stream, so that asking for more keeps the earlier ones."""
    low, high = interval.low, interval.high + interval.whole
    if interval.log:
        low, high = math.log(low), math.log(high)
    generator = random.Random(stream)
    draws = [low + (high - low) * generator.random() for _ in range(count)]
    if interval.log:
        draws = [math.exp(draw) for draw in draws]
    rounded = (math.floor(draw) if interval.whole else float(f"{draw:.6g}") for draw in draws)
    return [min(max(value, interval.low), interval.high) for value in rounded]


def _plain(value: Any) -> Any:
    if isinstance(value, QuotedString):
        return value.text
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return None if value == "None" else value


def _range(key: str, sweep: RangeSweep) -> list[Any]:
    # Decimal steps, so that range(0.1,0.4,0.1) is 0.1, 0.2, 0.3 and no more.
    bounds = (sweep.start, sweep.stop, sweep.step)
    start, stop, step = (Decimal(str(bound)) for bound in bounds)
    if step == 0 or not all(bound.is_finite() for bound in (start, stop, step)):
        raise InputError(f"The range of {key} needs finite ends and a step other than 0.")
    count = max(0, math.ceil((stop - start) / step))
    limits.check(f"values of {key}", count, limits.CANDIDATES, "Narrow the range or take larger steps.")
    number = int if all(isinstance(bound, int) for bound in bounds) else float
    return [number(start + step * position) for position in range(count)]


def _interval(key: str, sweep: IntervalSweep) -> Interval:
    assert sweep.start is not None and sweep.end is not None
    interval = Interval(low=sweep.start, high=sweep.end, log="log" in sweep.tags)
    if not -math.inf < interval.low < interval.high < math.inf:
        raise InputError(f"The interval of {key} is empty or unbounded: give a low end below a high end.")
    if interval.log and interval.low <= 0:
        raise InputError(f"The log interval of {key} must start above 0.")
    return interval
