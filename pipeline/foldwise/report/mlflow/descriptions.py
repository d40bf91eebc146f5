"""A run's description: foldwise's lines, and then the user's note, which they can edit in the UI."""

import html
import re
from collections.abc import Iterable

from foldwise.store.keys import digest

TAG = "mlflow.note.content"
# Hashes of foldwise's own lines. The UI shows no tag that starts with `mlflow.`
OWN_LINES = "mlflow.foldwise.lines"
ABOUT_FOLDS = (
    "`cv_mean` is its score. Each `fold_` metric has a step for each fold, and tables show only the last: "
    "Model metrics charts them all. Duration is the time spent fitting."
)
_LONGEST_OWN, _LONGEST = 3_500, 8_000


def as_markdown(text: str) -> str:
    """Escapes Markdown: the UI renders descriptions, which contain the user's names and labels."""
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    marks = r"[\\`*\[\]~|]|(?<![^\W_])_|_(?![^\W_])|^[#=+-]|:(?=\w+:)"
    return re.sub(marks, lambda match: f"&#{ord(match[0])};", text, flags=re.M)


def tags_for(own: str, note: str = "") -> dict[str, str]:
    """`own` is Markdown."""
    own = own[:_LONGEST_OWN]
    tags = {TAG: f"{own}\n\n{as_markdown(note)}".strip()[:_LONGEST]} if own or note else {}
    return tags | ({} if own in ("", ABOUT_FOLDS) else {OWN_LINES: marks_of(own.splitlines())})


def marks_of(lines: Iterable[str]) -> str:
    return " ".join(digest(html.unescape(line.strip()), length=6) for line in lines if line.strip())


def note_in(tags: dict[str, str]) -> str:
    own = tags.get(OWN_LINES, "").split()
    lines = (
        line for line in tags.get(TAG, "").splitlines() if line != ABOUT_FOLDS and marks_of([line]) not in own
    )
    return html.unescape("\n".join(lines)).strip()
