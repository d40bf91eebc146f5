"""The `foldwise` command. Each subcommand's module is imported only when it runs, so --help is instant."""

import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from foldwise.cli.arguments import parse
from foldwise.errors import InputError, RunError, explain, redact

_MODULES = {
    "study": "run",
    "benchmark": "run",
    "list": "listing",
    "tag": "labelling",
    "note": "labelling",
    "rm": "remove",
}


def main() -> NoReturn:
    arguments = parse(sys.argv[1:])
    try:
        status = import_module(f"foldwise.cli.{_MODULES.get(arguments.command, arguments.command)}").main(
            arguments
        )
    except BrokenPipeError:
        status = 1
    except (InputError, RunError, OSError) as error:
        print(f"error: {redact(explain(error))}", file=sys.stderr)
        status = 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("\nStopped. Run the same command again to resume.", file=sys.stderr)
        status = 1
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    # Everything is closed by now; the interpreter would only wait for Snakemake's timers.
    os._exit(status)
