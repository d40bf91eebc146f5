"""Parses KEY=VALUE overrides."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from foldwise.config.compose import sweeps
from foldwise.config.compose.literals import LIST_KEYS, is_literal, list_text
from foldwise.errors import InputError, redact, unknown

_SHORT_FOR = {"tracking": "tracking.enabled"}
_LIST_ITEM = re.compile(r"""\s*("[^"]*"|'[^']*'|[^,]*?)\s*(?:,|$)""")
_ONE_LIST = re.compile(r"""\[(?:"[^"]*"|'[^']*'|[^]])*+]""")
_LISTS = re.compile(rf"{_ONE_LIST.pattern}(?:\s*,\s*{_ONE_LIST.pattern})*")


def split(words: Iterable[str], before: Mapping[str, Any] = {}) -> dict[str, Any]:
    """Keys with their unparsed values. As in Hydra the last one wins, and `~key` unsets.

    data.trust adds up instead, so that the answers to several questions can be pasted side by side.
    """
    pairs = {_SHORT_FOR.get(key, key): given for key, given in before.items()}
    for word in words:
        key, equals, text = word.partition("=")
        if key.startswith("~"):
            text = "null"
        elif not equals:
            shown = redact(word)
            raise InputError(f"'{shown}' is not KEY=VALUE. A file is given as data.path={shown}.")
        name = key.lstrip("+~")
        if name == "data.trust" and name in pairs and not text.startswith(("null", "[]", "choice(")):
            (earlier, *_) = values(name, pairs[name]) if isinstance(pairs[name], str) else pairs[name]
            text = list_text(dict.fromkeys([*(earlier or ()), *_list(name, text)]))
        pairs[_SHORT_FOR.get(name, name)] = text
    return pairs


def word(key: str, values: list[Any]) -> str:
    """The override that gives a key these values, for a command that repeats the run."""
    if key in LIST_KEYS and values != [None]:
        return f"{key}={','.join(map(list_text, values))}"
    if is_literal(key) and values != [None]:
        plain = len(values) == 1 and not re.match(r"""null$|['"]|choice\(|glob\(""", values[0])
        return f"{key}={values[0] if plain else f'choice({list_text(values)[1:-1]})'}"
    return f"{key}={','.join(map(_text, values))}"


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{','.join(f'{name}:{_text(part)}' for name, part in value.items())}}}"
    if isinstance(value, list):
        return f"[{','.join(map(_text, value))}]"
    if isinstance(value, str):
        return value if re.fullmatch(r"[A-Za-z_][\w.]*", value) else repr(value)
    return "null" if value is None else str(value).lower()


def deleted(words: Iterable[str]) -> set[str]:
    """The keys whose last mention is `~key`."""
    last = {word.partition("=")[0].lstrip("+~"): word for word in words}
    return {key for key, word in last.items() if word.startswith("~")}


def values(key: str, text: str, options: Sequence[str] = ()) -> sweeps.Sweep:
    if not is_literal(key) and key not in LIST_KEYS:
        return sweeps.parse(key, text, options)
    if text == "null":
        return [None]
    if key in LIST_KEYS:
        inner = text[7:-1].strip() if text.startswith("choice([") and text.endswith("])") else text
        return [_list(key, one) for one in (_ONE_LIST.findall(inner) if _LISTS.fullmatch(inner) else [text])]
    if key.endswith(".path") and text.startswith("glob(") and text.endswith(")"):
        return sweeps.files(key, text)
    if text.startswith("choice(") and text.endswith(")"):
        return _items(text.removeprefix("choice(")[:-1]) or sweeps.parse(key, text)
    return [_unquoted(text)]


def _single(key: str, text: str) -> Any:
    found = values(key, text)
    if not isinstance(found, list) or len(found) != 1:
        raise InputError(f"{key} takes one value here, not a sweep.")
    return found[0]


def only(words: Iterable[str], keys: Sequence[str]) -> dict[str, Any]:
    """Parses overrides for a command that accepts only `keys`."""
    pairs = split(words)
    for key in pairs.keys() - keys:
        raise unknown("key", key, keys)
    return {key: _single(key, text) for key, text in pairs.items()}


def _list(key: str, text: str) -> list[str]:
    if text.startswith("[") and text.endswith("]"):
        return _items(text[1:-1])
    if "," in text and _unquoted(text) == text:
        raise InputError(f"{key} takes a list, and lists need brackets: '{key}=[{text}]'.")
    return [_unquoted(text)]


def _items(text: str) -> list[str]:
    return [_unquoted(item) for item in _LIST_ITEM.findall(text) if item]


def _unquoted(text: str) -> str:
    quoted = len(text) >= 2 and text[0] == text[-1] and text[0] in "'\""
    return text[1:-1] if quoted else text
