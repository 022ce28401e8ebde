"""Where students collect their steps and are tested: compiled on a lake, sampled anywhere else."""
