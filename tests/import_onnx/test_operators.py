"""Each operator on LiteRT against ONNX Runtime, with static shapes and with open ones."""

# ruff: noqa: E501  # a case is a line
import numpy as np
import pytest

from circle_core import ModelError
from circle_core.testing import kinds, randn
from litert import run_on_litert
from onnx_models import Constant as C
from onnx_models import assert_translates, converted, model_of

IMAGE, ROWS, STEPS = randn(2, 4, 7, 6), randn(3, 4, 5), randn(4, 2, 3)
BYTES = np.array([[0, 3, 200], [255, 17, 128]], np.uint8)
LAST = 2**63 - 1


def case(text, open_axes=(), opset=22, **tensors):
    """`open_axes` are those of x that the operator can leave open."""
    return pytest.param(text, tensors, opset, open_axes, id=text[:70])


def weights(*shape):
    return C(randn(*shape) / 2)


def ints(*numbers):
    return np.array(numbers, np.int64)


NHW = 0, 2, 3
# fmt: off
CASES = [
    case("y = Conv<pads=[1,0,2,1], strides=[2,1], group=2>(x, w, b)", NHW, x=IMAGE, w=weights(6, 2, 3, 2), b=weights(6)),
    case('y = Conv<auto_pad="SAME_LOWER", group=4>(x, w)', x=IMAGE, w=weights(8, 1, 2, 2)),
    case("y = Conv<dilations=[2]>(x, w)", x=ROWS, w=randn(2, 4, 2)),
    case("y = Conv<group=2, pads=[1,0,0,1,0,1]>(x, w)", x=randn(1, 4, 3, 4, 3), w=weights(2, 2, 2, 2, 2)),
    case("y = ConvTranspose<strides=[2,3], pads=[1,0,1,2], output_padding=[1,0]>(x, w, b)", NHW, x=IMAGE, w=weights(4, 3, 3, 3), b=weights(3)),
    case("y = ConvTranspose<strides=[2], dilations=[2], group=2>(x, w)", x=ROWS, w=weights(4, 3, 2)),
    case("y = ConvTranspose<strides=[2,2], output_shape=[14,12]>(x, w)", x=IMAGE, w=weights(4, 1, 3, 3)),
    case("y = MaxPool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1>(x)", NHW, x=IMAGE - 5),
    case("y = MaxPool<kernel_shape=[2,2], dilations=[2,1], pads=[1,1,0,1]>(x)", x=IMAGE - 5),
    case("y = AveragePool<kernel_shape=[3,2], strides=[2,2], pads=[2,0,1,1], ceil_mode=1>(x)", x=IMAGE),
    case("y = AveragePool<kernel_shape=[3], pads=[1,1], count_include_pad=1>(x)", x=ROWS),
    case("y = GlobalAveragePool(x) z = GlobalMaxPool(x)", NHW, x=IMAGE),
    case('y = Resize<mode="linear">(x, , s)', NHW, x=IMAGE, s=C([1, 1, 2, 3.0])),
    case('y = Resize<mode="cubic", antialias=1, exclude_outside=1>(x, , s)', x=IMAGE, s=C([1, 1, 0.6, 0.5])),
    case('y = Resize<nearest_mode="ceil", coordinate_transformation_mode="align_corners">(x, , , s)', x=ROWS, s=C([3, 4, 8])),
    case('y = Resize<mode="linear", coordinate_transformation_mode="tf_crop_and_resize", extrapolation_value=9.0>(x, r, , s)', x=IMAGE, r=C([0, 0, 0.3, 0.2, 1, 1, 1.3, 0.9]), s=C([2, 4, 4, 3])),
    case("y = Upsample(x, s)", NHW, opset=9, x=IMAGE, s=C([1, 1, 2, 2.0])),
    case('y = GridSample<mode="cubic", padding_mode="reflection">(x, g)', x=IMAGE, g=randn(2, 3, 3, 2)),
    case("y = GridSample<align_corners=1>(x, g)", NHW, x=IMAGE, g=randn(2, 3, 3, 2)),
    case("y = BatchNormalization(x, s, b, b, v)", x=IMAGE, s=weights(4), b=weights(4), v=C([1, 2, 3, 4.0])),
    case("y = InstanceNormalization(x, s, s) z = GroupNormalization<num_groups=2>(x, s, s)", NHW, x=IMAGE, s=weights(4)),
    case("y, m, z = LayerNormalization<axis=1>(x, s, s)", (0,), x=ROWS, s=weights(4, 5)),
    case("y = RMSNormalization(x, s) z = LpNormalization<p=1, axis=1>(x)", opset=23, x=ROWS, s=weights(5)),
    case("y = LRN<size=3, alpha=0.5>(x)", x=IMAGE),
    case("y = Gemm<transA=1, transB=1, alpha=0.5, beta=2.0>(x, w, b)", x=ROWS[0], w=weights(2, 4), b=weights(5, 1)),
    case("y = MatMul(x, v) z = MatMul(u, x)", (0,), x=ROWS, v=randn(5), u=weights(2, 1, 3, 4)),
    case("y = MatMul(x, w)", x=randn(2, 0), w=randn(0, 3)),
    case('y = Einsum<equation="bij,kj,ii->kb">(x, w, u)', (0,), x=ROWS, w=randn(2, 5), u=randn(4, 4)),
    case("y = RotaryEmbedding<interleaved=1, rotary_embedding_dim=4>(x, c, s, p)", opset=23, x=IMAGE, c=weights(9, 2), s=C(randn(2, 9).T), p=np.arange(14).reshape(2, 7) % 9),
    case("y = Attention<is_causal=1>(x, k, k)", opset=23, x=IMAGE, k=randn(2, 2, 7, 6)),
    case("y = Softmax<axis=1>(x) z = LogSoftmax(x)", (0, 2), opset=11, x=ROWS),
    case("y = Softmax<axis=1>(x) z = Hardmax<axis=0>(x)", (0, 2), x=ROWS),
    case("y = ReduceLogSumExp<keepdims=0>(x, a) z = ReduceL2(x, a)", x=100 * ROWS, a=C([-1, 0])),
    case("y = ReduceMax(x, a) z = ReduceSum(x, a)", x=randn(2, 0), a=C([1])),
    case("y = ArgMin<axis=1, select_last_index=1>(x) z = CumSum<reverse=1, exclusive=1>(x, a)", (0, 1), x=ROWS.round(), a=C(1)),
    case("y, z = TopK<axis=1, largest=0>(x, k)", (0, 1), x=ROWS.round().astype(np.int64), k=ints(2)),
    case("y = Reshape(x, s) z = Flatten<axis=-1>(x)", (0, 1), x=ROWS, s=ints(0, -1, 2)),
    case("y = Expand(x, s) z = Tile(x, s)", (0, 1), x=ROWS[:, :1], s=ints(1, 2, 5)),
    case("y = Slice(x, b, e, a, s)", (0, 2), x=ROWS, b=C([-9, 1]), e=C([-LAST, LAST]), a=C([0, -1]), s=C([-1, 2])),
    case("y = Slice(x, b, e)", x=ROWS, b=ints(-2, 1), e=ints(LAST, -1)),
    case("y, z = Split<axis=2, num_outputs=2>(x)", (2,), x=ROWS),
    case("y = Pad(x, p, v)", (1,), x=ROWS, p=ints(0, -1, 2, 1, 2, -6), v=C(7.0)),
    case('y = Pad<mode="wrap">(x, p) z = Pad<mode="reflect">(x, p)', (1, 2), x=ROWS, p=C([0, -1, 2, 0, 2, 1])),
    case('y = Pad<mode="edge", pads=[0,1,0,0,2,3]>(x)', opset=7, x=ROWS),
    case('y = DepthToSpace<blocksize=2, mode="CRD">(x) z = SpaceToDepth<blocksize=2>(y)', NHW, x=randn(2, 8, 2, 3)),
    case("y = Concat<axis=1>(x, w)", (0,), x=randn(0, 3), w=randn(0, 4)),
    case("a = Cast<to=7>(s) y = Reshape(x, a)", x=ROWS, s=np.int32([0, -1])),
    case("y = Trilu(x, k) z = Trilu<upper=0>(x, j)", x=ROWS, k=np.array(2**32), j=C(-(2**40))),
    case("y = OneHot(x, d, v) z = Range(a, b, c)", x=ints(2**32 + 1, 1), d=C(3), v=C([0, 1.0]), a=np.array(7, np.int16), b=C(50, np.int16), c=C(9, np.int16)),
    case("n = Size(x) y = Div(n, d) a = Cast<to=7>(i) z = Div(a, d)", (0,), x=ROWS, d=C(7), i=np.int32([-20, 2**31 - 1])),
    case("y = Gather<axis=1>(x, i)", (0, 1), x=ROWS, i=ints([-1, 0], [2, -4])),
    case("y = GatherElements<axis=2>(x, i) z = GatherND<batch_dims=1>(x, j)", (1,), x=ROWS, i=ints([[-1, 0], [2, 3]]), j=ints([1, -1], [0, 2], [3, 3])),
    case('y = ScatterND(x, i, u) z = ScatterND<reduction="mul">(x, i, u)', (0,), x=ROWS, i=ints([0, 1], [-1, 2]), u=randn(2, 5)),
    case('y = ScatterElements<axis=1, reduction="add">(x, i, u)', x=ROWS[0], i=ints([1, 1, -1]), u=randn(1, 3)),
    case("y = NonZero(x) z = Compress<axis=1>(x, c)", x=ROWS.round(), c=np.array([True, False, True])),
    case("y = OneHot<axis=0>(x, d, v)", x=ints(1, -1, 7), d=C(4), v=C([-1, 2.0])),
    case("y = Trilu<upper=0>(x, k)", (1, 2), x=ROWS, k=np.array(-1)),
    case("n = Size(x) y = Range(a, n, a) s = Shape<start=1>(x) z = ConstantOfShape(s)", (1,), x=ROWS, a=C(7)),
    case("y = Erf(x)", x=np.linspace(-6, 6, 999, dtype=np.float32)),
    case("y = Softplus(x) z = Mish(x)", x=60 * ROWS),
    case("y = Selu(x) z = Celu<alpha=2.0>(x)", x=ROWS),
    case("y = HardSigmoid(x) z = PRelu(x, a)", x=4 * ROWS, a=weights(4, 1)),
    case("a = Tanh(x) y = Asin(a) b = Acos(a) c = Atan(x) z = Sum(b, c, x)", x=ROWS / 2),
    case("y = Clip(x, , h) z = Pow(x, e)", x=ROWS, h=C(0.5), e=C(3)),
    case("y = Div(x, d) z = Mod<fmod=1>(x, d)", x=np.array([-7, 7, -8], np.int32), d=np.array([2, -2, 3], np.int32)),
    case("a = Abs(x) y = Add(a, x) z = Less(x, y)", x=BYTES),
    case("h = Cast<to=10>(x) y = Cast<to=1>(h) z = Cast<to=7>(x)", x=1000 * ROWS),
    case('y, z = GRU<hidden_size=2, direction="bidirectional", linear_before_reset=1>(x, w, r, b)', (0, 1), x=STEPS, w=weights(2, 6, 3), r=weights(2, 6, 2), b=weights(2, 12)),
    case('y, z = RNN<hidden_size=2, activations=["Relu"]>(x, w, r, , , h)', x=STEPS[:1], w=weights(1, 2, 3), r=weights(1, 2, 2), h=randn(1, 2, 2)),
    case('y, h, z = LSTM<hidden_size=2, direction="reverse", clip=0.3>(x, w, r, b, n, c, c, p)', (0,), x=STEPS, w=weights(1, 8, 3), r=weights(1, 8, 2), b=weights(1, 16), n=np.array([2, 4], np.int32), c=randn(1, 2, 2), p=weights(1, 6)),
    case("y = NonMaxSuppression(x, s, n, t)", x=abs(randn(2, 9, 4) * 2).round(), s=randn(2, 2, 9), n=C([LAST]), t=C([0.25])),
    case("q, s, n = DynamicQuantizeLinear(x) y = MatMulInteger(q, w, n) z = Identity(s)", x=ROWS, w=C(40 * randn(5, 3), np.int8)),
    case("y = com.microsoft.QGemm(x, s, n, w, s, n)", x=np.int8([[-5, 7]]), s=C(0.1), n=C(0, np.int8), w=C([[3], [-4]], np.int8)),
    case("y = QuantizeLinear<axis=1>(x, s, n) z = DequantizeLinear<axis=1>(y, s, n)", x=ROWS, s=C([0.1, 0.01, 0.2, 1]), n=C([3, 200, 0, 9], np.uint8)),
    case("q = QuantizeLinear(x, s) y = Concat<axis=0>(q, b) z = Cast<to=1>(q)", x=ROWS[0, :2, :3], s=C(0.013), b=BYTES),
]
# fmt: on


@pytest.mark.parametrize(("text", "tensors", "opset", "open_axes"), CASES)
def test_an_operator_gives_what_onnx_runtime_gives(tmp_path, text, tensors, opset, open_axes):
    assert_translates(tmp_path, text, tensors, opset=opset)
    if open_axes:
        graph = assert_translates(tmp_path, text, tensors, opset=opset, open_axes=open_axes)
        assert all(graph.inputs[0].shape[axis] is None for axis in open_axes)


@pytest.mark.parametrize(
    ("operators", "inputs"),
    [
        ("Abs Ceil Cos Elu Exp Floor Gelu HardSwish IsInf IsNaN LeakyRelu Neg Reciprocal Round Sigmoid Sign Sin Softsign Tan", "x"),
        ("Log Sqrt ReduceLogSum", "p"),
        ("ReduceL1 ReduceMean ReduceMin ReduceProd ReduceSumSquare", "x"),
        ("Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min", "x, w"),
        ("And Or Xor", "a, b"),
    ],
)  # fmt: skip
def test_the_operators_without_attributes(tmp_path, operators, inputs):
    x, w = np.float32([-2.5, -0.3, 0.5, 1.7]), np.float32([1, -0.3, -4, 2])
    tensors = {"x": x, "w": w, "p": abs(x), "a": x > 0, "b": w > 0}
    names = operators.split()
    text = " ".join(f"r{name} = {name}({inputs}) {name} = Cast<to=1>(r{name})" for name in names)
    assert_translates(tmp_path, f"{text} y = Concat<axis=0>({', '.join(names)})", tensors)


@pytest.mark.parametrize(
    ("attributes", "scale", "operator"),
    [
        ('mode="nearest"', 2, "ResizeNearestNeighbor"),
        ('mode="linear"', 2, "ResizeBilinear"),
        ('mode="linear", coordinate_transformation_mode="align_corners"', 1.5, "ResizeBilinear"),
        ('mode="linear"', 1.5, "Gather"),  # 7 * 1.5 is rounded, and the builtin knows only sizes
    ],
)
def test_a_resize_is_builtin_only_where_that_samples_alike(tmp_path, attributes, scale, operator):
    tensors = {"x": IMAGE, "s": C([1.0, 1, scale, scale])}
    assert operator in kinds(
        assert_translates(tmp_path, f"y = Resize<{attributes}>(x, , s)", tensors)
    )


def test_sums_of_bytes_stay_exact_beyond_the_integers_of_float32(tmp_path):
    tensors = {"x": np.full((1, 1101), 255, np.uint8), "w": C(np.full((1101, 1), 63), np.int8)}
    module = converted(model_of("y = MatMulInteger(x, w)", tensors), tmp_path)
    assert run_on_litert(module, [tensors["x"]])[0].item() == 1101 * 255 * 63


@pytest.mark.parametrize(
    ("text", "tensors", "expected"),
    [
        ("y = com.microsoft.QLinearAdd(x, s, , x, s, , s)", {"x": np.int8([-5, 7]), "s": C(0.1)}, np.int8([-10, 14])),
        ("y = ArgMax(x)", {"x": np.int16([-5, 700, 3])}, ints(1)),
        (
            "y = MatMulInteger(x, w, n, m)",
            {"x": BYTES[:, None], "w": C(np.full((2, 3, 1), 5), np.uint8), "n": C([[[1]], [[2]]], np.uint8), "m": C([[[3]], [[4]]], np.uint8)},
            np.int32([[[(203 - 3) * 2]], [[(400 - 6) * 1]]]),
        ),
    ],
)  # fmt: skip
def test_forms_that_onnx_runtime_lacks(tmp_path, text, tensors, expected):
    (found,) = run_on_litert(converted(model_of(text, tensors), tmp_path), [tensors["x"]])
    np.testing.assert_array_equal(found, expected, strict=True)


def test_an_old_opset_is_refused_only_for_operators_that_have_changed(tmp_path):
    tensors = {"x": randn(1, 3, 3, 3), "s": weights(3)}
    with pytest.raises(ModelError, match="PRelu 'y': its meaning before opset 7"):
        converted(model_of("y = PRelu(x, s)", tensors, opset=6), tmp_path)
    module = converted(model_of("y = Neg(x)", tensors, opset=6), tmp_path)
    np.testing.assert_array_equal(run_on_litert(module, [tensors["x"]])[0], -tensors["x"])


def test_pytorchs_half_pixels_are_not_litert_s_for_a_result_of_one_element(tmp_path):
    text = (
        'y = Resize<mode="linear", coordinate_transformation_mode="pytorch_half_pixel">(x, , , s)'
    )
    tensors = {"x": IMAGE, "s": C([2, 4, 1, 1])}
    assert_translates(tmp_path, text, tensors)
    with pytest.raises(ModelError, match="--input-shapes may settle that"):
        converted(model_of(text, tensors, open_axes=[2, 3]), tmp_path)


@pytest.mark.parametrize(
    ("text", "tensors", "reason"),
    [
        ("y, z = MaxPool<kernel_shape=[2,2]>(x)", {}, "no translation of its output 'z'"),
        ("y = Relu<leak=1>(x)", {}, "no translation of its attribute 'leak'"),
        (
            "y = MaxPool<kernel_shape=[2,2], tilt=1>(x)",
            {},
            "no translation of its attribute 'tilt'",
        ),
        ("y = Conv(x)", {}, "it lacks 'weights'"),
        ("y = Conv(x, w)", {"w": weights(1, 3, 1, 1)}, "the 3 channels that its filter is for"),
        ("y = Dropout(x, , t)", {"t": C(True)}, "training mode"),
        ("y = Div(i, i)", {"i": ints(1)}, "cannot divide int64"),
        ("a = Cast<to=7>(x) y = Div(a, i)", {"i": C(7)}, "cannot divide int64"),
        (
            "a = Cast<to=7>(i) b = Mul(a, a) y = Div(b, a)",
            {"i": np.int32([1])},
            "cannot divide int64",
        ),
        ("a = Cast<to=7>(x) y = ArgMax(a)", {}, "ArgMax 'y/ArgMax': no int64 kernel"),
        ("y, a, b, c, d = BatchNormalization(x, s, s, s, s)", {"s": weights(4)}, "training mode"),
        (
            "y = com.microsoft.QGemm(b, s, n, b, s, n, , s)",
            {"b": BYTES[:, :2], "s": C(0.1), "n": C(0, np.uint8)},
            "only one of a scale and a zero point",
        ),
        ("d = Cast<to=11>(x) e = Exp(d) y = Cast<to=1>(e)", {}, "doesn't compute with float64"),
        ("y = Cast<to=16>(x)", {}, "cannot round to bfloat16"),
        ("y = Gather(x, i)", {"i": C([2])}, "outside an axis of 2"),
        ("y = Squeeze(x, i)", {"i": ints(0)}, "'i' must be a constant"),
        ("y = Resize(x, , s)", {"s": randn(4)}, "'s' is not a constant"),
        ("y = Pow(i, i)", {"i": ints(2)}, "the target litert cannot run Pow 'y'"),
    ],
)
def test_what_has_no_exact_translation_is_refused(tmp_path, text, tensors, reason):
    with pytest.raises(ModelError, match=reason):
        converted(model_of(text, {"x": IMAGE, **tensors}), tmp_path)
    assert not (tmp_path / "model.tflite").exists()
