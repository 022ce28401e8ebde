"""The torch modules from which both algorithms build their networks."""
