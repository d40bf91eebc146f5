"""`foldwise run` and `foldwise study`."""

import json
import os
import shlex
import sys
import time
from argparse import Namespace
from contextlib import ExitStack, suppress
from functools import cache

from foldwise.errors import RunError, redact
from foldwise.workflow.importing import uncollected
from foldwise.workflow.workers import start_server


def main(arguments: Namespace) -> int:
    began = time.time()
    if not (arguments.out / "cache").exists():
        start_server()  # start early, so that the workers' imports overlap with those below
    with uncollected():
        from foldwise.cli import outcomes, progress, terminal
        from foldwise.config.compose.expansion import expand
        from foldwise.store.layout import Out
        from foldwise.workflow import launch
        from foldwise.workflow.session import Outcome, Session

    requests = expand(
        "study" if arguments.command == "study" else "experiment", arguments.overrides, arguments.conf
    )
    profile = launch.find_profile(arguments.profile) if arguments.profile else None
    cores = launch.cores_for(arguments.cores, profile)
    command = shlex.join(["foldwise", *map(redact, sys.argv[1:])])
    session = Session(
        Out(arguments.out),
        requests,
        command,
        cores=cores,
        queued=launch.is_queued(profile),
        began=began,
    )
    meanwhile = (lambda: None) if arguments.dry_run else launch.import_snakemake
    with ExitStack() as stack:
        with progress.spinner("reading the data"):
            stack.enter_context(session.opened(terminal.say, meanwhile))
        if arguments.dry_run:
            progress.show_dry_run(session, arguments.json)
            return 2 if session.chain.errors else 0
        # Copies, because the streams are redirected to Snakemake's log while it runs.
        stdout, stderr = (
            stack.enter_context(os.fdopen(os.dup(s.fileno()), "w", encoding=s.encoding, errors=s.errors))
            for s in (sys.stdout, sys.stderr)
        )
        screen, messages = terminal.console(stderr if arguments.json else stdout), terminal.console(stderr)

        @cache
        def results() -> list[Outcome]:
            found, offers = session.outcomes(), not requests[0].families_chosen
            outcomes.show(found, session.campaign_folder, arguments.out, screen, messages, offers)
            return found

        with progress.bar(session.chain, visible=not arguments.verbose) as paused:

            def before_tracking_ends() -> None:
                with paused(), suppress(RunError, OSError):  # met again below, and reported
                    results()

            if session.tracks:
                session.chain.on_results = before_tracking_ends
            if not launch.snakemake(session, cores, profile, arguments.snakemake, arguments.verbose):
                return 0
        ended = results()
        outcomes.show_tracking(session, screen)
    for outcome in ended if arguments.json else ():
        if outcome.result:
            this_run = {"path": str(outcome.result.folder), "cells": outcome.cells}
            print(json.dumps(outcome.result.summary_json | this_run))
    return int(any(outcome.error for outcome in ended))
