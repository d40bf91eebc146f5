"""`foldwise run`, `study` and `benchmark`."""

import json
import sys
import time
from argparse import Namespace
from pathlib import Path

from foldwise.workflow.importing import uncollected
from foldwise.workflow.workers import start_server


def main(arguments: Namespace) -> int:
    began = time.time()
    if not (arguments.out / "cache").exists():
        start_server()  # start early, so that the workers' imports overlap with those below
    with uncollected():
        from foldwise.cli import dry_run, outcomes, progress
        from foldwise.config.compose import methods
        from foldwise.store import files
        from foldwise.store.layout import Out
        from foldwise.workflow.launch import Launch
        from foldwise.workflow.records import products

    requests = methods.requests_for(arguments.command, arguments.overrides, arguments.conf, out=arguments.out)
    launch = Launch(
        requests,
        out := Out(arguments.out),
        ["foldwise", *sys.argv[1:]],
        cores=arguments.cores,
        profile=arguments.profile,
        extra=arguments.snakemake,
        verbose=arguments.verbose,
        began=began,
        dask=arguments.dask,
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
    for made in products(launch.order, ended, out) if arguments.json else ():
        print(json.dumps(files.read_json(Path(made["path"], "summary.json")) | made))
    return int(any(outcome.error for outcome in ended))
