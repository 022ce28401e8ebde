"""Upside-Down RL: agents that take a desired return and horizon as their command."""
