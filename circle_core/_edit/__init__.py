"""Changing graphs: the builder, transactions and the verifier."""
