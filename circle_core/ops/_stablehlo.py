"""The StableHLO operators. Their tables are in the second options union, numbered from 256.

Formulas call the inputs a, b and c.
"""

from .._ir.node import Attribute, Effectful, Node, variadic_operand


class Stablehlo(Node):
    """An operator of the second options union, most of them StableHLO's. Its operands are `inputs`."""

    inputs = variadic_operand(optional=True)


class StablehloLogistic(Stablehlo, code=162):
    """1 / (1 + exp(-a))"""


class StablehloAdd(Stablehlo, code=163):
    """a + b"""


class StablehloDivide(Stablehlo, code=164):
    """a / b"""


class StablehloMultiply(Stablehlo, code=165):
    """a * b"""


class StablehloMaximum(Stablehlo, code=166):
    """max(a, b)"""


class StablehloReshape(Stablehlo, code=167):
    """The same elements in the result's shape."""


class StablehloClamp(Stablehlo, code=168):
    """min(max(b, a), c)"""


class StablehloAbs(Stablehlo, code=175):
    """abs(a)"""


class StablehloAnd(Stablehlo, code=176):
    """a & b"""


class StablehloCosine(Stablehlo, code=177):
    """cos(a)"""


class StablehloExponential(Stablehlo, code=178):
    """e ** a"""


class StablehloFloor(Stablehlo, code=179):
    """floor(a)"""


class StablehloLog(Stablehlo, code=180):
    """ln(a)"""


class StablehloMinimum(Stablehlo, code=181):
    """min(a, b)"""


class StablehloNegate(Stablehlo, code=182):
    """-a"""


class StablehloOr(Stablehlo, code=183):
    """a | b"""


class StablehloPower(Stablehlo, code=184):
    """a ** b"""


class StablehloRemainder(Stablehlo, code=185):
    """a - trunc(a / b) * b"""


class StablehloRsqrt(Stablehlo, code=186):
    """1 / sqrt(a)"""


class StablehloSelect(Stablehlo, code=187):
    """b if a else c"""


class StablehloSubtract(Stablehlo, code=188):
    """a - b"""


class StablehloTanh(Stablehlo, code=189):
    """tanh(a)"""


class StablehloConvert(Stablehlo, code=192):
    """The input in the result's type."""


class StablehloDynamicUpdateSlice(Stablehlo, code=194):
    """a, with b written at the coordinates that the other inputs give."""


class StablehloCbrt(Stablehlo, code=208):
    """The cube root of a."""


class StablehloShiftLeft(Stablehlo, code=207, table=256 + 22):
    """a << b"""


class StablehloConcatenate(Stablehlo, code=169, table=256 + 1):
    """Joins the inputs along `dimension`."""

    dimension = Attribute(0, 0, wire="q")


class StablehloBroadcastInDim(Stablehlo, code=170, table=256 + 2):
    """Repeats a to the result's shape, with its axis i at broadcast_dimensions[i]."""

    broadcast_dimensions = Attribute[tuple[int, ...]]((), 0, wire="q")


class StablehloSlice(Stablehlo, code=172, table=256 + 3):
    """a[start_indices : limit_indices : strides] on each axis."""

    start_indices = Attribute[tuple[int, ...]]((), 0, wire="q")
    limit_indices = Attribute[tuple[int, ...]]((), 1, wire="q")
    strides = Attribute[tuple[int, ...]]((), 2, wire="q")


class StablehloConvolution(Stablehlo, code=171, table=256 + 4):
    """The convolution of a with b, in any layout, with dilations of both, and in groups."""

    window_strides = Attribute[tuple[int, ...]]((), 0, wire="q")
    padding = Attribute[tuple[int, ...]]((), 1, wire="q")
    lhs_dilation = Attribute[tuple[int, ...]]((), 2, wire="q")
    rhs_dilation = Attribute[tuple[int, ...]]((), 3, wire="q")
    window_reversal = Attribute[tuple[bool, ...]]((), 4, wire="?")
    input_batch_dimension = Attribute(0, 5, wire="q")
    input_feature_dimension = Attribute(0, 6, wire="q")
    input_spatial_dimensions = Attribute[tuple[int, ...]]((), 7, wire="q")
    kernel_input_feature_dimension = Attribute(0, 8, wire="q")
    kernel_output_feature_dimension = Attribute(0, 9, wire="q")
    kernel_spatial_dimensions = Attribute[tuple[int, ...]]((), 10, wire="q")
    output_batch_dimension = Attribute(0, 11, wire="q")
    output_feature_dimension = Attribute(0, 12, wire="q")
    output_spatial_dimensions = Attribute[tuple[int, ...]]((), 13, wire="q")
    feature_group_count = Attribute(0, 14, wire="q")
    batch_group_count = Attribute(0, 15, wire="q")
    precision_config = Attribute[tuple[int, ...]]((), 16, wire="I")


class StablehloCustomCall(Stablehlo, Effectful, code=173, table=256 + 5):
    """Calls the runtime's function `call_target_name`."""

    call_target_name = Attribute("", 0)
    has_side_effect = Attribute(False, 1)
    backend_config = Attribute("", 2)
    api_version = Attribute(0, 3)
    called_computations = Attribute[tuple[int, ...]]((), 4, subgraph=True)
    custom_attributes = Attribute(b"", 5)


class StablehloReduce(Stablehlo, code=174, table=256 + 6):
    """Combines the elements along `dimensions` by a subgraph, from initial values on."""

    dimensions = Attribute[tuple[int, ...]]((), 0, wire="q")
    body_subgraph_index = Attribute(0, 1, subgraph=True)


class StablehloScatter(Stablehlo, code=190, table=256 + 7):
    """a, with the updates c combined into it by a subgraph, at the indices b."""

    indices_are_sorted = Attribute(False, 0)
    update_window_dims = Attribute[tuple[int, ...]]((), 1, wire="q")
    inserted_window_dims = Attribute[tuple[int, ...]]((), 2, wire="q")
    scatter_dims_to_operand_dims = Attribute[tuple[int, ...]]((), 3, wire="q")
    index_vector_dim = Attribute(0, 4, wire="q")
    unique_indices = Attribute(False, 5)
    update_computation_subgraph_index = Attribute(0, 6, subgraph=True)


class StablehloCompare(Stablehlo, code=191, table=256 + 8):
    """a ? b, for the `comparison_direction` ==, !=, >=, >, <= or <, numbered from 0."""

    comparison_direction = Attribute(0, 0, wire="I")
    compare_type = Attribute(0, 1, wire="I")


class StablehloDynamicSlice(Stablehlo, code=193, table=256 + 9):
    """The part of a of `slice_sizes`, from the coordinates that the other inputs give."""

    slice_sizes = Attribute[tuple[int, ...]]((), 0, wire="q")


class StablehloPad(Stablehlo, code=195, table=256 + 10):
    """a, with the scalar b before, after and between its elements. Negative edges cut."""

    edge_padding_low = Attribute[tuple[int, ...]]((), 0, wire="q")
    edge_padding_high = Attribute[tuple[int, ...]]((), 1, wire="q")
    interior_padding = Attribute[tuple[int, ...]]((), 2, wire="q")


class StablehloIota(Stablehlo, code=196, table=256 + 11):
    """0, 1, 2, ... along `iota_dimension` of the result's shape."""

    iota_dimension = Attribute(0, 0, wire="q")


class StablehloDotGeneral(Stablehlo, code=197, table=256 + 12):
    """Σ a * b over the contracting dimensions, for each position on the batching ones."""

    lhs_batching_dimensions = Attribute[tuple[int, ...]]((), 0, wire="q")
    rhs_batching_dimensions = Attribute[tuple[int, ...]]((), 1, wire="q")
    lhs_contracting_dimensions = Attribute[tuple[int, ...]]((), 2, wire="q")
    rhs_contracting_dimensions = Attribute[tuple[int, ...]]((), 3, wire="q")
    precision_config = Attribute[tuple[int, ...]]((), 4, wire="I")


class StablehloReduceWindow(Stablehlo, code=198, table=256 + 13):
    """Combines the elements of each window by a subgraph, from initial values on."""

    window_dimensions = Attribute[tuple[int, ...]]((), 0, wire="q")
    window_strides = Attribute[tuple[int, ...]]((), 1, wire="q")
    base_dilations = Attribute[tuple[int, ...]]((), 2, wire="q")
    window_dilations = Attribute[tuple[int, ...]]((), 3, wire="q")
    padding = Attribute[tuple[int, ...]]((), 4, wire="q")
    body_subgraph_index = Attribute(0, 5, subgraph=True)


class StablehloSort(Stablehlo, code=199, table=256 + 14):
    """Sorts the inputs together along `dimension`, with a subgraph as the comparison."""

    dimension = Attribute(0, 0, wire="q")
    is_stable = Attribute(False, 1)
    comparator_subgraph_index = Attribute(0, 2, subgraph=True)


class StablehloWhile(Stablehlo, code=200, table=256 + 15):
    """while cond(*values): values = body(*values), from the inputs on, for two subgraphs."""

    cond_subgraph_index = Attribute(0, 0, subgraph=True)
    body_subgraph_index = Attribute(0, 1, subgraph=True)


class StablehloGather(Stablehlo, code=201, table=256 + 16):
    """The parts of a of `slice_sizes` that begin at the indices b."""

    offset_dims = Attribute[tuple[int, ...]]((), 0, wire="q")
    collapsed_slice_dims = Attribute[tuple[int, ...]]((), 1, wire="q")
    start_index_map = Attribute[tuple[int, ...]]((), 2, wire="q")
    index_vector_dim = Attribute(0, 3, wire="q")
    slice_sizes = Attribute[tuple[int, ...]]((), 4, wire="q")
    indices_are_sorted = Attribute(False, 5)


class StablehloTranspose(Stablehlo, code=202, table=256 + 17):
    """Axis i of the result is axis permutation[i] of a."""

    permutation = Attribute[tuple[int, ...]]((), 0, wire="q")


class Dilate(Stablehlo, code=203, table=256 + 18):
    """a, with its elements b apart on each axis, and the scalar c between them."""


class StablehloRngBitGenerator(Stablehlo, Effectful, code=204, table=256 + 19):
    """Gives the next state and random bits, from the state a."""

    algorithm = Attribute(0, 0, wire="b")


class ReduceWindow(Stablehlo, code=205, table=256 + 20):
    """Combines each window of a with `reduce_function`, from the value b on.

    The other inputs are the window's shape, its strides and its dilations.
    """

    reduce_function = Attribute(0, 0)


class StablehloComposite(Stablehlo, code=206, table=256 + 21):
    """The operation `name`, which a runtime may know; otherwise a subgraph computes it."""

    name = Attribute("", 0)
    decomposition_subgraph_index = Attribute(0, 1, subgraph=True)
    composite_attributes = Attribute(b"", 2)
    composite_attributes_format = Attribute(0, 3, wire="b")
    composite_version = Attribute(0, 4)

    def complete(self) -> None:
        if not self.composite_attributes:  # LiteRT refuses a composite without any
            from ._flexbuffer import encode_map

            self.composite_attributes = encode_map({})


class StablehloCase(Stablehlo, code=209, table=256 + 23):
    """Runs the subgraph branch_subgraph_indices[a] on the other inputs; the last if there is none."""

    branch_subgraph_indices = Attribute[tuple[int, ...]]((), 0, subgraph=True)
