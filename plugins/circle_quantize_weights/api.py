"""Public: what a pass builds on that rounds weights anew."""

from .blocks import BLOCKS, blockwise_qparam
from .embeddings import keep_rows_float, table_of
from .scales import rounding_errors
from .sharing import SharedWeights

__all__ = [
    "BLOCKS",
    "SharedWeights",
    "blockwise_qparam",
    "keep_rows_float",
    "rounding_errors",
    "table_of",
]
