"""Processes for users' code, which start in milliseconds and can always be killed."""
