"""Other layouts of weights, for runtimes that want them. No fusion can follow these."""

from __future__ import annotations

from functools import cached_property

from circle_core import (
    Array,
    Builder,
    Module,
    Node,
    Pass,
    Phase,
    Rewrite,
    UsageError,
    Value,
    ops,
    require,
    unknown,
)
from circle_core.patterns import FullyConnected, var, weights

_ROWS = 16


class ShuffleWeightTo16x1Float32(Rewrite):
    """fc(x, W)  =  fc(x, W with each 16 rows interleaved, format SHUFFLED16x1FLOAT32)"""

    name = "shuffle_weight_to_16x1float32"
    default = False
    repeats = False
    phase = Phase.LOWER
    after = ("lower",)
    pattern = FullyConnected(var(), weights("filter"))

    @cached_property
    def shuffled(self) -> dict[Value, Value]:
        """Layers that shared their weights go on sharing them."""
        return {}

    def replace(self, build: Builder, root: Node, filter: Value) -> Value:
        shape = filter.static_shape
        require(len(shape) == 2 and shape[0] % _ROWS == 0, "the rows are no multiple of 16")
        if filter not in self.shuffled:
            self.shuffled[filter] = filter.derive(_interleaved, qparam=filter.qparam)
        shuffled = ops.WeightsFormat.SHUFFLED16x1FLOAT32
        return build.like(root, filter=self.shuffled[filter], weights_format=shuffled)


def _interleaved(matrix: Array) -> Array:
    rows, columns = matrix.shape
    return matrix.reshape(rows // _ROWS, _ROWS, columns).transpose(0, 2, 1)


class SparsifyTensor(Pass):
    """Stores the constant that the option `sparsify_tensor` names in TFLite's sparse encoding.

    Its readers stay as they are, so the runtime must have sparse kernels for them.
    """

    name = "sparsify_tensor"
    default = False
    phase = Phase.FINISH

    def run_module(self, module: Module) -> bool:
        from .settings import Settings
        from .sparse import Encoding

        settings = self.context.settings(Settings)
        name = settings.sparsify_tensor
        if name is None:
            raise UsageError("sparsify_tensor needs the name of a constant: give --sparsify-tensor")
        encoding = Encoding.of(settings)
        stored = [
            (graph, value) for graph in module.graphs for value in graph.values() if value.is_stored
        ]
        chosen = [(graph, value) for graph, value in stored if value.name == name]
        if not chosen:
            raise unknown("constant", name, {value.name for _, value in stored})
        for graph, value in chosen:
            graph.replace_uses(value, encoding.encode(value))
        return True


PASSES: list[type[Pass]] = [ShuffleWeightTo16x1Float32, SparsifyTensor]
