"""The weights that get more bits than a weights-only scheme would give them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from circle_core import Context, DType, Module, Node, UsageError, Value, first_few, ops
from circle_quantization.api import Recipe, Scheme, Stage, dequantized, extremes

from .blocks import BLOCKS, blockwise_qparam
from .embeddings import stand_in_lookup, table_of
from .filters import Filters
from .settings import USUAL_BLOCK_SIZE
from .sharing import SharedWeights

_SMALL = 1024
"""A filter with fewer elements is small, as for TensorFlow's converter."""
_ROOM_FOR_SMALL_FILTERS = 0.1
"""The share of the quantized weights' size that may be spent on keeping those in float."""
_BYTES_PER_CHANNEL = 12
"""A float32 scale and an int64 zero point."""
_WORDS_PER_DIMENSION = 8
"""Language models have 20 or more; the widest inner layers have 8 outputs for each input."""


class Candidate(NamedTuple):
    """A filter or a table, with the scheme that is asked for it and all that read it.

    Attributes:
        is_chosen: Whether a per-layer setting gives the scheme, which then yields only to kernels.
    """

    value: Value
    scheme: Scheme
    is_chosen: bool
    readers: Sequence[Node]


class ChooseWeightWidths(Stage):
    """Finds the weights that stay float in a weights-only scheme, or get 8 bits instead of blocks.

    In `w8`, small filters stay float: they save little and cause much of the error. With blocks,
    a language model's output head keeps 8 bits, and so do layers that blocks don't fit.
    """

    name = "choose_weight_widths"
    weights_only = True

    @classmethod
    def wanted(cls, context: Context) -> bool:
        scheme = Recipe.of(context).requested
        return super().wanted(context) and bool(scheme and not scheme.activations)

    def run_module(self, module: Module) -> bool:
        self.exceptions: defaultdict[str, list[str]] = defaultdict(list)
        found = (self.weights_of(readers) for readers in SharedWeights(module))
        weights = [each for each in found if each and not self.is_needed_in_float(each)]
        self.keep_small_filters_float(weights)
        self.widen_what_blocks_would_spoil(weights)
        for what, names in self.exceptions.items():
            self.context.note(f"{what}: {first_few(list(map(repr, names)))}")
        return False

    def weights_of(self, readers: dict[Node, Value]) -> Candidate | None:
        selection = self.recipe.selection
        for node, value in readers.items():
            if self.takes_integers(node, value) and value.dtype is DType.FLOAT32:
                scheme = selection.for_node(node)
                if scheme and scheme.weights.dtype.is_integer:
                    return Candidate(value, scheme, selection.has_setting(node), list(readers))
        return None

    def takes_integers(self, reader: Node, value: Value) -> bool:
        layer = self.recipe.layer_of(reader)
        if layer and self.recipe.scheme_of(reader):
            return layer.filter.storage_key == value.storage_key
        return table_of(reader) is not None and bool(self.recipe.selection.for_node(reader))

    def is_needed_in_float(self, weights: Candidate) -> bool:
        """An integer copy beside the float one would only make the file larger."""
        if weights.is_chosen or all(
            self.takes_integers(node, weights.value) for node in weights.readers
        ):
            return False
        self.settle(weights, None, "weights stay float (another operator needs them so)")
        return True

    def keep_small_filters_float(self, weights: Sequence[Candidate]) -> None:
        room = _ROOM_FOR_SMALL_FILTERS * sum(map(self.quantized_size, weights))
        for each in sorted(weights, key=lambda each: each.value.size):
            if each.scheme.dtype is DType.INT8 and each.value.size < _SMALL and not each.is_chosen:
                room -= each.value.stored_bytes - self.quantized_size(each)
                if room >= 0:
                    self.settle(each, None, "small filters stay float")

    def quantized_size(self, weights: Candidate) -> int:
        value, layer = weights.value, self.recipe.layer_of(weights.readers[0])
        channels = value.static_shape[layer.axis if layer else 0]
        return weights.scheme.dtype.bytes_for(value.size) + channels * _BYTES_PER_CHANNEL

    def widen_what_blocks_would_spoil(self, weights: Sequence[Candidate]) -> None:
        vocabularies = {
            each.value.static_shape[0] for each in weights if any(map(table_of, each.readers))
        }
        for each in weights:
            if each.scheme.granularity == "block":
                is_head = not each.is_chosen and any(
                    _is_head(node, vocabularies) for node in each.readers
                )
                if reason := "the output head" if is_head else self.obstacle_to_blocks(each):
                    eight_bits = self.recipe.selection.compatible("int8")
                    self.settle(each, eight_bits, f"8 bits by channel instead of blocks ({reason})")
        if self.recipe.scheme.granularity == "channel" and any(map(_could_have_blocks, weights)):
            self.context.note("--granularity block would make 4-bit layers far more accurate")

    def obstacle_to_blocks(self, weights: Candidate) -> str | None:
        value, size = weights.value, self.context.state(Filters).block_size
        for node in weights.readers:
            if not (isinstance(node, ops.FullyConnected) or table_of(node)):
                return f"{node.kind} takes no blocks"
        if value.static_shape[1] % size:
            return f"blocks of {size} don't divide rows of {value.shape[1]}"
        if not BLOCKS.covers(float(np.abs(extremes(dequantized(value))).max())):
            return "beyond the range of float16 scales"
        return self.refusal(weights, size)

    def refusal(self, weights: Candidate, size: int) -> str | None:
        """The target's reason against blocks. If it is just their size, that is the user's error."""
        target = self.context.target

        def objection(size: int) -> str | None:
            twins = [_with_blocks(node, weights.value, size) for node in weights.readers]
            return next(
                filter(None, (*map(target.obstacle, twins), *map(target.drawback, twins))), None
            )

        reason = objection(size)
        if reason and not objection(USUAL_BLOCK_SIZE):
            raise UsageError(
                f"the target {target.name} cannot run blocks of {size}: {reason}; "
                f"--block-size {USUAL_BLOCK_SIZE} would work"
            )
        return reason and f"{reason} on {target.name}"

    def settle(self, weights: Candidate, scheme: Scheme | None, what: str) -> None:
        """Gives all readers the scheme, so that they go on sharing."""
        for node in weights.readers:
            self.recipe.assign(node, scheme)
        self.exceptions[what].append(weights.value.name)


def _could_have_blocks(weights: Candidate) -> bool:
    is_dense = isinstance(weights.readers[0], ops.FullyConnected)
    is_divisible = weights.value.static_shape[-1] % USUAL_BLOCK_SIZE == 0
    return weights.scheme.dtype is BLOCKS.dtype and is_dense and is_divisible


def _is_head(node: Node, vocabularies: Collection[int]) -> bool:
    """Whether it gives a model's last word: a score for each token that the model knows."""
    if not isinstance(node, ops.FullyConnected):
        return False
    words, dimensions = node.filter.static_shape
    is_vocabulary = words in vocabularies or words > _WORDS_PER_DIMENSION * dimensions
    return is_vocabulary and words > dimensions and not _feeds_a_layer(node.result)


def _feeds_a_layer(value: Value) -> bool:
    pending, seen = [value], {value}
    for each in pending:
        for user in each.users:
            if isinstance(user, ops.Linear | ops.BatchMatMul | ops.DynamicUpdateSlice):
                return True
            pending += [result for result in user.results if result not in seen]
            seen.update(user.results)
    return False


def _with_blocks(reader: Node, weights: Value, size: int) -> Node:
    """A twin of the node as blocks would leave it, to ask the target about."""
    rows, columns = weights.static_shape
    scales = np.ones((rows, max(columns // size, 1)), np.float16)
    qparam = blockwise_qparam(scales, size, weights.name)
    if not isinstance(reader, ops.FullyConnected):
        return stand_in_lookup(weights, BLOCKS.dtype, qparam)
    blocks = weights.derive(np.zeros_like, dtype=BLOCKS.dtype, qparam=qparam)
    return ops.FullyConnected([reader.input, blocks, reader.bias], reader.results, **reader.options)
