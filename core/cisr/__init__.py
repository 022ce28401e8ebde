"""Curriculum Induction for Safe RL (Turchetta et al. 2020)."""
