"""Remembers which result a request led to, so that a rerun need not read the data or start Snakemake."""

from pathlib import Path

from foldwise.config.plan import Entry
from foldwise.config.request import Request
from foldwise.store import files, fingerprints
from foldwise.store.keys import digest
from foldwise.store.layout import Out


def key_of(request: Request, data_hashes: list[str]) -> str:
    modules = [*(family.modules for family in request.families), *(part.modules for part in request.pickled)]
    modules.append(request.settings.metric_modules)
    return digest(
        request.model_dump_json(exclude={"axes", "overrides", "conf"}),
        data_hashes,
        [fingerprints.user_code(names, request.code_folder).digest for names in modules],
        fingerprints.versions(),
        fingerprints.of_files(fingerprints.all_code()),
    )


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
