"""Imported once, by the fork server: every worker starts as a copy with all of this in memory."""

import atexit
import gc
import os
import signal
from importlib import import_module

_MODULES = (
    "foldwise.stages.planning.planner",
    "foldwise.stages.aggregate",
    "foldwise.stages.refit",
    "foldwise.stages.train",
    "foldwise.stages.train_trials",
    "foldwise.workflow.serving",
    "foldwise.workflow.stage_calls",
    "sklearn.dummy",
)

# Ctrl-C is for the driver, which ends the workers itself. Its output may be pipes that a reader waits on.
signal.signal(signal.SIGINT, signal.SIG_IGN)
for _descriptor in (1, 2):
    os.dup2(os.open(os.devnull, os.O_WRONLY), _descriptor)
gc.disable()
for _module in _MODULES:
    import_module(_module)
# Frozen objects are never scanned, so their pages stay shared between the workers.
gc.freeze()
gc.enable()
atexit.register(os._exit, 0)
