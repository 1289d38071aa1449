"""Passes, rewrites, and the driver that applies them safely."""
