"""Operators that are taken to be NCHW become NHWC, between two transposes."""

from __future__ import annotations

from collections.abc import Sequence

from circle_core import Graph, ModelError, Module, Node, Pass, Phase, Value, ops

from .index_map import Perm, inverse, permuted
from .moves import Move, can_be_viewed, try_move
from .permutation import Permutation
from .views import rearranged, source_of, step_of, viewed

TO_NHWC: Perm = (0, 2, 3, 1)
TO_NCHW: Perm = inverse(TO_NHWC)
_IMAGES_ONLY = ops.ResizeBilinear, ops.ResizeNearestNeighbor
"""These are NHWC by definition."""


class ConvertNCHWToNHWC(Pass):
    """op(x)  =  to_nchw(op(to_nhwc(x))), for each operator of rank 4 that isn't known to be NHWC

    It removes nothing: `remove_redundant_transpose` then cancels the transposes against each
    other. The model's inputs and outputs stay NCHW. The default run needs no such hint.
    """

    name = "convert_nchw_to_nhwc"
    default = False
    phase = Phase.PREPARE

    def run(self, graph: Graph) -> bool:
        exempt = _between_transposes(graph)
        changed = False
        for node in graph:
            move = None if node in exempt else try_move(Permutation(TO_NHWC), node)
            if move and _may_be_nchw(move):
                self._convert(graph, move)
                changed = True
        return changed

    def _convert(self, graph: Graph, move: Move) -> None:
        node = move.node
        build = self.context.builder(graph, before=node)
        moved = move.scalars_at_rank(4) if isinstance(node, ops.Arithmetic) else {}
        for value, steps in move.operands.items():
            folds = value.is_constant and isinstance(node, ops.Elementwise)
            moved[value] = rearranged(value, steps) if folds else viewed(build, value, steps)
        for old, new in zip(node.results, move.make(build, moved).results, strict=True):
            is_in_order = move.results[old][-1].perm == tuple(range(old.rank))
            graph.substitute(old, new if is_in_order else viewed(build, new, move.way_back(old)))
        graph.erase(node)


class ConvertInterface(Pass):
    """Callers of other subgraphs would have to change too, so only the main one is touched."""

    lossy = True
    changes_interface = True
    after = (ConvertNCHWToNHWC.name,)
    phase = Phase.PREPARE

    def ends(self, graph: Graph) -> Sequence[Value]:
        raise NotImplementedError

    def convert(self, graph: Graph, old: Value) -> None:
        raise NotImplementedError

    def run_module(self, module: Module) -> bool:
        images = [value for value in dict.fromkeys(self.ends(module.main)) if value.rank == 4]
        for value in images:
            if not can_be_viewed(value):
                raise ModelError(f"{value.name!r} is {value.type}, and cannot be transposed")
        for value in images:
            self.convert(module.main, value)
        return bool(images)


class NCHWToNHWCInputShape(ConvertInterface):
    """Makes the model take each input of rank 4 as NHWC instead of NCHW."""

    name = "nchw_to_nhwc_input_shape"

    def ends(self, graph: Graph) -> Sequence[Value]:
        return graph.inputs

    def convert(self, graph: Graph, old: Value) -> None:
        new = Value(old.dtype, permuted(old.shape, TO_NHWC), old.name, qparam=old.qparam)
        graph.inputs = [new if value is old else value for value in graph.inputs]
        build = self.context.builder(graph, before=next(iter(graph), None))
        graph.replace_uses(old, build.transpose(new, TO_NCHW))


class NCHWToNHWCOutputShape(ConvertInterface):
    """Makes the model give each output of rank 4 as NHWC instead of NCHW."""

    name = "nchw_to_nhwc_output_shape"

    def ends(self, graph: Graph) -> Sequence[Value]:
        return graph.outputs

    def convert(self, graph: Graph, old: Value) -> None:
        new = self.context.builder(graph).transpose(old, TO_NHWC)
        if old not in graph.inputs:
            old.name, new.name = new.name, old.name
        graph.outputs = [new if value is old else value for value in graph.outputs]


def _may_be_nchw(move: Move) -> bool:
    node = move.node
    computed = [value for value in move.operands if not value.is_constant]
    if not computed or any(value.rank != 4 for value in computed) or isinstance(node, _IMAGES_ONLY):
        return False
    if isinstance(node, ops.Pad | ops.PadV2 | ops.MirrorPad):
        return not node.paddings.data[:2].any()  # nobody pads the batch or the channels
    return True


def _between_transposes(graph: Graph) -> set[Node]:
    """The operators that are NHWC already: after a transpose to it, from which all ways lead back."""
    starts = {node for node in graph if _transposes(node, TO_NHWC)}
    ends = {node for node in graph if _transposes(node, TO_NCHW)}

    def followers(node: Node) -> list[Node]:
        return [user for result in node.results for user in result.users if user not in ends]

    leaking: set[Node] = set()
    for node in reversed(graph):
        if any(user in leaking or user in starts or not user.results for user in followers(node)):
            leaking.add(node)
    inside = starts - leaking
    for node in graph:
        if node in inside:
            inside.update(followers(node))
    return inside


def _transposes(node: Node, perm: Perm) -> bool:
    """Exporters write a Reshape instead where only axes of size 1 move."""
    step = step_of(node)
    if step is None or source_of(node).rank != len(perm):
        return False
    if isinstance(node, ops.Reshape):
        return step.shape == permuted(node.input.shape, perm)
    return step.perm == perm


PASSES: list[type[Pass]] = [ConvertNCHWToNHWC, NCHWToNHWCInputShape, NCHWToNHWCOutputShape]
