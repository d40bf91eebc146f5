"""Builds, fits and scores candidates."""
