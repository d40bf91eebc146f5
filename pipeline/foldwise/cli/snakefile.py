"""Builds the Snakefile's `Chain`: under `foldwise run`, in a cluster job, or under plain `snakemake`."""

import atexit
import os
import shlex
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from foldwise.cli import outcomes, terminal
from foldwise.config.compose.expansion import expand
from foldwise.errors import InputError, RunError, redact, unknown
from foldwise.store.layout import Out
from foldwise.workflow import launch
from foldwise.workflow.chain import Chain
from foldwise.workflow.environment import available_cores
from foldwise.workflow.session import Session


def chain_for(config: dict[str, Any], is_main_process: bool) -> Chain:
    if launch.running:
        return launch.running[-1]
    out = Out(Path(str(config.get("out", "results"))).absolute())
    if not is_main_process:
        chain = Chain.for_job(out)
        _at_exit(chain.close)
        return chain
    try:
        return _plain_snakemake(out, config)
    except (InputError, RunError) as error:
        terminal.say(f"error: {error}")
        os._exit(2 if isinstance(error, InputError) else 1)


def _plain_snakemake(out: Out, config: dict[str, Any]) -> Chain:
    for key in config.keys() - {"overrides", "out", "conf", "command"}:
        raise InputError(
            f'--config takes overrides, out, conf and command. Try --config overrides="{key}=...".'
        )
    if (command := config.get("command", "run")) not in ("run", "study"):
        raise unknown("command", command, ("run", "study"))
    # Snakemake strips a quote from either end of a value, so the command line itself is the better source.
    typed = [word.removeprefix("overrides=") for word in sys.argv if word.startswith("overrides=")]
    try:
        words = shlex.split(typed[-1] if typed else str(config.get("overrides") or ""))
    except ValueError as error:
        raise InputError(f"Cannot split overrides into words: {error}.") from None
    sys.argv = [redact(word) for word in sys.argv]
    requests = expand("study" if command == "study" else "experiment", words, config.get("conf"))
    session, stack, folder = (
        Session(out, requests, shlex.join(["snakemake", *sys.argv[1:]]), cores=available_cores()),
        ExitStack(),
        Path.cwd(),
    )
    stack.enter_context(session.opened(terminal.say))
    session.prepare_to_run()

    def conclude() -> None:
        with stack, suppress(RunError):
            os.chdir(folder)
            dry_run = session.chain.has_work and not session.chain.started.is_set()
            if not dry_run and not session.interrupted:
                screen, messages = terminal.console(), terminal.console(sys.stderr)
                outcomes.show(session.outcomes(), session.campaign_folder, out.root, screen, messages)
                outcomes.show_tracking(session, screen)

    _at_exit(conclude)
    return session.chain


def _at_exit(action: Any) -> None:
    # Exit handlers run in reverse order. Ours must run first, or multiprocessing's waits for ever.
    import multiprocessing.util  # noqa: F401

    atexit.register(action)
