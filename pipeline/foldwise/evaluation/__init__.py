"""Turns cells into scores, a winner, intervals and warnings."""
