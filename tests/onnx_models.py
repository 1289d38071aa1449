"""ONNX models from lines of its text form, and ONNX Runtime as the judge of their translation."""

import numpy as np
import onnx
import onnxruntime

import circle_core
from litert import run_on_litert


class Constant:
    """Marks an array as an initializer. Python's floats become float32."""

    def __init__(self, numbers, dtype=None):
        array = np.asarray(numbers, dtype)
        self.array = array.astype(np.float32) if array.dtype == np.float64 else array


def model_of(text, tensors, *, opset=22, open_axes=(), functions=""):
    """`text` has the nodes, whose outputs y and z are the graph's. The input x may have open axes."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "local": 1]>'
    model = onnx.parser.parse_model(f"{header} test () => () {{ {text} }} {functions}")
    graph = model.graph
    for name, tensor in tensors.items():
        if isinstance(tensor, Constant):
            graph.initializer.append(onnx.numpy_helper.from_array(tensor.array, name))
        else:
            dims = [
                f"n{n}" if name == "x" and n in open_axes else d for n, d in enumerate(tensor.shape)
            ]
            code = onnx.helper.np_dtype_to_tensor_dtype(tensor.dtype)
            graph.input.append(onnx.helper.make_tensor_value_info(name, code, dims))
    results = {name for node in graph.node for name in node.output}
    graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, sorted(results & {"y", "z"})))
    return model


def saved(model, folder):
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def converted(model, folder, **settings):
    """The module that a run writes, as it is read back."""
    circle_core.run(saved(model, folder), folder / "model.tflite", **settings)
    return circle_core.load((folder / "model.tflite").read_bytes())


def feeds_of(tensors):
    return {name: np.asarray(x) for name, x in tensors.items() if not isinstance(x, Constant)}


def run_on_onnxruntime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def assert_agree(model, module, feeds, atol=1e-5):
    found, wanted = run_on_litert(module, list(feeds.values())), run_on_onnxruntime(model, feeds)
    for ours, theirs in zip(found, wanted, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        np.testing.assert_allclose(ours.astype(float), theirs.astype(float), rtol=1e-4, atol=atol)


def assert_translates(folder, text, tensors, *, atol=1e-5, **how):
    """Gives the main graph of the result."""
    model = model_of(text, tensors, **how)
    module = converted(model, folder)
    assert_agree(model, module, feeds_of(tensors), atol)
    return module.main
