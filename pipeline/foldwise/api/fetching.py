"""A process that prints the folder of a registered model's result, after downloading it if need be."""

import sys
from pathlib import Path

from foldwise.config.settings import Tracking
from foldwise.errors import InputError, RunError, redact
from foldwise.report.mlflow import registry
from foldwise.store.layout import Out

if __name__ == "__main__":
    reference, out, scratch = sys.argv[1:]
    try:
        print(registry.fetch(reference, Out(Path(out)), Tracking().store, Path(scratch)).folder)
    except (InputError, RunError) as error:
        print(redact(str(error)), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
