"""`foldwise run` and `foldwise study`."""

import json
import sys
import time
from argparse import Namespace

from foldwise.workflow.importing import uncollected
from foldwise.workflow.workers import start_server


def main(arguments: Namespace) -> int:
    began = time.time()
    if not (arguments.out / "cache").exists():
        start_server()  # start early, so that the workers' imports overlap with those below
    with uncollected():
        from foldwise.cli import dry_run, outcomes, progress
        from foldwise.config.compose.expansion import expand
        from foldwise.store.layout import Out
        from foldwise.workflow.launch import Launch

    requests = expand(
        "study" if arguments.command == "study" else "experiment",
        arguments.overrides,
        arguments.conf,
        out=arguments.out,
    )
    launch = Launch(
        requests,
        out := Out(arguments.out),
        ["foldwise", *sys.argv[1:]],
        cores=arguments.cores,
        profile=arguments.profile,
        extra=arguments.snakemake,
        verbose=arguments.verbose,
        began=began,
    )
    if arguments.dry_run:
        return dry_run.show(launch, arguments.json)
    with progress.Display(not arguments.verbose, arguments.json) as display:
        launch.listener = display.listener(
            lambda ended: outcomes.show(ended, launch.order, out, display.screen, display.messages)
        )
        if (ended := launch.run()) is None:
            return 0
        if not all(outcome.error for outcome in ended):
            display.stop()
            outcomes.show_tracking(
                out, launch.order.tracking.enabled, launch.tracking_failure, display.screen
            )
    for outcome in ended if arguments.json else ():
        if not outcome.error:
            this_run = {"path": str(outcome.result(out).folder), "cells": outcome.cell_counts(out)}
            print(json.dumps(outcome.result(out).summary_json | this_run))
    return int(any(outcome.error for outcome in ended))
