"""Typed settings, requests and plans."""
