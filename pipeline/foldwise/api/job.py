"""What a Python call hands to the process that runs the chain."""

import math
from typing import Any, Literal

from pydantic import Field

from foldwise.config import limits
from foldwise.config.request import Axis, EstimatorObject, Scorers
from foldwise.config.settings import Section, Splitter, Task


class ObjectFamily(Section):
    name: str
    object: EstimatorObject
    tasks: tuple[Task, ...]
    # Alternatives, as in a list of grids for GridSearchCV. A distribution's axis holds its quantiles.
    grids: tuple[dict[str, Axis], ...]


class Job(Section):
    kind: Literal["run", "study", "benchmark"] = "run"
    keys: dict[str, str | list[Any]]
    # Overrides as on the command line, which win over the keys.
    words: tuple[str, ...] = ()
    out: str
    cores: int | None
    conf: str | None = None
    profile: str | None = None
    dask: str | None = None
    # Dask's settings for reaching that address, as variables. They hold keys, and so are never written.
    environment: dict[str, str] = Field(default_factory=dict)
    families: tuple[ObjectFamily, ...] = ()
    splitter: Splitter | None = None
    scorers: Scorers | None = None
    loaded_code: dict[str, dict[str, str]] = Field(default_factory=dict)
    # In a benchmark, a job for each of its other tables.
    other_tables: tuple["Job", ...] = ()
    # For provenance.json.
    command: str = "foldwise.run()"

    def checked(self) -> "Job":
        """Refuses at once what the other process would refuse only after starting up."""
        given: dict[str, Any] = {key: value for key, value in self.keys.items() if value != [None]}
        given |= dict(word.partition("=")[::2] for word in self.words)
        for steps in given.get("search.steps", ()):
            limits.check(
                "steps", steps if isinstance(steps, int) else 0, limits.STEPS, "Give fewer, or a search.time."
            )
        if "auto" not in given.get("model", "") and given.keys().isdisjoint(("search.time", "search.steps")):
            grids = (grid.values() for family in self.families for grid in family.grids)
            count = sum(math.prod(len(axis.values) for axis in grid if not axis.drawn) for grid in grids)
            limits.check("candidates", count, limits.CANDIDATES, "Narrow the grid, or give a search.time.")
        return self


class Event(Section):
    """A line of JSON from that process. It ends with `results` or with `error`."""

    share: float = 0.0
    text: str | None = None
    warning: str | None = None
    # For each result, its `path` and `cells`.
    results: list[dict[str, Any]] | None = None
    error: str | None = None
    bad_input: bool = False
