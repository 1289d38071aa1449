"""The targets that read Circle files."""

from circle_core import Kernel, Target, ops


def one_row_tables(node: ops.RoPE) -> str | None:
    is_one_row = all(set(table.shape[:-1]) <= {1} for table in (node.sin, node.cos))
    return None if is_one_row else "it reads only the first row of each table"


def rows_last(node: ops.FullyConnected) -> str | None:
    is_row = node.input.shape[-1:] == node.filter.shape[-1:]
    return None if is_row else "it infers a wrong shape unless the last axis is a row"


_ANY_CIRCLE = Target("circle")
_ONES_TOOLS = _ANY_CIRCLE.derive(
    "one-tools", kernels={ops.FullyConnected: Kernel(limits=[rows_last])}
)

CIRCLE = _ANY_CIRCLE.derive("circle", "all of Circle", portable_to=[_ONES_TOOLS])
RESCALING = _ANY_CIRCLE.derive(
    "rescaling",
    "Circle, for backends whose every kernel converts between quantizations",
    rescales=True,
)
ONERT = _ANY_CIRCLE.derive(
    "onert",
    "ONE's runtime and interpreter: Circle, but no RoPE with a table for each position",
    kernels={ops.RoPE: Kernel(limits=[one_row_tables])},
)
