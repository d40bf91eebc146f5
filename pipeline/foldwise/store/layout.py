"""The paths of files and folders under --out."""

import re
from dataclasses import dataclass
from pathlib import Path

from foldwise.store.keys import digest

_RESERVED = {"cache", "campaigns", "examples", "logs", "mlartifacts", "mlflow.db", "readme.md"}


def folder_name(name: str) -> str:
    """An experiment's name as a safe folder name; distinct names stay distinct."""
    safe = re.sub(r"[^\w .+-]", "_", name).strip(". ").encode()[:120].decode(errors="ignore")
    return name if safe == name and name.casefold() not in _RESERVED else f"{safe}-{digest(name, length=6)}"


@dataclass(frozen=True)
class Out:
    root: Path

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def work(self) -> Path:
        """Scratch files of the running command; emptied before and after it."""
        return self.root / ".work"

    @property
    def inputs(self) -> Path:
        """The frames and objects that were given from Python, which `verify` needs."""
        return self.root / ".inputs"

    @property
    def lock(self) -> Path:
        return self.root / ".lock"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def database(self) -> Path:
        return self.root / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        return self.root / "mlartifacts"

    @property
    def campaign_plan(self) -> Path:
        return self.work / "campaign.json"

    def plan(self, key: str) -> Path:
        return self.work / key / "plan.json"

    def dataset(self, name: str) -> Path:
        """A parsed data set, shared by the experiments of a campaign."""
        return self.work / "data" / f"{name}.pkl"

    def error(self, key: str) -> Path:
        """The file that says why an experiment failed. Cluster jobs report their errors through it."""
        return self.work / key / "error.txt"

    def cells(self, context: str) -> Path:
        return self.cache / "cells" / context

    def journal(self, search: str) -> Path:
        return self.cache / "searches" / search

    def questions(self, key: str) -> Path:
        return self.cache / "questions" / f"{key}.json"

    def campaign(self, campaign_id: str) -> Path:
        return self.root / "campaigns" / campaign_id

    def results(self) -> list[Path]:
        """The folders of all finished experiments and studies."""
        found = (path.parent for path in self.root.glob("*/*/summary.json"))
        return sorted(
            path
            for path in found
            if path.parent.name not in _RESERVED and not path.parent.name.startswith(".")
        )
