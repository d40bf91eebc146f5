"""Keys, atomic files, cells, and where everything lies under --out."""
