"""Class labels are kept as text. This gives them back in the type that the user had."""

from typing import Any

import numpy as np
import pandas as pd


def label_values(labels: tuple[str, ...], reading: dict[str, Any]) -> np.ndarray:
    """A frame's labels get their dtype. A file's are numbers if converting them is lossless, else text."""
    if labels and (dtype := reading.get("label_type")):
        if dtype == "bool":
            return np.array([label.lower() == "true" for label in labels])
        return pd.to_numeric(list(labels)).astype(dtype)
    if labels and reading["numeric_labels"]:
        numbers = pd.to_numeric(list(labels))
        if all(
            label in (str(n), str(n).removesuffix(".0")) for label, n in zip(labels, numbers, strict=True)
        ):
            return numbers
    return np.array(labels, dtype=object)
