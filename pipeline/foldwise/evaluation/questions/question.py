"""A question that only the user can answer, and the message that puts it."""

import re
from collections.abc import Iterable

from foldwise.data.reading.options import setting
from foldwise.errors import InputError
from foldwise.store.summary import Finding, Record


class Question(Record):
    text: str
    # The keys to paste, by the answer that they give.
    answers: dict[str, str]


class Doubts(Record):
    """What the probe of one table found."""

    questions: list[Question]
    findings: list[Finding]


def adding(key: str, given: Iterable[str], *more: str) -> str:
    """A list key to paste, which keeps what it already holds."""
    first, *others = items = [*given, *more]
    return setting(
        key, items if others or not re.fullmatch(r"[\w.#+-]+", first) or first == "null" else first
    )


def unanswered(by_table: dict[str, list[Question]], named: bool) -> InputError:
    """One message for all. `named` says which table each is about."""
    count = sum(map(len, by_table.values()))
    lines = [
        "The score depends on something that only you can know. "
        f"Add {'the answer' if count == 1 else 'an answer to each question'}, and run it again."
    ]
    for table, questions in by_table.items():
        for question in questions:
            width = max(map(len, question.answers)) + 1
            lines += ["", f"{f'{table}: ' if named else ''}{question.text}"]
            lines += [f"  {f'{answer}:':<{width}} {keys}" for answer, keys in question.answers.items()]
    return InputError("\n".join(lines))
