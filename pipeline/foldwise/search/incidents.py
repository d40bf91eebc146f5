"""Messages between a train job and the process that supervises it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

# "fitting" with the ids of the candidates now in a fit (none between fits); "progress" with the share done.
ProgressCallback = Callable[[Literal["fitting", "progress"], Any], None]


@dataclass
class Incidents:
    """Crashes and timeouts in earlier attempts at a job, by candidate id."""

    # Candidates that were being fitted when a worker died. They are retried one at a time.
    alone: set[str] = field(default_factory=set)
    failed: dict[str, str] = field(default_factory=dict)
