"""Upside-Down RL through HTTP, beside PPO. Run `python -m benchmarks.udrl --help`."""
