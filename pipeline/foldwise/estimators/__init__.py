"""Saved models refer to these classes by import path, so none may be moved or renamed."""
