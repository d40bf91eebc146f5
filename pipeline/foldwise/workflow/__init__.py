"""Starts Snakemake and lends its rules warm workers."""
