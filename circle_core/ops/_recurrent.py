"""Recurrent layers. Their `cell_activation` is part of the recurrence, not a final clamp."""

from .._ir.node import Attribute, Node, operand, optional_operand
from ._enums import Activation
from ._traits import Activated


class RNN(Node, code=24, table=7):
    """result = state = activation(input @ weightsᵀ + state @ recurrent_weightsᵀ + bias)"""

    input = operand()
    weights = operand()
    recurrent_weights = operand()
    bias = operand()
    state = operand()
    cell_activation = Attribute(Activation.NONE, 0)
    asymmetric_quantize_inputs = Attribute(False, 1)


class UnidirectionalSequenceRNN(Node, code=35, table=31):
    """An `RNN` for each step of [batch, time, features]; with `time_major`, time comes first."""

    input = operand()
    weights = operand()
    recurrent_weights = operand()
    bias = operand()
    state = operand()
    time_major = Attribute(False, 0)
    cell_activation = Attribute(Activation.NONE, 1)
    asymmetric_quantize_inputs = Attribute(False, 2)


class BidirectionalSequenceRNN(Node, code=46, table=70):
    """Two `UnidirectionalSequenceRNN`s, the second from the last step to the first.

    Weights, bias and state of each direction follow the input, then the auxiliary operands.
    """

    input = operand()
    time_major = Attribute(False, 0)
    cell_activation = Attribute(Activation.NONE, 1)
    merge_outputs = Attribute(False, 2)
    asymmetric_quantize_inputs = Attribute(False, 3)

    @property
    def result_count(self) -> int:
        return 1 if self.merge_outputs else 2


class SVDF(Activated, code=27, table=6):
    """bias + Σ state * weights_time, over time and over each group of `rank` filters.

    `state` holds the latest values of input @ weights_featureᵀ, and shifts by one at each call.
    """

    input = operand()
    weights_feature = operand()
    weights_time = operand()
    bias = optional_operand()
    state = operand()
    rank = Attribute(0, 0)
    activation = Attribute(Activation.NONE, 1)
    asymmetric_quantize_inputs = Attribute(False, 2)


class LSTM(Node, code=16, table=14):
    """One step of `UnidirectionalSequenceLSTM`, whose operands the full kernel (0) has too."""

    input = operand()
    cell_activation = Attribute(Activation.NONE, 0)
    cell_clip = Attribute(0.0, 1)
    proj_clip = Attribute(0.0, 2)
    kernel_type = Attribute(0, 3, wire="b")
    asymmetric_quantize_inputs = Attribute(False, 4)


class UnidirectionalSequenceLSTM(Node, code=44, table=71):
    """c = f * c + i * activation(g), and h = o * activation(c), for each step of the input.

    Each of g and the gates i, f and o is input @ Wᵀ + h @ Rᵀ + bias, and the gates then pass
    through the logistic function. Without its weights, i = 1 - f. Peepholes, layer norms, a
    projection of h and the clips are optional.
    """

    input = operand()
    input_to_input_weights = optional_operand()
    input_to_forget_weights = operand()
    input_to_cell_weights = operand()
    input_to_output_weights = operand()
    recurrent_to_input_weights = optional_operand()
    recurrent_to_forget_weights = operand()
    recurrent_to_cell_weights = operand()
    recurrent_to_output_weights = operand()
    cell_to_input_weights = optional_operand()
    cell_to_forget_weights = optional_operand()
    cell_to_output_weights = optional_operand()
    input_gate_bias = optional_operand()
    forget_gate_bias = operand()
    cell_gate_bias = operand()
    output_gate_bias = operand()
    projection_weights = optional_operand()
    projection_bias = optional_operand()
    output_state = operand()
    cell_state = operand()
    input_layer_norm = optional_operand()
    forget_layer_norm = optional_operand()
    cell_layer_norm = optional_operand()
    output_layer_norm = optional_operand()
    cell_activation = Attribute(Activation.NONE, 0)
    cell_clip = Attribute(0.0, 1)
    proj_clip = Attribute(0.0, 2)
    time_major = Attribute(False, 3)
    asymmetric_quantize_inputs = Attribute(False, 4)
    diagonal_recurrent_tensors = Attribute(False, 5)
    layer_norm_epsilon = 1e-8
    """What its layer norms add to the variance. It is no option: runtimes have it built in."""


class BidirectionalSequenceLSTM(Node, code=52, table=69):
    """Two `UnidirectionalSequenceLSTM`s, the second from the last step to the first.

    17 operands of each direction follow the input, then four states and the auxiliary ones.
    """

    input = operand()
    cell_activation = Attribute(Activation.NONE, 0)
    cell_clip = Attribute(0.0, 1)
    proj_clip = Attribute(0.0, 2)
    merge_outputs = Attribute(False, 3)
    time_major = Attribute(True, 4, absent=True)
    asymmetric_quantize_inputs = Attribute(False, 5)

    @property
    def result_count(self) -> int:
        return 1 if self.merge_outputs else 2


class GRU(Node, code=-5, table=251):
    """h = (1 - z) * n + z * h, for each step of the input.

    The gates z and r are logistic(input @ Wᵀ + h @ Rᵀ), and n = tanh(input @ Wᵀ + r * (h @ Rᵀ)).
    Each product may have a bias.
    """

    input = operand()
    hidden_hidden = operand()
    hidden_hidden_bias = optional_operand()
    hidden_input = operand()
    hidden_input_bias = optional_operand()
    state = operand()
    cell_activation = Attribute(Activation.NONE, 0)
    return_sequences = Attribute(False, 1)
    time_major = Attribute(False, 2)
