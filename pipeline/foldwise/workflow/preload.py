"""Imported once, by the fork server: every worker starts as a copy with all of this in memory."""

import atexit
import os
import shutil
import signal
from importlib import import_module

from foldwise.workflow import environment
from foldwise.workflow.importing import uncollected

_STAGES = ("planning.planner", "aggregate", "refit", "search", "train", "train_trials")
_MODULES = ("foldwise.workflow.serving", "sklearn.dummy")

# Leave Ctrl-C to the main process, and release its output pipes so that their readers do not hang.
signal.signal(signal.SIGINT, signal.SIG_IGN)
for _descriptor in (1, 2):
    os.dup2(os.open(os.devnull, os.O_WRONLY), _descriptor)
with uncollected():
    for _module in (*(f"foldwise.stages.{stage}" for stage in _STAGES), *_MODULES):
        import_module(_module)
atexit.register(os._exit, 0)
# The server outlives the main process, which skips Python's own tidying or may be killed.
if _folder := os.environ.pop(environment.SOCKET_FOLDER, None):
    atexit.register(shutil.rmtree, _folder, ignore_errors=True)
