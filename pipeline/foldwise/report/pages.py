from pathlib import Path

from foldwise.store import files
from foldwise.store.results import Result


def write_result(result: Result) -> None:
    files.write_text(result.folder / "report.html", "")


def write_campaign(folder: Path) -> None:
    files.write_text(folder / "report.html", "")
