"""Works around a fault in onert: it frees an output once the last operator has read it."""

from __future__ import annotations

import numpy as np

from circle_core import Graph, Module, Pass, Value, ops


class CopyOutputsThatAreRead(Pass):
    """Gives the model a copy of each output that an operator reads too, as onert would overwrite it."""

    name = "copy_outputs_that_are_read"
    default = False

    def run_module(self, module: Module) -> bool:
        graph = module.main
        at_risk = [
            value
            for value in dict.fromkeys(graph.outputs)
            if value.producer and any(not isinstance(user, ops.Return) for user in value.users)
        ]
        for value in at_risk:
            copy = self.copy_of(value, graph)
            copy.name, value.name = value.name, copy.name
            graph.outputs = [copy if output is value else output for output in graph.outputs]
        return bool(at_risk)

    def copy_of(self, value: Value, graph: Graph) -> Value:
        build = self.context.builder(graph)
        if value.is_static:
            return build.reshape(value, np.array(value.shape, np.int32))
        return build.concatenation(value, axis=0, qparam=value.qparam)
