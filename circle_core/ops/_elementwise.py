"""Operators that work element by element."""

from .._ir.node import Attribute, operand, variadic_operand
from .._ir.types import DType
from ._enums import Activation
from ._interfaces import _KeepsEqualAxes
from ._traits import AbsorbsActivation, Binary, Commutative, Comparison, Elementwise, Unary


class Arithmetic(Binary, AbsorbsActivation):
    activation = Attribute(Activation.NONE, 0)


class Add(Arithmetic, Commutative, code=0, table=11):
    pot_scale_int16 = Attribute(True, 1, absent=True)


class Sub(Arithmetic, code=41, table=28):
    pot_scale_int16 = Attribute(True, 1, absent=True)


class Mul(Arithmetic, Commutative, code=18, table=21): ...


class Div(Arithmetic, code=42, table=29): ...


class Maximum(Binary, Commutative, code=55, table=39): ...


class Minimum(Binary, Commutative, code=57, table=39): ...


class SquaredDifference(Binary, Commutative, code=99, table=76): ...


class Pow(Binary, code=78, table=56): ...


class FloorDiv(Binary, code=90, table=65): ...


class FloorMod(Binary, code=95, table=72): ...


class PRelu(Binary, code=54): ...


class Atan2(Binary, code=156, table=122): ...


class LogicalOr(Binary, Commutative, code=84, table=60): ...


class LogicalAnd(Binary, Commutative, code=86, table=62): ...


class BitwiseXor(Binary, Commutative, code=160, table=125): ...


class RightShift(Binary, code=161, table=126): ...


class Equal(Comparison, Commutative, code=71, table=53): ...


class NotEqual(Comparison, Commutative, code=72, table=54): ...


class Less(Comparison, code=58, table=41): ...


class LessEqual(Comparison, code=63, table=46): ...


class Greater(Comparison, code=61, table=44): ...


class GreaterEqual(Comparison, code=62, table=45): ...


class Abs(Unary, code=101, table=78): ...


class Neg(Unary, code=59, table=42): ...


class Sign(Unary, code=158, table=123): ...


class Floor(Unary, code=8): ...


class Ceil(Unary, code=104): ...


class Round(Unary, code=116): ...


class Exp(Unary, code=47, table=33): ...


class Log(Unary, code=73): ...


class Sqrt(Unary, code=75): ...


class Rsqrt(Unary, code=76): ...


class Square(Unary, code=92, table=66): ...


class Sin(Unary, code=66): ...


class Cos(Unary, code=108, table=84): ...


class LogicalNot(Unary, code=87, table=63): ...


class ZerosLike(Unary, code=93, table=67): ...


class Real(Unary, code=134): ...


class Imag(Unary, code=133): ...


class ComplexAbs(Unary, code=135): ...


class Relu(Unary, _KeepsEqualAxes, code=19): ...


class Relu6(Unary, code=21): ...


class ReluN1To1(Unary, code=20): ...


class Relu0To1(Unary, code=152): ...


class Elu(Unary, code=111): ...


class Logistic(Unary, code=14): ...


class Tanh(Unary, code=28): ...


class HardSwish(Unary, code=117, table=91): ...


class Quantize(Unary, code=114, table=89): ...


class Dequantize(Unary, code=6, table=38): ...


class LeakyRelu(Unary, _KeepsEqualAxes, code=98, table=75):
    alpha = Attribute(0.0, 0)


class Gelu(Unary, code=150, table=116):
    approximate = Attribute(False, 0)


class Bucketize(Unary, code=147, table=115):
    boundaries = Attribute[tuple[float, ...]]((), 0, wire="f")


class FakeQuant(Unary, code=80, table=58):
    min = Attribute(0.0, 0)
    max = Attribute(0.0, 1)
    num_bits = Attribute(8, 2)
    narrow_range = Attribute(False, 3)


class Cast(Unary, code=53, table=37):
    """The tensors' types decide. The options repeat them, and files often leave them out."""

    in_data_type = Attribute(DType.FLOAT32, 0)
    out_data_type = Attribute(DType.FLOAT32, 1)

    def complete(self) -> None:
        self.in_data_type, self.out_data_type = self.input.dtype, self.result.dtype


class AddN(Elementwise, code=106, table=82):
    inputs = variadic_operand()


class SelectV2(Elementwise, code=123, table=98):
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
