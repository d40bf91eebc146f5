"""`foldwise predict`."""

import shutil
import sys
import tempfile
import warnings
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.cli import terminal
from foldwise.config.compose import overrides
from foldwise.config.compose.validation import dialect_of, keys_of
from foldwise.config.settings import Dialect
from foldwise.data import partitions, sources
from foldwise.data.dataset import Features
from foldwise.data.writing import write_table
from foldwise.errors import InputError, counted
from foldwise.estimators.loading import load_model, versions_explained
from foldwise.estimators.model import Model, output_columns
from foldwise.evaluation import tables
from foldwise.store import locating
from foldwise.store.keys import file_digest
from foldwise.store.results import Result


def main(arguments: Namespace) -> int:
    result, output = terminal.result(arguments.result, arguments.out), arguments.output
    by_query = arguments.file.startswith("data.") and "=" in arguments.file
    keys = [*keys_of(Dialect, "data."), *["data.url", "data.query"] * by_query]
    given = overrides.only([*[arguments.file] * by_query, *arguments.overrides], keys)
    if by_query and not given.get("data.query"):
        raise InputError("Give the FILE to predict, or data.query.")
    file = None if by_query else sources.existing("FILE", Path(arguments.file))
    if output:
        _check_no_input(output, file, result)
    if output and output.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"-o {output}: the name must end in .csv or .parquet.")
    warnings.showwarning = lambda message, *_, **__: terminal.say(f"warning: {message}")
    model = load_model(result.folder)
    keep = list(dict.fromkeys(arguments.keep))
    url, query = given.pop("data.url", None), given.pop("data.query", None)
    with tempfile.TemporaryDirectory() as folder:
        rows = file or _queried(url, query, Path(folder, "query.parquet"))
        table, features = model._read(rows, dialect_of(given), keep)
    for note in table.notes:
        terminal.say(f"note: {note}")
    for doubt in table.doubts:
        warnings.warn(doubt, stacklevel=1)
    with versions_explained(result.folder / "model"):
        predicted = output_columns(model._of_features(features, arguments.top), model._label_values)
    for name in keep:
        if name not in table.verbatim:
            raise InputError(f"--keep: {file or 'the query'} has no column '{name}'.")
        if name in predicted:
            raise InputError(f"--keep: '{name}' is also the name of a column that predict writes.")
    predicted |= _explained(result, model, features, keep) if arguments.explain else {}
    frame = pd.DataFrame({name: table.verbatim[name] for name in keep} | predicted)
    _write(frame if output and output.suffix.lower() == ".parquet" else tables.joined_lists(frame), output)
    return 0


def _explained(result: Result, model: Model, features: Features, keep: list[str]) -> dict[str, Any]:
    from foldwise.cli.progress import Display
    from foldwise.evaluation.explaining import contributions

    if name := next(filter(contributions.may_write, keep), None):
        raise InputError(f"--keep: '{name}' is also the name of a column that --explain writes.")
    with Display(quiet_stdout=True) as display:
        return contributions.columns(result, model, features, display.advance)


def _check_no_input(output: Path, file: Path | None, result: Result) -> None:
    """Training data is known by its content too, since it may have been moved."""
    if any(
        Result(folder).has("provenance.json") and (folder / "summary.json").exists()
        for folder in output.resolve().parents
    ):
        raise InputError(f"-o {output} would overwrite or add to a result. Name another file.")
    trained_on = (result.config if result.has("config.yaml") else {}).get("data", {}).get("path")
    for table in filter(None, (file, trained_on and locating.found(result, trained_on))):
        if partitions.is_parted(table) and partitions.would_hold(table, output):
            raise InputError(f"-o {output} would become a part of {table}. Name another file.")
    if not output.is_file():
        return
    if file and file.is_file() and output.samefile(file):
        raise InputError(f"-o {output} would overwrite the input. Name another file.")
    content = file_digest(output)
    for one in [result, *map(Result, result.out.results())]:
        with suppress(OSError, KeyError):
            known = one.provenance["data_files"] if one.has("provenance.json") else {}
            if content in known.values() or any(
                locating.found(one, path) == output.resolve() for path in known
            ):
                raise InputError(f"-o {output} would overwrite the data of {one.folder}. Name another file.")


def _queried(url: str | None, query: str, path: Path) -> Path:
    from foldwise.data import querying  # imports SQLAlchemy

    return querying.write(sources.url_of(url), query, path)


def _write(frame: pd.DataFrame, output: Path | None) -> None:
    if output:
        write_table(frame, output)
        terminal.say(f"Wrote {counted(len(frame), 'prediction')} to {output}")
        return
    with tempfile.TemporaryDirectory() as folder:
        write_table(frame, path := Path(folder) / "predictions.csv")
        with path.open("rb") as written:
            shutil.copyfileobj(written, sys.stdout.buffer)
