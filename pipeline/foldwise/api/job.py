"""What a Python call hands to the process that runs the chain."""

from typing import Any

from foldwise.config.request import Axis, EstimatorObject, Kind, Scorers
from foldwise.config.settings import Section, Splitter, Task

# Set in that process, to the folder that it has locked.
BUSY_FOLDER = "FOLDWISE_BUSY_FOLDER"


class ObjectFamily(Section):
    name: str
    object: EstimatorObject
    tasks: tuple[Task, ...]
    # Alternatives, as in a list of grids for GridSearchCV. A distribution's axis holds its quantiles.
    grids: tuple[dict[str, Axis], ...]


class Job(Section):
    kind: Kind = "experiment"
    # Overrides, as on the command line.
    words: tuple[str, ...]
    out: str
    cores: int
    conf: str | None = None
    profile: str | None = None
    families: tuple[ObjectFamily, ...] = ()
    splitter: Splitter | None = None
    scorers: Scorers | None = None
    # For provenance.json.
    command: str = "foldwise.run()"


class Event(Section):
    """A line of JSON from that process. It ends with `results` or with `error`."""

    share: float = 0.0
    text: str | None = None
    warning: str | None = None
    # For each result, its `path` and `cells`.
    results: list[dict[str, Any]] | None = None
    error: str | None = None
    bad_input: bool = False
