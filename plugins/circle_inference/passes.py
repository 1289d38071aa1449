"""The two inference passes. Producers come first in a graph, so one sweep is enough."""

from graphlib import TopologicalSorter

from circle_core import Graph, Module, Pass


class _CalleesFirst(Pass):
    """An If takes after its branches, so they go first."""

    def run_module(self, module: Module) -> bool:
        graphs = module.graphs
        if len(graphs) > 1:
            calls = {
                graph: [graphs[index] for node in graph for index in node.callees()]
                for graph in graphs
            }
            graphs = list(TopologicalSorter(calls).static_order())
        return sum(map(self.run, graphs)) > 0


class InferShapes(_CalleesFirst):
    """Gives each result the shape that its operands imply. Unknown dimensions stay unknown.

    Where the shape depends on a computed operand, or the operator has no rule, the file's stands.
    """

    name = "infer_shapes"
    also_known_as = "CircleShapeInferencePass"

    def run(self, graph: Graph) -> bool:
        return sum(map(self.context.inference.update_shapes, graph.nodes)) > 0


class InferTypes(_CalleesFirst):
    """Gives each result the element type that its operands imply."""

    name = "infer_types"
    also_known_as = "CircleTypeInferencePass"

    def run(self, graph: Graph) -> bool:
        return sum(map(self.context.inference.update_types, graph.nodes)) > 0
