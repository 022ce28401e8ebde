"""Experience: the one collector, the processes that step environments, and recorded steps."""
