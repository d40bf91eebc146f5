"""The keys whose values bypass Hydra's parser: paths, column names, labels and file-format values."""

import re
from collections.abc import Iterable

_DATA_TEXT = (
    "path url query target group time weight positive "
    "separator decimal thousands encoding sheet dates label_separator"
)
_DATA_LISTS = "features drop text missing not_missing categories trust"
_LITERAL_KEYS = {
    *("name", "holdout.column", "holdout.value", "holdout.path", "study.setting", "tracking.uri"),
    *("search.after", "note", "cache.dir"),
    *(f"data.{key}" for key in _DATA_TEXT.split()),
}
LIST_KEYS = {
    "bundle",
    "slices",
    "study.sizes",
    "study.strategies",
    *(f"data.{key}" for key in _DATA_LISTS.split()),
}


def is_literal(key: str) -> bool:
    return key in _LITERAL_KEYS or key.startswith("tags.")


def list_text(items: Iterable[str]) -> str:
    """The value of a list key, as it is typed."""
    return f"[{','.join(map(_list_item, items))}]"


def _list_item(text: str) -> str:
    quote = "'" if '"' in text else '"'
    return f"{quote}{text}{quote}" if re.search(r"""[,"']""", text) else text
