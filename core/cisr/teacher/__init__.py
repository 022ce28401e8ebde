"""The teachers: their kinds, their curricula, and the search for a rule."""
