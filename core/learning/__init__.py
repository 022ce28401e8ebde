"""Pieces of learning that are not particular to one algorithm."""
