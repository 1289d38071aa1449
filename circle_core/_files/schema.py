"""The tables of both formats, and where the two differ. Options are declared with the operators."""

from __future__ import annotations

from .._ir.types import DType
from .flatbuffer import BLOCK, BYTES, POSITION, STRING, Field, Table, scalar, table, tables, vector

BYTE, TAG, BOOL = scalar("b"), scalar("B"), scalar("?")
INT, UINT, ULONG = scalar("i"), scalar("I"), scalar("Q")
INTS, FLOATS = vector("i"), vector("f")
NO_INDEX = scalar("i", -1)

OPERATOR_CODE = Table(
    "OperatorCode",
    deprecated_builtin_code=BYTE,
    custom_code=STRING,
    version=scalar("i", 1),
    builtin_code=INT,
)
OPERATOR = Table(
    "Operator",
    opcode_index=UINT,
    inputs=INTS.required(),
    outputs=INTS.required(),
    builtin_options_type=TAG,
    builtin_options=POSITION,
    custom_options=BYTES,
    custom_options_format=BYTE,
    mutating_variable_inputs=vector("?"),
    intermediates=INTS,
    large_custom_options_offset=ULONG,
    large_custom_options_size=ULONG,
    builtin_options_2_type=TAG,
    builtin_options_2=POSITION,
    debug_metadata_index=NO_INDEX,
)
BUFFER = Table("Buffer", data=BLOCK, offset=ULONG, size=ULONG)
METADATA = Table("Metadata", name=STRING.required(), buffer=UINT)
TENSOR_MAP = Table("TensorMap", name=STRING.required(), tensor_index=UINT)
SIGNATURE = Table(
    "SignatureDef",
    inputs=tables(TENSOR_MAP).required(),
    outputs=tables(TENSOR_MAP).required(),
    signature_key=STRING.required(),
    deprecated_tag=None,
    subgraph_index=UINT,
)
QUANTIZATION = Table(
    "QuantizationParameters",
    min=FLOATS,
    max=FLOATS,
    scale=FLOATS,
    zero_point=vector("q"),
    details_type=TAG,
    details=POSITION,
    quantized_dimension=INT,
)
DIMENSION = Table(
    "DimensionMetadata",
    format=BYTE,
    dense_size=INT,
    array_segments_type=TAG,
    array_segments=POSITION,
    array_indices_type=TAG,
    array_indices=POSITION,
)
SPARSITY = Table(
    "SparsityParameters", traversal_order=INTS, block_map=INTS, dim_metadata=tables(DIMENSION)
)
INDEX_VECTORS = {
    1: (DType.INT32, Table("Int32Vector", values=INTS.required())),
    2: (DType.UINT16, Table("Uint16Vector", values=vector("H").required())),
    3: (DType.UINT8, Table("Uint8Vector", values=vector("B").required())),
}
VARIANT = Table("VariantSubType", shape=INTS, type=BYTE, has_rank=BOOL)


class Dialect:
    """Circle or TFLite. The arguments named for a table are the fields that end it."""

    def __init__(
        self,
        title: str,
        identifier: bytes,
        version: int,
        *,
        types: dict[int, DType],
        details: dict[int, Table],
        tensor: dict[str, Field],
        subgraph: dict[str, Field],
        model: dict[str, Field],
    ) -> None:
        self.title, self.identifier, self.version = title, identifier, version
        self.types = {dtype.value: dtype for dtype in DType if 0 <= dtype.value <= 18} | types
        self.type_codes = {dtype: code for code, dtype in self.types.items()}
        self.details = {1: Table("Custom", custom=BYTES), **details}
        self.tensor_extras = ("variant_tensors", *tensor)
        self.subgraph_extras, self.model_extras = tuple(subgraph), tuple(model)
        self.tensor = Table(
            "Tensor",
            shape=INTS.required(),
            type=BYTE,
            buffer=UINT,
            name=STRING.required(),
            quantization=table(QUANTIZATION),
            is_variable=BOOL,
            sparsity=table(SPARSITY),
            shape_signature=INTS,
            has_rank=BOOL,
            variant_tensors=tables(VARIANT),
            **tensor,
        )
        self.subgraph = Table(
            "SubGraph",
            tensors=tables(self.tensor).required(),
            inputs=INTS.required(),
            outputs=INTS.required(),
            operators=tables(OPERATOR).required(),
            name=STRING.required(),
            **subgraph,
        )
        self.model = Table(
            "Model",
            version=UINT,
            operator_codes=tables(OPERATOR_CODE).required(),
            subgraphs=tables(self.subgraph),
            description=STRING.required(),
            buffers=tables(BUFFER),
            metadata_buffer=INTS,
            metadata=tables(METADATA),
            signature_defs=tables(SIGNATURE),
            **model,
        )


CIRCLE = Dialect(
    "Circle",
    b"CIR0",
    version=0,
    types={dtype.value: dtype for dtype in DType if dtype.value < 0},
    details={
        2: Table("MX", axis=INT),
        3: Table("Blockwise", scales=INT, zero_points=INT, block_size=INT),
    },
    tensor={"compression_type": BYTE},
    subgraph={"data_format": BYTE, "debug_metadata_index": NO_INDEX},
    model={},
)
TFLITE = Dialect(
    "TFLite",
    b"TFL3",
    version=3,
    types={19: DType.INT2, 20: DType.UINT4, 21: DType.FLOAT8_E4M3FN, 22: DType.FLOAT8_E5M2},
    details={
        2: Table("Blockwise", scales=INT, zero_points=INT, block_size=INT, block_shape=INTS),
        3: Table(
            "MultiAxis", scales=INT, zero_points=INT, block_size=INT, quantized_dimensions=INTS
        ),
    },
    tensor={"external_buffer": UINT},
    subgraph={"debug_metadata_index": NO_INDEX},
    model={
        "external_buffer_groups": tables(Table("ExternalBufferGroup", name=STRING)),
        "external_buffers": tables(
            Table("ExternalBuffer", id=UINT, group=UINT, offset=ULONG, length=ULONG, packing=STRING)
        ),
    },
)
