"""`foldwise prune`."""

import shutil
from argparse import Namespace

from foldwise.cli import terminal
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.store.lock import hold_out


def main(arguments: Namespace) -> int:
    out, freed = Out(arguments.out), 0
    # Only prune a foldwise output folder: any other cache/ belongs to someone else.
    if out.lock.exists() or out.results():
        with hold_out(out, terminal.say):
            for folder in (
                out.work,
                *(out.cache / name for name in ("cells", "searches", "requests", "tracked")),
            ):
                freed += files.size_of(folder)
                shutil.rmtree(folder, ignore_errors=True)
    print(f"Freed {freed / 1e6:,.1f} MB. Results and the MLflow store are untouched.")
    return 0
