"""`foldwise compare`."""

import json
import re
import tempfile
import warnings
from argparse import Namespace
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

from foldwise.cli import terminal
from foldwise.config.compose import overrides
from foldwise.config.compose.validation import TRACKING_KEYS, dialect_of, keys_of, tracking_of
from foldwise.config.settings import Dialect
from foldwise.data import sources
from foldwise.errors import InputError
from foldwise.evaluation.comparing import on_rows, on_splits
from foldwise.evaluation.comparing.outcome import Comparison
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.store.references import names_a_result, open_all
from foldwise.store.results import Result


def main(arguments: Namespace) -> int:
    words = arguments.overrides
    keys = [word for word in words if re.match(r"[a-z_.]+=", word) and not Path(word).exists()]
    options, named = Options(keys), [word for word in words if word not in keys]
    file = None
    if len(named) > 1 and not names_a_result(named[-1]):
        file = sources.existing("FILE", Path(named.pop())).absolute()
    if len(named) not in ((1, 2) if file else (2,)):
        raise InputError(
            "Give two results, or one or two and then a labelled FILE: foldwise compare A [B] [FILE]."
        )
    with tempfile.TemporaryDirectory(prefix="foldwise-compare-") as scratch:
        results = open_all(
            named, arguments.out, partial(_registered, uri=options.tracking.uri, scratch=Path(scratch))
        )
        found = options.compare(results, file, arguments.keep_seen)
    if arguments.json:
        print(json.dumps(files.plain(found) | {"verdict": found.verdict}))
    heads = [f"{letter}  {name}" for letter, name in zip("AB", named, strict=False)]
    terminal.say("\n".join([*heads, *found.lines()]), None if arguments.json else terminal.console())
    return 0


class Options:
    """The KEY=VALUE settings of `compare` and `register`."""

    def __init__(self, words: list[str]) -> None:
        given: dict[str, Any] = overrides.only(words, ["metric", *TRACKING_KEYS, *keys_of(Dialect, "data.")])
        self.metric, self.tracking = given.pop("metric", None), tracking_of(given)
        self.dialect = dialect_of(given)
        # Opening the store inside --out changes the working folder, which holds the user's own metric.
        self._folder = Path.cwd()

    def compare(self, results: list[Result], file: Path | None, keep_seen: bool) -> Comparison:
        with chdir(self._folder), warnings.catch_warnings(record=True) as heard:
            if file is None:
                return on_splits.compare(results, self.metric)
            found = on_rows.compare(results, file, self.metric, self.dialect, keep_seen)
        said = dict.fromkeys([*found.notes, *(str(warning.message) for warning in heard)])
        return found.model_copy(update={"notes": list(said)})


def _registered(reference: str, out: Out, uri: str | None, scratch: Path) -> Result:
    from foldwise.report.mlflow import registry  # MLflow is slow to import

    return registry.fetch(reference, out, uri, scratch)
