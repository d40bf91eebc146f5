"""Errors that users see as a message instead of a traceback, and the helpers that word messages."""

import errno
import re
from collections.abc import Iterable
from difflib import get_close_matches

_MOST_NAMES_LISTED = 20
_USER_AND_PASSWORD = re.compile(r"(?<=://)\S*@")
_SECRET_NAME = r"([?&;][\w-]*(?:passw|pwd|token|secret|key|sig|odbc_connect)[\w-]*=)"
_SECRET_PARAMETER = re.compile(rf"{_SECRET_NAME}[^&\s'\"]+", re.I)


class InputError(ValueError):
    """The input or the config is wrong: exit status 2."""


class RunError(RuntimeError):
    """The input was fine but the work could not be finished: exit status 1."""


def unknown(what: str, name: object, valid: Iterable[str]) -> InputError:
    """An error for an unknown name, suggesting the closest valid one."""
    names = list(valid)
    by_folded = {candidate.casefold(): candidate for candidate in names}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5)
    message = f"Unknown {what} '{name}'."
    if nearest:
        message += f" Did you mean '{by_folded[nearest[0]]}'?"
    if names and (not nearest or len(names) <= _MOST_NAMES_LISTED):
        more = ", ..." if len(names) > _MOST_NAMES_LISTED else "."
        message += f" Choose from: {', '.join(names[:_MOST_NAMES_LISTED])}{more}"
    return InputError(message)


def is_disk_full(error: BaseException) -> bool:
    # Arrow and SQLite report it in words, with no error number.
    in_words = any(words in str(error) for words in ("No space left", "disk is full"))
    wrapped = error.__context__ is not None and is_disk_full(error.__context__)
    return in_words or wrapped or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)


def explain(error: BaseException) -> str:
    """A one-line message for any exception."""
    if is_disk_full(error):
        return (
            "The disk is full. Free some space (`foldwise prune` empties the cache) "
            "and run the same command again."
        )
    if isinstance(error, InputError | RunError):
        return str(error)
    return redact(f"{type(error).__name__}: {error}")


def redact(text: str) -> str:
    """Hides the credentials of any URI in the text."""
    if text.lstrip("+").startswith("data.url="):
        return redact_url(text)
    return _SECRET_PARAMETER.sub(r"\1***", _USER_AND_PASSWORD.sub("***@", text))


def redact_url(url: str) -> str:
    """For text that ends with its one URL, whose password may therefore hold any character."""
    without_parameters = re.sub(rf"{_SECRET_NAME}[^&]+", r"\1***", url, flags=re.I)
    return re.sub(r"(?s)(?<=://).*@", "***@", without_parameters)


def counted(count: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun in ("study", "copy") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def quoted(names: list[str], most: int = 6) -> str:
    shown = ", ".join(f"'{name}'" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
