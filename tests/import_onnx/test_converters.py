import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import circle_core
from circle_core import Context, ModelError
from circle_core.testing import kinds, randn
from circle_interpreter.api import Interpreter


def saved(path, nodes, shape, **constants):
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path
    )
    return path


@pytest.mark.parametrize("groups", [1, 2, 4])
def test_convolutions_keep_their_values_and_lose_the_transposes_between_them(tmp_path, groups):
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["a"], pads=[1, 1, 1, 1], group=groups),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("Conv", ["b", "w"], ["y"], strides=[2, 1], group=groups),
    ]
    source = saved(tmp_path / "in.onnx", nodes, [1, 4, 7, 6], w=randn(4, 4 // groups, 3, 3))
    circle_core.run(source, tmp_path / "out.tflite")
    graph, x = circle_core.load(tmp_path / "out.tflite").main, randn(1, 4, 7, 6)
    assert len(graph) == 4
    assert kinds(graph).count("Transpose") == 2
    expected = onnxruntime.InferenceSession(source).run(None, {"x": x})
    np.testing.assert_allclose(
        Interpreter(Context.standalone()).run(graph, [x]), expected, atol=1e-4
    )


def test_all_unknown_operators_are_refused_in_one_message(tmp_path):
    nodes = [
        helper.make_node("Foo", ["x"], ["a"], "first"),
        helper.make_node("Bar", ["a"], ["y"], "second"),
    ]
    with pytest.raises(ModelError, match=r"(?s)Foo 'first'.*Bar 'second'"):
        circle_core.load(saved(tmp_path / "in.onnx", nodes, [2]))
