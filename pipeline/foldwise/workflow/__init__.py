"""Starts Snakemake and runs its rules in warm workers: processes with the libraries already imported."""
