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
    # cache.dir
    shared: Path | None = None

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def work(self) -> Path:
        """Holds a scratch folder for each command or module that is running."""
        return self.root / ".work"

    @property
    def inputs(self) -> Path:
        """What `verify` needs: snapshots of queries, and frames and objects from Python."""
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
    def looks(self) -> Path:
        return self.root / ".looks"

    @property
    def registry(self) -> Path:
        return self.root / ".registry"

    @property
    def receipts(self) -> Path:
        return self.cache / "tracked"

    @property
    def locks(self) -> Path:
        return self.cache / "locks"

    def owners(self, store_key: str) -> Path:
        """Holds a locked file for each command that has runs open in a store."""
        return self.work / "owners" / store_key

    def result(self, name: str, result_id: str) -> Path:
        return self.root / folder_name(name) / result_id

    def journal(self, search: str) -> Path:
        return self.cache / "searches" / search

    def questions(self, key: str) -> Path:
        return self.cache / "questions" / f"{key}.json"

    def campaign(self, campaign_id: str) -> Path:
        return self.root / "campaigns" / campaign_id

    def results(self) -> list[Path]:
        """The folders of all finished experiments and studies, damaged ones too."""
        return sorted(
            folder
            for named in self.root.glob("[!.]*/")
            if named.name not in _RESERVED
            for folder in named.iterdir()
            if is_result(folder)
        )


def has_id(folder: Path) -> bool:
    return bool(re.fullmatch("[0-9a-f]{12}", folder.name))


def is_result(folder: Path) -> bool:
    return (folder / "summary.json").is_file() or (has_id(folder) and (folder / "provenance.json").is_file())
