"""The two inference passes. Producers come first in a graph, so one sweep is enough."""

from circle_core import Graph, Pass


class InferShapes(Pass):
    """Gives each result the shape that its operands imply. Unknown dimensions stay unknown."""

    name = "infer_shapes"
    also_known_as = "CircleShapeInferencePass"

    def run(self, graph: Graph) -> bool:
        return sum(map(self.context.inference.update_shapes, graph.nodes)) > 0


class InferTypes(Pass):
    """Gives each result the element type that its operands imply."""

    name = "infer_types"
    also_known_as = "CircleTypeInferencePass"

    def run(self, graph: Graph) -> bool:
        return sum(map(self.context.inference.update_types, graph.nodes)) > 0
