"""The core of circle-run: the IR, the file formats, passes and rewrites, and plugins.

Public are the names below, and the modules `ops`, `patterns`, `hookspecs` and `testing`.
"""

from . import ops
from ._cli.command import run_command
from ._edit.builder import Builder
from ._errors import CircleError, ModelError, NotStatic, PluginError, UsageError, printable, unknown
from ._files.formats import FileFormat, load, save, to_bytes
from ._files.output import atomic_output
from ._ir.graph import Graph
from ._ir.inference import Inference, ShapeRule, TypeRule
from ._ir.module import Module, Signature
from ._ir.node import Attribute, Node, operand, optional_operand, variadic_operand
from ._ir.qparam import QParam, QuantizationDetails
from ._ir.sparsity import SparseLevel, Sparsity
from ._ir.types import Array, Dim, DType, Shape, TensorType, shape_text
from ._ir.value import Value
from ._ir.visitor import NodeVisitor, OpTable, visits
from ._limits import MAX_COMPUTED_BYTES
from ._passes.base import Pass
from ._passes.context import Context
from ._passes.report import Report
from ._passes.rewrite import Declined, Rewrite, require
from ._passes.targets import Target
from ._plugins.declarations import API_VERSION, Option, Plugin
from ._plugins.registry import Registry
from ._run.pipeline import Pipeline, run
from ._run.planning import Step
from .hookspecs import hookimpl, hookspec

__all__ = [
    "API_VERSION", "MAX_COMPUTED_BYTES", "Array", "Attribute", "Builder", "CircleError", "Context",
    "DType", "Declined", "Dim", "FileFormat", "Graph", "Inference", "ModelError", "Module", "Node",
    "NodeVisitor", "NotStatic", "OpTable", "Option", "Pass", "Pipeline", "Plugin", "PluginError",
    "QParam", "QuantizationDetails", "Registry", "Report", "Rewrite", "Shape", "ShapeRule",
    "Signature", "SparseLevel", "Sparsity", "Step", "Target", "TensorType", "TypeRule", "UsageError",
    "Value", "atomic_output", "hookimpl", "hookspec", "load", "operand", "ops", "optional_operand",
    "printable", "require", "run", "run_command", "save", "shape_text", "to_bytes", "unknown",
    "variadic_operand", "visits",
]  # fmt: skip
