"""Claims jobs, steps their trainers and records the results."""
