"""Training rows and validation rows."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Split:
    """Positions among the development rows."""

    train: np.ndarray
    validation: np.ndarray
