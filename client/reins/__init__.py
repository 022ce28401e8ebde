"""The Python client of Reins."""
