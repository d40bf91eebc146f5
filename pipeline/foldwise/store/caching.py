"""Where cached files are read and written: under --out, and in a folder that other people may share.

There each user has a folder of their own, and reads everyone's. So nobody needs the right to change another's
files, and nobody's `prune` removes them.
"""

import os
from contextlib import suppress
from pathlib import Path

from foldwise.errors import InputError
from foldwise.store.files import atomic
from foldwise.store.layout import Out

SHARED_KINDS = ("cells", "embeddings")


def check(shared: Path) -> None:
    try:
        shared.mkdir(parents=True, exist_ok=True)
        os.listdir(shared)  # noqa: PTH208
    except OSError as error:
        raise InputError(f"cache.dir: cannot use {shared} as a folder: {error.strerror}.") from None


def own_folder(shared: Path) -> Path:
    return shared / f"user-{os.getuid()}"


def files_in(out: Out, folder: str, suffix: str) -> list[Path]:
    """Those that this user may list. `folder` is such as cells/KEY."""
    found = []
    for root in (out.cache, *(sorted(out.shared.glob("user-*")) if out.shared else ())):
        with suppress(OSError):
            found += sorted((root / folder).glob(f"[!.]*{suffix}"))
    return found


def write(out: Out, name: str, content: bytes) -> Path:
    """Under --out if the shared folder is read-only, full or being pruned."""
    if out.shared:
        with suppress(OSError):
            path = own_folder(out.shared) / name
            with atomic(path) as temporary:
                temporary.write_bytes(content)
                _give_group(out.shared, temporary)
            return path
    with atomic(path := out.cache / name) as temporary:
        temporary.write_bytes(content)
    return path


def _give_group(shared: Path, file: Path) -> None:
    """As a set-group-ID folder would."""
    group = shared.stat().st_gid
    for path in (file, *(folder for folder in file.parents if shared in folder.parents)):
        if path.stat().st_gid != group:
            with suppress(PermissionError):  # this user is not in the group
                os.chown(path, -1, group)
