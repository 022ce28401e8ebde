"""The lakes."""
