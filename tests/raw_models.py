"""Model files made with the schemas' own generated classes, so that our reader is judged from outside."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as tflite


def make(kind, **fields):
    table = getattr(tflite, f"{kind}T")()
    for name, held in fields.items():
        assert hasattr(table, name), name
        setattr(table, name, held)
    return table


def buffer(data):
    return make("Buffer", data=np.frombuffer(np.asarray(data).tobytes(), np.uint8))


def adder():
    """sum = x + weights, for tests to vary."""
    tensors = [
        make("Tensor", name="x", shape=[2, 3]),
        make("Tensor", name="weights", shape=[3], buffer=1),
        make("Tensor", name="sum", shape=[2, 3]),
    ]
    add = make(
        "Operator",
        inputs=[0, 1],
        outputs=[2],
        builtinOptionsType=11,
        builtinOptions=make("AddOptions"),
    )
    return make(
        "Model",
        version=3,
        operatorCodes=[make("OperatorCode")],
        subgraphs=[
            make("SubGraph", name="main", tensors=tensors, inputs=[0], outputs=[2], operators=[add])
        ],
        buffers=[make("Buffer"), buffer(np.float32([1, 2, 3]))],
    )


def pack(model, identifier=b"TFL3"):
    out = flatbuffers.Builder()
    out.Finish(model.Pack(out), file_identifier=identifier)
    return bytes(out.Output())


def unpack(raw):
    return tflite.ModelT.InitFromPackedBuf(raw, 0)


def plain(item):
    """Generated objects as dicts and lists that compare; absent and empty are alike."""
    if isinstance(item, list | np.ndarray):
        return [plain(part) for part in item] or None
    if hasattr(item, "Pack"):
        return {name: plain(part) for name, part in vars(item).items()}
    return item or None


class Handmade:
    """Stands in for a generated table, with the slots that `fill(builder)` returns a function for."""

    def __init__(self, slots, fill):
        self.slots, self.fill = slots, fill

    def Pack(self, out):
        add_fields = self.fill(out)
        out.StartObject(self.slots)
        add_fields()
        return out.EndObject()
