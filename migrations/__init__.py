"""Alembic's scripts, which own the schema."""
