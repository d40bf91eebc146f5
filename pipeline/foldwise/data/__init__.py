"""Reads tables and corpora, and assigns column roles (target, feature, group and so on)."""
