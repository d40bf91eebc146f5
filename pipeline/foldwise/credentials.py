"""Keeps the credentials of a tracking URI out of everything that is shown or written."""

import re

_USER_AND_PASSWORD = re.compile(r"(?<=://)\S*@")
_SECRET_PARAMETER = re.compile(r"([?&;][\w-]*(?:password|pwd|token|secret|key|sig)[\w-]*=)[^&\s'\"]+", re.I)


def redact(text: str) -> str:
    return _SECRET_PARAMETER.sub(r"\1***", _USER_AND_PASSWORD.sub("***@", text))
