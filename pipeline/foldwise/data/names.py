"""What a column's name says about its content. A name only ever lowers or raises the evidence needed."""

import re

_ID = {"id", "uid", "uuid", "guid", "identifier"}
_SERIAL = {"index", "idx", "key", "no", "nr", "num", "number", "unnamed", "row", "serial", "code", "#"}
_ENTITY = {
    *("patient", "subject", "participant", "person", "user", "customer", "client", "account", "household"),
    *("speaker", "author", "player", "student", "employee", "animal", "device", "machine", "session"),
}
_TIME = {
    *("time", "timestamp", "ts", "t", "date", "datetime", "epoch", "period"),
    *("year", "yr", "quarter", "month", "week", "day", "step", "created", "updated"),
}


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]{2,}(?![a-z])|[A-Z]?[^\W\d_A-Z]+|[A-Z]|#", name)]


def is_id(name: str) -> bool:
    words = _words(name)
    return bool(_ID & {*words[:1], *words[-1:]}) or any(
        word.removesuffix("id") in _ENTITY - {word} for word in words
    )


def is_serial(name: str) -> bool:
    """It may number things, as in order_no, or measure them, as in price_index."""
    return bool(_SERIAL & set(_words(name)[-1:]))


def is_entity(name: str) -> bool:
    """As in `patient`, `subjectID` or `user_no`, but not `customer_type`."""
    words = [word for word in _words(name) if word not in {*_ID, *_SERIAL, "name"}]
    return bool(_ENTITY & {word.removesuffix("id") for word in words[-1:]})


def is_time(name: str) -> bool:
    return bool(_TIME & set(_words(name)))
