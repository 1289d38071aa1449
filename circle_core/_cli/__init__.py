"""The command `circle-run`, and what all commands share."""
