"""`foldwise init`."""

import json
import re
import shlex
import sys
from argparse import Namespace
from importlib import metadata
from pathlib import Path
from string import Template

from foldwise.errors import InputError, quoted, redact

_TEMPLATE = Path(__file__).with_name("template")
# Under its own name, it would apply to foldwise's repository.
_RENAMED = {"gitignore": ".gitignore"}


def main(arguments: Namespace) -> int:
    folder: Path = arguments.folder.expanduser()
    sources = [path for path in sorted(_TEMPLATE.rglob("*")) if path.is_file() and path.suffix != ".pyc"]
    targets = [
        folder / _RENAMED.get(name, name) for name in (str(path.relative_to(_TEMPLATE)) for path in sources)
    ]
    places = {
        place for target in targets for place in target.parents if place.exists() and not place.is_dir()
    }
    if taken := [str(path) for path in (*targets, *places) if path.exists() or path.is_symlink()]:
        raise InputError(f"Nothing was written, since that would overwrite {quoted(taken)}.")
    facts = {
        "name": re.sub(r"[^\w.-]", "_", folder.resolve().name),
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "foldwise": json.dumps(_requirement()),
    }
    for source, target in zip(sources, targets, strict=True):
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(Template(source.read_text(encoding="utf-8")).substitute(facts), encoding="utf-8")
    print(f"Wrote a project. To run it:\n\n  cd {shlex.quote(str(folder))} && snakemake --cores 2")
    return 0


def _requirement() -> str:
    """This foldwise, from where it was installed."""
    origin = json.loads(metadata.distribution("foldwise").read_text("direct_url.json") or "{}")
    if not origin:
        return f"foldwise=={metadata.version('foldwise')}"
    url, repository = redact(origin["url"]).replace("***@", ""), origin.get("vcs_info")
    return f"foldwise @ git+{url}@{repository['commit_id']}" if repository else f"foldwise @ {url}"
