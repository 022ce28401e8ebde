"""The `reins` command: it starts the parts, and is a client of the API."""
