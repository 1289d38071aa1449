"""The core of circle-run: the IR, the file formats, passes and rewrites, and plugins.

Public are the names below, and the modules `ops`, `patterns`, `hookspecs` and `testing`.
"""

from . import _interrupts, _collector  # noqa: F401  # isort: skip

# isort: split
from . import ops
from ._cli.command import run_command
from ._edit.builder import Builder
from ._edit.outlining import Region, partition
from ._edit.transaction import Declined, Transaction, require, require_plain
from ._errors import (
    CircleError,
    ModelError,
    NotStatic,
    PluginError,
    UsageError,
    first_few,
    import_extra,
    printable,
    unknown,
)
from ._files.cir import from_text, to_text
from ._files.formats import FileFormat, to_bytes
from ._files.json_file import read_json
from ._files.output import atomic_output
from ._files.runtime import Runtime
from ._files.writer import numbered_tensors
from ._ir.graph import Graph
from ._ir.inference import Inference, ShapeRule, TypeRule
from ._ir.module import Module, Signature
from ._ir.node import Attribute, Node, operand, optional_operand, variadic_operand
from ._ir.qparam import QParam, QuantizationDetails, Rounding
from ._ir.sparsity import SparseLevel, Sparsity
from ._ir.types import Array, Dim, DType, Shape, TensorType, shape_signature, shape_text
from ._ir.value import Value
from ._ir.visitor import NodeVisitor, OpTable, visits
from ._limits import MAX_COMPUTED_BYTES, MAX_RANK
from ._passes.base import Pass, Phase
from ._passes.context import Context
from ._passes.kernel import Kernel, Precision, Tie
from ._passes.report import Report
from ._passes.rewrite import Rewrite
from ._passes.targets import Target
from ._plugins.declarations import API_VERSION, Option, Plugin
from ._plugins.registry import Registry
from ._plugins.settings import destination, setting
from ._run.files import load, save
from ._run.pipeline import Pipeline, run
from ._run.planning import Step
from ._run.verification import verify
from .hookspecs import hookimpl, hookspec

_collector.resume(_collector.BEFORE_IMPORT)

__all__ = [
    "API_VERSION",
    "MAX_COMPUTED_BYTES",
    "MAX_RANK",
    "Array",
    "Attribute",
    "Builder",
    "CircleError",
    "Context",
    "DType",
    "Declined",
    "Dim",
    "FileFormat",
    "Graph",
    "Inference",
    "Kernel",
    "ModelError",
    "Module",
    "Node",
    "NodeVisitor",
    "NotStatic",
    "OpTable",
    "Option",
    "Pass",
    "Phase",
    "Pipeline",
    "Plugin",
    "PluginError",
    "Precision",
    "QParam",
    "QuantizationDetails",
    "Region",
    "Registry",
    "Report",
    "Rewrite",
    "Rounding",
    "Runtime",
    "Shape",
    "ShapeRule",
    "Signature",
    "SparseLevel",
    "Sparsity",
    "Step",
    "Target",
    "TensorType",
    "Tie",
    "Transaction",
    "TypeRule",
    "UsageError",
    "Value",
    "atomic_output",
    "destination",
    "first_few",
    "from_text",
    "hookimpl",
    "hookspec",
    "import_extra",
    "load",
    "numbered_tensors",
    "operand",
    "ops",
    "optional_operand",
    "partition",
    "printable",
    "read_json",
    "require",
    "require_plain",
    "run",
    "run_command",
    "save",
    "setting",
    "shape_signature",
    "shape_text",
    "to_bytes",
    "to_text",
    "unknown",
    "variadic_operand",
    "verify",
    "visits",
]  # fmt: skip
