"""Tensor records to values and back."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from .._errors import ModelError
from .._ir.qparam import QParam, QuantizationDetails
from .._ir.sparsity import SparseLevel, Sparsity
from .._ir.storage import InMemory, Storage
from .._ir.types import DType, Shape, shape_text, with_ones
from .._ir.value import Value
from .._limits import MAX_EMPTY_EXTENT, MAX_RANK
from .flatbuffer import Record, Sink, Source
from .schema import INDEX_VECTORS, Dialect

_TENSOR_FIELDS = ("scales", "zero_points")
"""The fields of quantization details that hold a tensor's index."""


def read_value(record: Record, source: Source, dialect: Dialect) -> Value:
    """A value with all that its record says, but for its data and quantization."""
    stored, signature = record["shape"], record["shape_signature"]
    dtype = dialect.types.get(record["type"])
    if dtype is None:
        raise ModelError(f"its element type {record['type']} is not one of {dialect.title}'s")
    if len(stored) > MAX_RANK or len(signature) > MAX_RANK:
        raise ModelError(f"its rank is above the limit of {MAX_RANK}")
    shape: Shape = stored
    extras = {name: record[name] for name in dialect.tensor_extras if record[name]}
    if signature or (stored and min(stored) < 0):
        if min(signature or stored) < -1:
            raise ModelError(f"its shape {list(signature or stored)} has a negative dimension")
        shape = tuple(None if dim == -1 else dim for dim in signature or stored)
        extras["stand_in"] = shape, stored  # LiteRT allocates this until it is resized
    value = Value(dtype, shape, record["name"], is_variable=record["is_variable"])
    value._extras = extras or None
    if record["sparsity"] and record["sparsity"]["dim_metadata"]:
        value.sparsity = _read_sparsity(record["sparsity"], source)
    return value


def attach_data(
    value: Value, block: Storage | None, *, is_free: bool, packed: bool = False
) -> None:
    """Makes `value` a constant if it is one: if it has data and nothing else gives it any."""
    if not is_free or value.is_variable:
        if block:
            value._extras = {**(value._extras or {}), "unused_data": (value.type, block)}
        return
    is_empty = 0 in value.shape and value.is_static
    if is_empty and math.prod(filter(None, value.shape)) > MAX_EMPTY_EXTENT:
        raise ModelError(f"it is empty, yet claims the shape {shape_text(value.shape)}")
    if block is None:
        if is_empty:
            value._store(InMemory(b""), encoded=value.dtype is DType.STRING)
        return
    if not value.is_static:
        raise ModelError("it has data, but no static shape")
    needed = value.dtype.bytes_for(value.size)
    is_short = block.size < needed and not value.sparsity
    is_compressed = "compression_type" in (value._extras or ())
    if is_short and not (packed or is_compressed):
        raise ModelError(f"it is {value.type}, which needs {needed} bytes, and has {block.size}")
    value._store(block, encoded=is_short or is_compressed)


def read_qparam(
    record: Record, value: Value, source: Source, dialect: Dialect, tensors: Mapping[int, Value]
) -> QParam | None:
    details = None
    if record["details_type"] and record["details"]:
        table = dialect.details.get(record["details_type"])
        if table is None:
            raise ModelError(
                f"its quantization details ({record['details_type']}) are unknown to us"
            )
        fields = table.read(source, record["details"])
        for name in fields.keys() & _TENSOR_FIELDS:
            fields[name] = None if fields[name] == -1 else tensors[fields[name]]
        details = QuantizationDetails(table.title, tuple(fields.items()))
    scale, zero_point = record["scale"], record["zero_point"]
    axis = 0 if value.rank == 1 else record["quantized_dimension"]  # some real files are wrong here
    if not (scale or zero_point or record["min"] or record["max"] or details or axis):
        return None
    return QParam(scale, zero_point, axis, min=record["min"], max=record["max"], details=details)


def _read_sparsity(record: Record, source: Source) -> Sparsity:
    def index_vector(level: Record, name: str) -> tuple[DType, tuple[int, ...]]:
        if level[f"{name}_type"] not in INDEX_VECTORS or level[name] is None:
            raise ModelError(f"its sparsity parameters lack their {name}")
        dtype, table = INDEX_VECTORS[level[f"{name}_type"]]
        return dtype, table.read(source, level[name])["values"]

    def level(level: Record) -> SparseLevel:
        if level["format"] == 0:
            return SparseLevel(level["dense_size"])
        if level["format"] != 1:
            raise ModelError(f"its sparse format {level['format']} is unknown to us")
        segment_type, segments = index_vector(level, "array_segments")
        index_type, indices = index_vector(level, "array_indices")
        return SparseLevel(level["dense_size"], segments, indices, segment_type, index_type)

    levels = tuple(map(level, record["dim_metadata"]))
    return Sparsity(record["traversal_order"], record["block_map"], levels)


def data_of(value: Value) -> Storage | None:
    """What its buffer holds. Some files give data to an input or a result, and keep it."""
    if value._extras and "unused_data" in value._extras:
        stored_for, block = value._extras["unused_data"]
        return block if stored_for == value.type else None
    return value._storage


def tensor_record(value: Value, sink: Sink, dialect: Dialect, index: dict[Any, int]) -> Record:
    """All fields of a tensor but its name, its buffer and `has_rank`."""
    if value.dtype not in dialect.type_codes:
        raise ModelError(f"{dialect.title} has no element type {value.dtype}")
    record: Record = {"shape": value.shape, "type": dialect.type_codes[value.dtype]}
    if None in value.shape:
        record["shape"] = with_ones(value.shape)
        record["shape_signature"] = value.shape_signature
    if value.is_variable:
        record["is_variable"] = True
    if value.qparam:
        record["quantization"] = _qparam_record(value.qparam, sink, dialect, index)
    if value.sparsity:
        record["sparsity"] = _sparsity_record(value.sparsity, sink)
    for name, held in (value._extras or {}).items():
        if name == "stand_in":
            if held[0] == value.shape and None in value.shape:
                record["shape"] = held[1]
        elif name in dialect.tensor_extras:
            record[name] = held
        elif name != "unused_data":
            raise ModelError(f"{dialect.title} has no `{name}`")
    return record


def _qparam_record(qparam: QParam, sink: Sink, dialect: Dialect, index: dict[Any, int]) -> Record:
    record: Record = {
        "min": qparam.min,
        "max": qparam.max,
        "scale": qparam.scale,
        "zero_point": qparam.zero_point,
        "quantized_dimension": qparam.axis,
    }
    if qparam.details:
        tags = {table.title: tag for tag, table in dialect.details.items()}
        if qparam.details.kind not in tags:
            raise ModelError(f"{dialect.title} has no {qparam.details.kind} quantization")
        tag = record["details_type"] = tags[qparam.details.kind]
        fields = {
            name: index[held] if name in _TENSOR_FIELDS else held
            for name, held in qparam.details.fields
            if held != ()
        }
        record["details"] = dialect.details[tag].write(sink, fields)
    return record


def _sparsity_record(sparsity: Sparsity, sink: Sink) -> Record:
    def index_vector(name: str, dtype: DType, values: tuple[int, ...]) -> Record:
        tag, table = next((tag, kind[1]) for tag, kind in INDEX_VECTORS.items() if kind[0] is dtype)
        return {f"{name}_type": tag, name: table.write(sink, {"values": values})}

    def level(level: SparseLevel) -> Record:
        if level.segments is None or level.indices is None:
            return {"dense_size": level.dense_size}
        return {
            "format": 1,
            "dense_size": level.dense_size,
            **index_vector("array_segments", level.segment_type, level.segments),
            **index_vector("array_indices", level.index_type, level.indices),
        }

    return {
        "traversal_order": sparsity.traversal_order,
        "block_map": sparsity.block_map,
        "dim_metadata": list(map(level, sparsity.levels)),
    }
