"""Hash keys, atomic file writes, the cell cache and the layout of --out."""
