"""Text columns: one spelling for what is plainly one value, and a note on what may be."""

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data.reading.cells import matches
from foldwise.data.reading.source import quoted

_MOST_CATEGORIES_COMPARED = 200


def tidy(text: pa.Array) -> pa.Array:
    """Composed accents, plain spaces, true and false in lower case, and 7 for the 7.0 that pandas writes.

    Each cell is tidied on its own, so that one row in a new file is spelled as it was in training.
    """
    if pc.string_is_ascii(text).false_count:
        cells = text.to_pylist()
        text = pa.array(
            [c and unicodedata.normalize("NFC", c).replace("\u00a0", " ") for c in cells], text.type
        )
    if pc.ends_with(text, ".0").true_count:
        text = pc.replace_substring_regex(text, r"^(-?\d+)\.0$", r"\1")
    booleans = matches(text, "(?i:true|false)")
    return pc.if_else(booleans, pc.ascii_lower(text), text) if booleans.any() else text


def lookalike_note(name: str, text: pa.Array) -> str | None:
    distinct = text.unique().drop_null()
    if len(distinct) > _MOST_CATEGORIES_COMPARED:
        return None
    seen: dict[str, str] = {}
    for value in distinct.to_pylist():
        other = seen.setdefault(unicodedata.normalize("NFKC", value).casefold().rstrip("."), value)
        if other != value and len(value) > 1:
            return f"Column {quoted(name)} has {quoted(other)} and {quoted(value)} as different values."
    return None
