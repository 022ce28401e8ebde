"""A stored agent, and what clients do with one: queries, rollouts and the export."""
