"""Passes, the driver that applies rewrites safely, and what a pass may ask of its run."""
