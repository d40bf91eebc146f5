"""Remembers which result a request led to, so that a rerun need not read the data or start Snakemake."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from foldwise.config.plan import Entry
from foldwise.config.request import Request
from foldwise.store import files, fingerprints
from foldwise.store.keys import digest, file_digest
from foldwise.store.layout import Out


def key_of(requests: Sequence[Request], data_files: Sequence[Path], project: Path | None = None) -> str:
    """With `project`, the key stays the same when that folder moves."""
    place = json.dumps(str(project), ensure_ascii=False)[:-1] if project else '"'
    code = [
        fingerprints.user_code(names, request.code_folder).digest
        for request in requests
        for names in request.modules
    ]
    return digest(
        [
            request.model_dump_json(
                exclude={"axes", "overrides", "conf", "train_jobs", "labels", "member"}
            ).replace(place, '"')
            for request in requests
        ],
        list(map(hash_of, data_files)),
        [[name for name in path.parts if "=" in name] for path in data_files],  # Hive's folders hold values
        code,
        [hash_of(file) for file in _embedding_files(requests)],
        [request.is_ablation for request in requests],
        fingerprints.versions(),
        fingerprints.of_files(fingerprints.all_code()),
    )


def _embedding_files(requests: Sequence[Request]) -> list[Path]:
    named = {Path(variant.embed) for request in requests for variant in request.preprocess if variant.embed}
    found = (file for folder in named if folder.is_absolute() for file in folder.rglob("*"))
    return sorted(file for file in found if file.suffix in (".onnx", ".json"))


def stamp(path: Path) -> tuple[int, int, int]:
    return (found := path.stat()).st_ino, found.st_size, found.st_ctime_ns


def hash_of(path: Path) -> str:
    return _hash_of(path, stamp(path))


@cache
def _hash_of(path: Path, stamp: tuple[int, int, int]) -> str:
    return file_digest(path)


def recall(out: Out, key: str) -> Entry | None:
    """The entry, if its result is still there."""
    try:
        entry = Entry.model_validate_json(_path(out, key).read_bytes())
    except (OSError, ValueError):
        return None
    return entry if (out.root / entry.folder).is_dir() else None


def keep(out: Out, key: str, entry: Entry) -> None:
    files.write_text(_path(out, key), entry.model_dump_json())


def _path(out: Out, key: str) -> Path:
    return out.cache / "requests" / f"{key}.json"
