"""What a train job and the process that watches over it tell each other."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

# "fitting" with the ids of the candidates now in a fit (none between fits); "progress" with the share done.
ProgressCallback = Callable[[Literal["fitting", "progress"], Any], None]


@dataclass
class Incidents:
    """What earlier attempts at a job found out, by candidate id."""

    # Were being fitted when a worker was lost, so are now fitted one at a time.
    alone: set[str] = field(default_factory=set)
    failed: dict[str, str] = field(default_factory=dict)
