"""Operators that work element by element."""

from .._ir.node import Attribute, operand, variadic_operand
from .._ir.types import DType
from ._enums import Activation
from ._interfaces import _KeepsEqualAxes
from ._traits import AbsorbsActivation, Binary, Commutative, Comparison, Elementwise, Unary


class Arithmetic(Binary, AbsorbsActivation):
    """One of the four basic operations, and then a fused activation."""

    activation = Attribute(Activation.NONE, 0)


class Add(Arithmetic, Commutative, code=0, table=11):
    """x + y"""

    pot_scale_int16 = Attribute(True, 1, absent=True)


class Sub(Arithmetic, code=41, table=28):
    """x - y"""

    pot_scale_int16 = Attribute(True, 1, absent=True)


class Mul(Arithmetic, Commutative, code=18, table=21):
    """x * y"""


class Div(Arithmetic, code=42, table=29):
    """x / y"""


class Maximum(Binary, Commutative, code=55, table=39):
    """max(x, y)"""


class Minimum(Binary, Commutative, code=57, table=39):
    """min(x, y)"""


class SquaredDifference(Binary, Commutative, code=99, table=76):
    """(x - y)²"""


class Pow(Binary, code=78, table=56):
    """x ** y"""


class FloorDiv(Binary, code=90, table=65):
    """floor(x / y)"""


class FloorMod(Binary, code=95, table=72):
    """x - floor(x / y) * y"""


class PRelu(Binary, code=54):
    """x if x >= 0 else x * y"""


class Atan2(Binary, code=156, table=122):
    """The angle whose tangent is x / y, from -π to π."""


class LogicalOr(Binary, Commutative, code=84, table=60):
    """x or y"""


class LogicalAnd(Binary, Commutative, code=86, table=62):
    """x and y"""


class BitwiseXor(Binary, Commutative, code=160, table=125):
    """x ^ y"""


class RightShift(Binary, code=161, table=126):
    """x >> y"""


class Equal(Comparison, Commutative, code=71, table=53):
    """x == y"""


class NotEqual(Comparison, Commutative, code=72, table=54):
    """x != y"""


class Less(Comparison, code=58, table=41):
    """x < y"""


class LessEqual(Comparison, code=63, table=46):
    """x <= y"""


class Greater(Comparison, code=61, table=44):
    """x > y"""


class GreaterEqual(Comparison, code=62, table=45):
    """x >= y"""


class Abs(Unary, code=101, table=78):
    """abs(input)"""


class Neg(Unary, code=59, table=42):
    """-input"""


class Sign(Unary, code=158, table=123):
    """-1, 0 or 1, as the input is negative, zero or positive."""


class Floor(Unary, code=8):
    """floor(input)"""


class Ceil(Unary, code=104):
    """ceil(input)"""


class Round(Unary, code=116):
    """The nearest whole number; halves go to the even one."""


class Exp(Unary, code=47, table=33):
    """e ** input"""


class Log(Unary, code=73):
    """ln(input)"""


class Sqrt(Unary, code=75):
    """sqrt(input)"""


class Rsqrt(Unary, code=76):
    """1 / sqrt(input)"""


class Square(Unary, code=92, table=66):
    """input²"""


class Sin(Unary, code=66):
    """sin(input)"""


class Cos(Unary, code=108, table=84):
    """cos(input)"""


class LogicalNot(Unary, code=87, table=63):
    """not input"""


class ZerosLike(Unary, code=93, table=67):
    """Zeros, of the input's shape and type."""


class Real(Unary, code=134):
    """The real part of a complex input."""


class Imag(Unary, code=133):
    """The imaginary part of a complex input."""


class ComplexAbs(Unary, code=135):
    """sqrt(real(input)² + imag(input)²)"""


class Relu(Unary, _KeepsEqualAxes, code=19):
    """max(input, 0)"""


class Relu6(Unary, code=21):
    """min(max(input, 0), 6)"""


class ReluN1To1(Unary, code=20):
    """min(max(input, -1), 1)"""


class Relu0To1(Unary, code=152):
    """min(max(input, 0), 1)"""


class Elu(Unary, code=111):
    """input if input > 0 else exp(input) - 1"""


class Logistic(Unary, code=14):
    """1 / (1 + exp(-input))"""


class Tanh(Unary, code=28):
    """tanh(input)"""


class HardSwish(Unary, code=117, table=91):
    """input * relu6(input + 3) / 6"""


class Quantize(Unary, code=114, table=89):
    """round(input / scale) + zero_point, by the result's parameters. An integer input is rescaled."""


class Dequantize(Unary, code=6, table=38):
    """scale * (input - zero_point), by the input's parameters. A float16 input is widened."""


class LeakyRelu(Unary, _KeepsEqualAxes, code=98, table=75):
    """input if input > 0 else alpha * input"""

    alpha = Attribute(0.0, 0)


ERFC_P, ERFC_A = 0.3275911, (0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429)
"""erfc(z) = (a₁t + ... + a₅t⁵) exp(-z²) ± 1.5e-7, t = 1 / (1 + pz): Abramowitz and Stegun, 7.1.26.
Neither TFLite nor numpy has an erf."""


class Gelu(Unary, code=150, table=116):
    """input * (1 + erf(input / sqrt(2))) / 2

    If `approximate`, tanh(sqrt(2 / π) * (input + 0.044715 * input³)) stands for the erf.
    """

    approximate = Attribute(False, 0)


class Bucketize(Unary, code=147, table=115):
    """How many of the sorted `boundaries` are at most the input."""

    boundaries = Attribute[tuple[float, ...]]((), 0, wire="f")


class FakeQuant(Unary, code=80, table=58):
    """The input, rounded to the grid of `num_bits` bits from `min` to `max`, and still a float."""

    min = Attribute(0.0, 0)
    max = Attribute(0.0, 1)
    num_bits = Attribute(8, 2)
    narrow_range = Attribute(False, 3)


class Cast(Unary, code=53, table=37):
    """The input in the result's type; a float loses its fraction.

    The tensors' types decide. The options repeat them, and files often leave them out.
    """

    in_data_type = Attribute(DType.FLOAT32, 0)
    out_data_type = Attribute(DType.FLOAT32, 1)

    def complete(self) -> None:
        self.in_data_type, self.out_data_type = self.input.dtype, self.result.dtype


class AddN(Elementwise, code=106, table=82):
    """inputs[0] + inputs[1] + ..., all of one shape."""

    inputs = variadic_operand()


class SelectV2(Elementwise, code=123, table=98):
    """x if condition else y, with all three broadcast."""

    condition = operand()
    x = operand()
    y = operand()


ACTIVATION_OPERATORS: dict[Activation, type[Unary]] = {
    Activation.RELU: Relu,
    Activation.RELU6: Relu6,
    Activation.RELU_N1_TO_1: ReluN1To1,
    Activation.TANH: Tanh,
}
"""The operator that does by itself what a fused activation does."""
