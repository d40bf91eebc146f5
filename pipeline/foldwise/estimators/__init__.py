"""Classes that saved models name by import path: none may move or be renamed."""
