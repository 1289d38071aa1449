"""Bounds on what a model may ask of us. Each is far above what real models need."""

MAX_RANK = 32
MAX_TABLES = 10_000_000
"""Operators, tensors, buffers and their parts, counted together."""
MAX_SUBGRAPH_NESTING = 64
MAX_COMPUTED_BYTES = 2**31
"""The size of one constant that is folded or densified."""
MAX_EMPTY_EXTENT = 2**24
"""The product of an empty constant's other dimensions, which no data has to back."""
