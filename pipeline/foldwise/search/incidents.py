"""Messages between a train job and the process that supervises it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

# "fitting" with the ids of the candidates now in a fit (none between fits); "progress" with the share done.
ProgressCallback = Callable[[Literal["fitting", "progress", "deadline"], Any], None]

# Set by a worker. It takes the seconds after which the worker is killed, or None.
set_deadline: ContextVar[Callable[[float | None], None]] = ContextVar("set_deadline", default=lambda _: None)
# A refit has more rows than a fold.
REFIT_ALLOWANCE = 2


@contextmanager
def refit_limited(timeout: float | None, work: float) -> Iterator[None]:
    """`work` is the refit's for each row, as a multiple of a fold's."""
    set_deadline.get()(timeout and REFIT_ALLOWANCE * max(1, work) * timeout)
    try:
        yield
    finally:
        set_deadline.get()(None)


@dataclass
class Incidents:
    """Crashes and timeouts in earlier attempts at a job, by candidate id."""

    # Candidates that were being fitted when a worker died. They are retried one at a time.
    alone: set[str] = field(default_factory=set)
    failed: dict[str, str] = field(default_factory=dict)
