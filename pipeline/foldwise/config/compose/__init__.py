"""Turns the command line and conf/ into requests. The only package that imports Hydra."""
