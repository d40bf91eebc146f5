"""`foldwise register`."""

import json
import tempfile
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from foldwise.cli import terminal
from foldwise.cli.compare import Options
from foldwise.data import sources
from foldwise.errors import InputError
from foldwise.report.mlflow.registry import Registry, check_names
from foldwise.store import files
from foldwise.store.lock import hold_store
from foldwise.store.references import original, out_for

_USUAL_ALIAS = "champion"


def main(arguments: Namespace) -> int:
    result, name, options = (
        terminal.result(arguments.result, arguments.out),
        arguments.name,
        Options(arguments.overrides),
    )
    file = arguments.if_better and sources.existing("--if-better", arguments.if_better).absolute()
    alias = _USUAL_ALIAS if arguments.alias is None and file else arguments.alias
    check_names(name, alias)
    if result.summary.kind == "study":
        raise InputError(f"{arguments.result} is a study, which has no model to register.")
    out = out_for(arguments.out, result)
    with suppress(InputError):
        result = original(result)
    with hold_store(out, terminal.say), tempfile.TemporaryDirectory(prefix="foldwise-register-") as scratch:
        registry = Registry(out, options.tracking)
        holder, found = registry.holder(name, alias) if alias else None, None
        holds = holder is not None and holder.tags.get("foldwise.id") == result.summary.id
        # Compared first, so that a bad FILE changes nothing.
        if file and holder and not holds:
            found = options.compare(
                [registry.result_of(holder, Path(scratch)), result], file, arguments.keep_seen
            )
        version, is_new = registry.add(result, name)
        lines = [
            f"{'Registered' if is_new else 'Already registered'} as version {version.version} of '{name}'."
        ]
        if found and holder:
            said = [f"A is version {holder.version}, which held @{alias}, and B is this one.", *found.lines()]
            facts = files.plain(found) | {"against": str(holder.version), "file": file.name, "alias": alias}
            registry.record(version, facts, said)
            lines += said
        moves = bool(alias) and not holds and (found is None or found.better == "b")
        if moves:
            registry.point(alias, version)
        registry.save()
    now = version if moves else holder
    if now:
        first = " It had no holder to beat." if moves and file and not holder else ""
        lines.append(f"models:/{name}@{alias} {'is now' if moves else 'stays'} version {now.version}.{first}")
    if arguments.json:
        facts = {"name": name, "version": int(version.version), "alias": alias, "moved": moves}
        print(json.dumps(facts | {"holder": now and int(now.version), "comparison": files.plain(found)}))
    terminal.say("\n".join(lines), None if arguments.json else terminal.console())
    return 0
