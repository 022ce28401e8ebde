"""Logs of past decisions: reading what users upload, and giving it to a learner."""
