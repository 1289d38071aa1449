"""Cross-layer equalization: evens out the ranges of the channels between two layers."""
