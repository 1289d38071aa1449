"""Better integers for the filters and biases of a model that is already quantized."""
