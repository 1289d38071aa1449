"""Small transformers' parts, in the forms that exporters write, with the outliers of real ones."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from circle_core import Signature, ops, to_bytes
from circle_core.testing import f32, randn, trace

WIDTH = 64


def weights(outputs=WIDTH, inputs=WIDTH, seed=0):
    return randn(outputs, inputs, seed=seed) / np.float32(inputs**0.5)


def correlated(count, tokens, seed):
    """Tokens that have a few strong directions, on which error feedback gains much."""
    strong = randn(count, 1, tokens, 4, seed=seed) @ randn(4, WIDTH, seed=99)
    return strong + np.float32(0.05) * randn(count, 1, tokens, WIDTH, seed=seed + 50)


def with_loud_token(count, seed, size=300):
    """One channel of the first token is far beyond all other numbers."""
    tokens = randn(count, 1, 16, WIDTH, seed=seed).copy()
    tokens[:, :, 0, 3] = size
    return tokens


def rms_norm(g, x):
    return g.mul(x, g.rsqrt(g.add(g.mean(g.mul(x, x), [-1], keep_dims=True), 1e-6)))


def composite(g, body, *operands):
    index = g.graph.module.add(trace(body, *(each.type for each in operands)))
    types = [value.type for value in g.graph.module.graphs[index].outputs]
    node = g.node(
        ops.StablehloComposite, *operands, types=types, decomposition_subgraph_index=index
    )
    node.name = "odml.test"
    return node.result


def prefill_and_decode(body):
    """Two signatures that compute the same with the same weights, for 16 tokens and for 1."""
    module = trace(body, f32(1, 16, WIDTH)).module
    module.add(trace(body, f32(1, 1, WIDTH)))
    prefill, decode = module.graphs
    for first, second in zip(prefill, decode, strict=True):
        if isinstance(first, ops.FullyConnected):
            second.filter = first.filter.copy()
    module.signatures = [
        Signature(key, index, {"x": 0}, {"y": 0}) for index, key in enumerate(["prefill", "decode"])
    ]
    return module


def call(module, key, x, resolver=OpResolverType.AUTO):
    runner = Interpreter(
        model_content=to_bytes(module, ".tflite"), experimental_op_resolver_type=resolver
    )
    return runner.get_signature_runner(key)(x=x)["y"]
