"""A kit for testing passes: build a graph in a few lines, and say what a pass must do to it.

def test_negations_cancel():
    graph = trace(lambda g, x: g.abs(g.neg(g.neg(x))), f32(2, 3))
    assert_rewrites(CancelNegations(), graph, into=["Abs"])

Wherever it takes `plugins`, those are plugins that aren't installed, each by its file or module.
"""

from __future__ import annotations

import difflib
import os
import re
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import Array, Context, DType, Graph, Module, Pass, Pipeline, QParam, TensorType, Value
from ._errors import ModelError
from ._files.cir import decoded, from_text
from ._files.custom import recognise_custom_operators
from ._ir.text import graph_text
from ._ir.types import Dim
from ._run.pipeline import PluginNames
from ._run.verification import verify

__all__ = [
    "assert_before_and_after",
    "assert_rewrites",
    "assert_same_values",
    "assert_text",
    "assert_unchanged",
    "f32",
    "i32",
    "kinds",
    "quantized",
    "randn",
    "random_inputs",
    "tensor",
    "trace",
]  # fmt: skip

Evaluate = Callable[[Module, Sequence[Array]], Sequence[Array]]
_DYNAMIC_SIZE = 3
_AFTER = re.compile(r"(?im)^[ \t]*//[ \t]*after:?[ \t\r]*$")


def tensor(dtype: DType, *shape: Dim) -> TensorType:
    """The type of an input for `trace`. None is an unknown dimension."""
    return TensorType(dtype, shape)


def f32(*shape: Dim) -> TensorType:
    """The type of a float32 input."""
    return TensorType(DType.FLOAT32, shape)


def i32(*shape: Dim) -> TensorType:
    """The type of an int32 input."""
    return TensorType(DType.INT32, shape)


def quantized(dtype: DType, *shape: Dim, scale: float = 0.1, zero_point: int = 0) -> Value:
    """A quantized input for `trace`."""
    return Value(dtype, shape, qparam=QParam(scale, zero_point))


def randn(*shape: int, seed: int = 0) -> Array:
    """Normal float32 numbers: always the same ones for a shape and a seed."""
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def trace(
    function: Callable[..., Value | Sequence[Value]],
    *inputs: TensorType | Value,
    plugins: PluginNames = (),
) -> Graph:
    """The graph that `function(builder, *inputs)` builds, as the main graph of a new module."""
    graph = Module([Graph()]).main
    build = Context.standalone(plugins=plugins).builder(graph)
    for given in inputs:
        build.input(given.dtype, given.shape, qparam=getattr(given, "qparam", None))
    outputs = function(build, *graph.inputs)
    graph.outputs = [outputs] if isinstance(outputs, Value) else outputs
    return graph


def kinds(graph: Graph) -> list[str]:
    """The names of the operators, in order."""
    return [node.kind for node in graph]


def random_inputs(graph: Graph, seed: int = 0) -> list[Array]:
    """An array for each input. Unknown dimensions are 3, and plain integers 0 or 1."""
    rng = np.random.default_rng(seed)

    def sample(value: Value) -> Array:
        shape = [_DYNAMIC_SIZE if dim is None else dim for dim in value.shape]
        if value.dtype.is_float:
            return np.asarray(rng.normal(0, 2, shape), value.dtype.numpy)
        low, high = value.dtype.limits if value.is_quantized else (0, 1)
        return np.asarray(rng.integers(low, high, shape, endpoint=True), value.dtype.numpy)

    return list(map(sample, graph.inputs))


def assert_text(graph: Graph, expected: str) -> None:
    """The graph prints as `expected`, with its values numbered. Indentation is ignored."""
    __tracebackhide__ = True
    _assert_same_text(
        textwrap.dedent(expected).strip(), graph_text(graph, names=False), "the graph differs"
    )


def assert_same_values(
    before: Graph,
    after: Graph,
    *,
    inputs: Sequence[Array] | None = None,
    tolerance: float = 1e-4,
    evaluate: Evaluate | None = None,
    plugins: PluginNames = (),
) -> None:
    """Both graphs give the same outputs: floats within `tolerance` of the largest, others exactly.

    Args:
        evaluate: Runs a module on inputs. By default an installed plugin does.
    """
    __tracebackhide__ = True
    evaluate = evaluate or partial(_evaluate, Context.standalone(plugins=plugins))
    inputs = random_inputs(before) if inputs is None else inputs
    expected, actual = (evaluate(_module(graph), inputs) for graph in (before, after))
    if len(expected) != len(actual):
        raise AssertionError(f"{len(actual)} outputs, expected {len(expected)}")
    for number, (wanted, found) in enumerate(zip(expected, actual, strict=True)):
        message = f"output {number} has changed, from\n{before}\nto\n{after}"
        if (found.shape, found.dtype) != (wanted.shape, wanted.dtype):
            raise AssertionError(message)
        if wanted.dtype.kind == "f":
            largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            np.testing.assert_allclose(found, wanted, 0, tolerance * largest, err_msg=message)
        else:
            np.testing.assert_array_equal(found, wanted, err_msg=message)


def assert_rewrites(
    change: Pass | Pipeline,
    graph: Graph,
    *,
    into: Sequence[str] | str | None = None,
    same_values: bool = True,
    **comparison: Any,
) -> None:
    """The pass changes `graph`, says so, leaves it consistent, and keeps its values.

    Args:
        into: The names of the operators that must be left, or the text that `assert_text` takes.
        comparison: Arguments for `assert_same_values`.
    """
    __tracebackhide__ = True
    before = _module(graph).copy().main
    reported, reasons = _apply(change, graph)
    if str(_module(graph)) == str(_module(before)):
        raise AssertionError("\n".join(["nothing was changed in", str(graph), *reasons]))
    if not reported:
        raise AssertionError("the pass changed the graph, but returned False")
    verify(_module(graph), _context_of(change))
    if isinstance(into, str):
        assert_text(graph, into)
    elif into is not None and kinds(graph) != list(into):
        raise AssertionError("\n".join([f"expected {list(into)}, but it is", str(graph), *reasons]))
    if same_values:
        assert_same_values(before, graph, **{"plugins": _local_plugins(change), **comparison})


def assert_unchanged(change: Pass | Pipeline, graph: Graph) -> None:
    """The pass leaves `graph` as it is, and says so."""
    __tracebackhide__ = True
    before = str(graph)
    reported, _ = _apply(change, graph)
    _assert_same_text(before, str(graph), "the graph was changed")
    if reported:
        raise AssertionError("the pass changed nothing, but returned True")


def assert_before_and_after(
    change: Pass | Pipeline, case: str | os.PathLike[str], **comparison: Any
) -> None:
    """The pass turns the model above the line `// after` into the one below, and keeps its values.

    Without that line it must leave the model as it is. The names of values don't count.

    Args:
        case: A `.cir` file, or its text.
        comparison: Arguments for `assert_rewrites`.
    """
    __tracebackhide__ = True
    before, *expected = _models_of(case)
    for module in (before, *expected):
        recognise_custom_operators(module, _context_of(change).collect("circle_operators"))
    if not expected:
        assert_unchanged(change, before.main)
        return
    assert_rewrites(change, before.main, **comparison)
    _assert_same_text(_structure(expected[0]), _structure(before), "the result differs")


def _models_of(case: str | os.PathLike[str]) -> list[Module]:
    is_text = isinstance(case, str) and "\n" in case
    try:
        first, *rest = _AFTER.split(str(case) if is_text else decoded(Path(case).read_bytes()), 1)
        lines_above = "\n" * first.count("\n")  # so that a fault has its line in the whole case
        return [from_text(first), *(from_text(lines_above + part) for part in rest)]
    except ModelError as error:
        raise ModelError(f"{'the case' if is_text else case}: {error}") from error


def _structure(module: Module) -> str:
    return "\n".join(graph_text(graph, names=False) for graph in module.graphs)


def _local_plugins(change: Pass | Pipeline) -> list[str]:
    registry = change.context.registry if isinstance(change, Pass) else change._registry(None)
    return list(registry._local_names)


def _context_of(change: Pass | Pipeline) -> Context:
    if isinstance(change, Pass):
        return change.context
    return Context.standalone(plugins=_local_plugins(change))


def _apply(change: Pass | Pipeline, graph: Graph) -> tuple[bool, list[str]]:
    if isinstance(change, Pipeline):
        report = change.run(_module(graph), explain=change.passes)
        return bool(report.changes), report.declined
    return change.run_module(_module(graph)), change.context.report.declined


def _module(graph: Graph) -> Module:
    return graph.module or Module([graph])


def _evaluate(context: Context, module: Module, inputs: Sequence[Array]) -> Sequence[Array]:
    outputs: list[Array] | None = context.registry.call(
        "circle_evaluate", context.plugins, context=context, module=module, inputs=inputs
    )
    if outputs is None:
        raise AssertionError("no installed plugin can run a model; pass `evaluate`")
    return outputs


def _assert_same_text(expected: str, actual: str, complaint: str) -> None:
    __tracebackhide__ = True
    wanted, found = ([line.strip() for line in text.splitlines()] for text in (expected, actual))
    if wanted != found:
        diff = difflib.unified_diff(wanted, found, "expected", "actual", lineterm="")
        raise AssertionError("\n".join([complaint, *diff]))
