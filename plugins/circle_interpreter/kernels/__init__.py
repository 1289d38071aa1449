"""The kernels of the builtin operators."""
