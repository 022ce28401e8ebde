"""The catalogue of environments, their spaces, and the lakes."""
