"""What Python users see: progress in a notebook or on a terminal, and a result as HTML."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

import pandas as pd

from foldwise.config.plan import short_name
from foldwise.evaluation.wording import number

_SECONDS_BETWEEN_UPDATES = 0.25
_TOP = 10


@contextmanager
def progress_display() -> Iterator[Callable[[float, str], None]]:
    """Yields a function of the share done and a description. What it shows is removed at the end."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    draw = _in_notebook() if hasattr(shell, "kernel") else _on_terminal
    next_update, shown = 0.0, False

    def show(share: float, text: str) -> None:
        nonlocal next_update, shown
        if time.monotonic() >= next_update:
            next_update, shown = time.monotonic() + _SECONDS_BETWEEN_UPDATES, True
            draw(share, text)

    try:
        yield show
    finally:
        if shown:
            draw(1, "")


def _in_notebook() -> Callable[[float, str], None]:
    from IPython.display import display

    handles: list[Any] = []

    def draw(share: float, text: str) -> None:
        bar = f'<progress value="{share:.3f}"></progress> {escape(text)}'
        bundle = {"text/html": bar, "text/plain": f"{share:.0%} {text}"} if text else {"text/plain": ""}
        if handles:
            handles[0].update(bundle, raw=True)
        else:
            handles.append(display(bundle, raw=True, display_id=True))

    return draw


def _on_terminal(share: float, text: str) -> None:
    if sys.stderr and sys.stderr.isatty():
        print(f"\r\x1b[K{f'{share:4.0%} {text}' if text else ''}", end="", file=sys.stderr, flush=True)


def result_html(summary: dict[str, Any], table: pd.DataFrame, path: str) -> str:
    """`table` is an experiment's leaderboard, or a study's sizes."""
    more = len(table) - _TOP if summary["kind"] == "experiment" else 0
    if summary["kind"] == "experiment":
        top = table[:_TOP]
        labels = [
            short_name(row.family, json.loads(row.params), str(row.candidate)) for row in top.itertuples()
        ]
        table = pd.DataFrame(
            {"rank": top["rank"].astype("Int64"), "candidate": labels}
            | {summary["metric"]: top["cv_mean"], "sd": top["cv_sd"]}
        )
    with pd.option_context("display.max_colwidth", None):
        rows = table.to_html(index=False, float_format=number, na_rep="failed", border=0)
    cautions = "".join(
        f'<p style="border-left:3px solid #d55e00;padding-left:.6em"><code>{escape(found["code"])}</code> '
        f"{escape(found['message'])} {escape(found['remedy'])}</p>"
        for found in summary["warnings"]
    )
    others = f"{more:,} more in <code>.leaderboard</code>. " if more > 0 else ""
    # The classes keep Jupyter from reading a $ in a user's text as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(summary["name"])}</b>: '
        f"{escape(summary['verdict'])}</p>{cautions}{rows}"
        f"<p><small>{others}Report: <code>{escape(path)}/report.html</code></small></p></div>"
    )
