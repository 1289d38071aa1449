"""The passes that infer types and shapes, and those that give the inputs other shapes."""

from graphlib import TopologicalSorter

from circle_core import Context, Graph, ModelError, Module, Pass, UsageError, shape_text

from .propagation import Propagation, tensors
from .requested_shapes import input_shapes
from .resizing import resize_inputs, single_batches


class InferTypes(Pass):
    """Gives each result the element type that its operands imply."""

    name = "infer_types"
    also_known_as = "CircleTypeInferencePass"

    def run_module(self, module: Module) -> bool:
        graphs = module.graphs
        if len(graphs) > 1:  # an If takes after its branches, so they go first
            calls = {
                graph: [graphs[index] for node in graph for index in node.callees()]
                for graph in graphs
            }
            graphs = list(TopologicalSorter(calls).static_order())
        return sum(map(self.run, graphs)) > 0

    def run(self, graph: Graph) -> bool:
        return sum(map(self.context.inference.update_types, graph.nodes)) > 0


class InferShapes(Pass):
    """Gives each result the shape that its operands imply. Unknown dimensions stay unknown.

    Where the operator has no rule, the file's shape stands. So it does where a run decides the
    size, as of a Where, unless the file marks no axis as open and so may have guessed.
    """

    name = "infer_shapes"
    also_known_as = "CircleShapeInferencePass"

    def run_module(self, module: Module) -> bool:
        return self.propagate(module, module.entry_graphs)

    def run(self, graph: Graph) -> bool:
        return self.propagate(graph.module or Module([graph]), [graph])

    def propagate(self, module: Module, graphs: list[Graph]) -> bool:
        stated = [value.has_rank and value.shape for value in tensors(module)]
        propagation = Propagation(module, self.context.inference)
        for graph in graphs:
            propagation.run(graph)
        return stated != [value.has_rank and value.shape for value in tensors(module)]


class SetInputShapes(Pass):
    """The inputs get the shapes of `--input-shapes`, and every other shape follows."""

    name = "set_input_shapes"
    default = False
    changes_interface = True

    def run_module(self, module: Module) -> bool:
        inputs, shapes = module.main.inputs, input_shapes(self.context)
        if shapes is None:
            return False
        if len(shapes) != len(inputs):
            listing = ", ".join(f"{value.name!r} {shape_text(value.shape)}" for value in inputs)
            raise UsageError(
                f"--input-shapes gives {len(shapes)} for {len(inputs)} inputs: {listing}; "
                "put a colon between two shapes"
            )
        wanted = {value: shape for value, shape in zip(inputs, shapes, strict=True) if shape}
        for value, shape in wanted.items():
            if value.rank and len(shape) != value.rank:
                raise UsageError(
                    f"--input-shapes gives {shape_text(shape)} for {value.name!r}, "
                    f"which is {value.type}: the rank cannot change"
                )
        try:
            return resize_inputs(self.context, module, wanted)
        except ModelError as error:
            raise ModelError(f"the model cannot take these --input-shapes: {error}") from error


class FixBatch(Pass):
    """For a target that needs static shapes, an input's unknown batch becomes 1."""

    name = "fix_batch"
    changes_interface = True

    @classmethod
    def wanted(cls, context: Context) -> bool:
        return context.target.static_shapes

    def run_module(self, module: Module) -> bool:
        shapes = single_batches(module)
        if shapes:
            names = ", ".join(repr(value.name) for value in shapes)
            self.context.note(
                f"the batch of {names} is now 1, as {self.context.target.name} needs static "
                "shapes; --input-shapes gives another"
            )
        return resize_inputs(self.context, module, shapes)


PASSES: list[type[Pass]] = [InferTypes, InferShapes, SetInputShapes, FixBatch]
