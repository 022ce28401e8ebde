"""Danger as data, and the guard that keeps a learner out of it. Shared by both algorithms."""
