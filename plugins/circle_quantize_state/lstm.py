"""The integer LSTM of LiteRT, TFLite Micro and Vela: 8-bit data and weights, and a 16-bit cell."""

from __future__ import annotations

import math

import numpy as np

from circle_core import DType, Graph, Node, QParam, Value, ops
from circle_quantization.api import (
    Layer,
    Rule,
    Scheme,
    Stage,
    dequantized,
    encoded,
    extremes,
    quantized_bias,
)

LSTM = ops.UnidirectionalSequenceLSTM

_GATES = "input", "forget", "cell", "output"
_GATE_SCALE = 2**-12
"""The kernels fix this for what goes into a gate's activation."""
_CELL_BITS = range(7)
"""The powers of two that the cell may reach. The kernels need 9 of its 15 bits for fractions."""
_BIAS_HEADROOM = 2
"""A bias may fill half of the accumulator, and the products the rest."""


def _gate_operands(gate: str) -> tuple[str, str, str]:
    return f"input_to_{gate}_weights", f"recurrent_to_{gate}_weights", f"{gate}_gate_bias"


_PARAMETERS = [name for gate in _GATES for name in _gate_operands(gate)]
_STATES = ["output_state", "cell_state"]


def _obstacle(node: Node, scheme: Scheme) -> str | None:
    """Only the plain cell has an integer kernel on all runtimes."""
    assert isinstance(node, LSTM)
    present = {name for name in node.declared_operands if getattr(node, name)}
    if not (scheme.integer_state and scheme.dtype is DType.INT8):
        return "only int8 has an integer LSTM"
    if present != {"input", *_PARAMETERS, *_STATES} or node.diagonal_recurrent_tensors:
        return "peepholes, a projection, a norm or coupled gates"
    if node.cell_activation is not ops.Activation.TANH:
        return "an activation other than Tanh"
    if not all(getattr(node, name).is_constant for name in _PARAMETERS):
        return "computed weights"
    if not all(
        state.is_variable and state.sole_user for state in (node.output_state, node.cell_state)
    ):
        return "state that isn't its own"
    return None


RULE = Rule(own=(*_PARAMETERS, *_STATES), obstacle=_obstacle)


class QuantizeLSTM(Stage):
    """Gives an LSTM between integer activations its integer weights, biases and state."""

    name = "quantize_lstm"
    needs = ("fixed parameters", "tied parameters")
    provides = ("integer weights",)

    def run(self, graph: Graph) -> bool:
        changed = False
        for node, scheme, _ in self.recipe.quantized_nodes(graph):
            if isinstance(node, LSTM) and node.cell_state.dtype is DType.FLOAT32:
                for gate in _GATES:
                    self.quantize_gate(node, gate, scheme)
                _quantize_state(node)
                changed = True
        return changed

    def quantize_gate(self, node: LSTM, gate: str, scheme: Scheme) -> None:
        """The kernels take one scale for each matrix."""
        names, encoding = _gate_operands(gate), scheme.weights
        weights, recurrent, bias = (dequantized(getattr(node, name)) for name in names)
        assert node.input.qparam is not None
        largest_bias = np.abs(extremes(bias)).max() / node.input.qparam.scale[0]
        least_reach = _BIAS_HEADROOM * largest_bias / scheme.bias.limits[1] * encoding.limits[1]
        reach = max(np.abs(extremes(weights)).max(), least_reach)
        weights = encoded(weights, encoding, encoding.grid(-reach, reach))
        recurrent = encoded(recurrent, encoding, self.recipe.own_grid(recurrent, encoding))
        bias = quantized_bias(Layer(node.input, weights, bias, 0), scheme.bias)
        for name, value in zip(names, (weights, recurrent, bias), strict=True):
            setattr(node, name, value)


def _quantize_state(node: LSTM) -> None:
    """The cell needs no calibration: at its widest it is still finer than the 8-bit result."""
    result, hidden, cell = node.result, node.output_state, node.cell_state
    hidden.dtype, hidden.qparam = result.dtype, result.qparam
    needed = math.ceil(math.log2(node.cell_clip)) if node.cell_clip > 0 else _CELL_BITS[-1]
    bits = min(max(needed, _CELL_BITS[0]), _CELL_BITS[-1])
    cell.dtype, cell.qparam = DType.INT16, QParam(2.0 ** (bits - 15), 0)
    gates = [Value(DType.INT16, (0,), gate, qparam=QParam(_GATE_SCALE, 0)) for gate in _GATES]
    node.intermediates = (*gates, Value(result.dtype, (0,), "hidden", qparam=result.qparam))
    node.asymmetric_quantize_inputs = False
