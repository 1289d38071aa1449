"""What a scheme is."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import attrs

from circle_core import DType, Node, Target, UsageError, Value, ops

from .encoding import Encoding

_INT32 = Encoding(DType.INT32, symmetric=True)


@attrs.frozen(eq=False, kw_only=True)
class Scheme:
    """A way to quantize a model: the types, the formulas, and what the kernels demand.

    Attributes:
        name: What `--quantize` takes, in lower case.
        family: Schemes of one family can be mixed in a model. Name it after the runtime's target.
        made_for: The target whose kernels decide, in a run for a target of another family.
        activations: Also for constants that aren't weights. None leaves them all float.
        bias: A bias has the product of the input's and the filter's scales, so this only rounds.
        granularity: Whether a filter has parameters for each `channel`, each `block`, or the `layer`.
        granularities: What `--granularity` may change that to.
        layer_wise: Operators that are quantized by layer unless a granularity is asked for.
        supports: Whether the runtime has a kernel for a node. Those without stay float.
        fixed: By operator, the scale and zero point that its kernel demands of the result.
        input_scales: By operator or trait, the bounds within which its kernel needs the coarsest
            scale of its operands. A node beyond them stays float.
        integer_scales: Whether results that are whole numbers get a whole scale.
        unit_vectors: Whether, by channel, each element of a rule's `vectors` gets its own scale.
        rescales: Operators whose inputs may keep their own parameters, if the target rescales.
        integer_state: Whether variables, what loops carry and recurrent layers become integers too.
    """

    name: str
    family: str = ""
    made_for: Target | None = None
    activations: Encoding | None = None
    weights: Encoding
    bias: Encoding = _INT32
    granularity: str = "channel"
    granularities: Sequence[str] = ("channel", "layer")
    layer_wise: Sequence[type[Node]] = ()
    supports: Callable[[Node], bool] = lambda node: True
    fixed: Mapping[type[Node], tuple[float, int]] = attrs.field(factory=dict)
    input_scales: Mapping[type[Node], tuple[float, float]] = attrs.field(factory=dict)
    integer_scales: bool = False
    unit_vectors: bool = False
    rescales: Sequence[type[Node]] = ()
    integer_state: bool = False

    @property
    def dtype(self) -> DType:
        """The type by which per-layer settings know it: the activations', or else the weights'."""
        return (self.activations or self.weights).dtype

    @property
    def per_channel(self) -> bool:
        """Whether a filter has parameters for each of its output channels, at the least."""
        return self.granularity != "layer"

    def with_granularity(self, granularity: str | None) -> Scheme:
        """The scheme with another of its `granularities`. None keeps its own."""
        if granularity in (None, self.granularity):
            return self
        if granularity not in self.granularities:
            raise UsageError(
                f"{self.name} cannot have the granularity {granularity!r}, "
                f"only {' or '.join(self.granularities)}"
            )
        return attrs.evolve(self, granularity=granularity)

    def fixed_for(self, node: Node) -> tuple[float, int] | None:
        """The scale and zero point that the node's result must have, if any."""
        ends_in_tanh = isinstance(node, ops.Activated) and node.activation is ops.Activation.TANH
        return self.fixed.get(ops.Tanh if ends_in_tanh else type(node))

    def has_unit_scales(self, vector: Value) -> bool:
        """Whether each element of one of a rule's `vectors` gets a scale of its own."""
        is_vector = vector.rank > 0 and vector.size == vector.shape[-1]
        return self.unit_vectors and self.per_channel and is_vector
