"""`foldwise prune`."""

import shutil
from argparse import Namespace

from foldwise.cli import terminal
from foldwise.config.compose import overrides
from foldwise.config.settings import Cache
from foldwise.store import caching, files
from foldwise.store.layout import Out
from foldwise.workflow import scratch

_CACHES = ("cells", "searches", "embeddings", "requests", "questions", "tracked", "locks")


def main(arguments: Namespace) -> int:
    out, freed = Out(arguments.out), 0
    # Only prune a foldwise output folder: any other cache/ belongs to someone else.
    if out.lock.exists() or out.results():
        with scratch.none_running(out, terminal.say) as left:
            for folder in (*left, *(out.cache / name for name in _CACHES)):
                freed += files.size_of(folder)
                shutil.rmtree(folder, ignore_errors=True)
            freed += _remove_unused_inputs(out)
    if shared := Cache(dir=overrides.only(arguments.overrides, ["cache.dir"]).get("cache.dir")).shared:
        for folder in (caching.own_folder(shared) / kind for kind in caching.SHARED_KINDS):
            freed += files.size_of(folder)
            shutil.rmtree(folder, ignore_errors=True)
    print(f"Freed {freed / 1e6:,.1f} MB. Results and the MLflow store are untouched.")
    return 0


def _remove_unused_inputs(out: Out) -> int:
    """Deletes the snapshots, frames and objects that no result names. Returns their size."""
    configs = (folder / "config.yaml" for folder in out.results())
    named = "".join(path.read_text(encoding="utf-8") for path in configs if path.exists())
    unused = [path for path in out.inputs.glob("*") if path.name not in named]
    size = sum(path.stat().st_size for path in unused)
    for path in unused:
        path.unlink()
    return size
