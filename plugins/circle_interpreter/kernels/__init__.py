"""The kernels of the builtin operators, and of the custom ones that TensorFlow's converter leaves."""
