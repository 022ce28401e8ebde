"""Tables, and every query and status change. No SQL stands anywhere else."""
