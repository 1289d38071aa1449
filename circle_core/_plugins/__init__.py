"""Finding plugins, calling their hooks, and putting them in order."""
