"""A live bar on a terminal. Elsewhere, one line at the start and then one now and then."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

from foldwise.cli import terminal
from foldwise.workflow.progress import Listener
from foldwise.workflow.records import Outcome

_SECONDS_BETWEEN_LINES = 10


class Display(ExitStack):
    def __init__(self, visible: bool = True, quiet_stdout: bool = False) -> None:
        super().__init__()
        # Copies, because the streams are redirected to Snakemake's log while it runs.
        stdout, stderr = (
            self.enter_context(os.fdopen(os.dup(s.fileno()), "w", encoding=s.encoding, errors=s.errors))
            for s in (sys.stdout, sys.stderr)
        )
        self.screen, self.messages = (
            terminal.console(stderr if quiet_stdout else stdout),
            terminal.console(stderr),
        )
        self._live: Any = None
        self._next_line, self._wants_bar = 0.0, visible and stderr.isatty()

    def __enter__(self) -> Self:
        if self._wants_bar:
            from rich import progress

            columns = (progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn())
            options: dict[str, Any] = {"redirect_stdout": False, "redirect_stderr": False, "transient": True}
            self._live = self.enter_context(
                progress.Progress(
                    "{task.description}", *columns, console=self.messages, refresh_per_second=4, **options
                )
            )
            self._task = self._live.add_task("reading the data", total=1)
        return self

    def listener(self, show: Callable[[list[Outcome]], None] = lambda outcomes: None) -> Listener:
        def on_outcomes(outcomes: list[Outcome]) -> None:
            self.stop()
            show(outcomes)
            if self._live:
                self._live.start()

        return Listener(self.advance, lambda text: terminal.say(text, self.messages), on_outcomes)

    def stop(self) -> None:
        if self._live:
            self._live.stop()

    def advance(self, share: float, text: str) -> None:
        if self._live:
            self._live.update(self._task, completed=share, description=text)
        elif text and time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            terminal.say(f"{text[0].upper()}{text[1:]}...", self.messages)
