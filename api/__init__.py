"""The HTTP interface. It never trains."""
