"""Numbers as linear pieces between their quantiles (Gorishniy et al. 2022)."""

import numpy as np

_MOST_ROWS = 50_000


def fitted(X: np.ndarray, bins: int, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each piece's column, start and width. A column has up to `bins` pieces, and all have up to `most`."""
    X = X[:: len(X) // _MOST_ROWS + 1]
    numeric = [at for at in range(X.shape[1]) if bins and len(np.unique(X[:, at])) > 2]
    count = min(bins, most // max(1, len(numeric)))
    found = []
    for at in numeric if count > 1 else ():
        edges = np.unique(np.quantile(X[:, at], np.linspace(0, 1, count + 1), method="nearest"))
        found += [(at, low, width) for low, width in zip(edges, np.diff(edges), strict=False) if width > 1e-6]
    columns, starts, widths = np.array(found, dtype=np.float32).reshape(-1, 3).T
    return columns.astype(int), starts, widths


def filled(X: np.ndarray, columns: np.ndarray, starts: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """How far each row has come through each piece, from -0.5 to 0.5."""
    return np.clip((X[:, columns] - starts) / widths, 0, 1) - np.float32(0.5)
