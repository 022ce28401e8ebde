"""Learning from logs, beside d3rlpy and at scale."""
