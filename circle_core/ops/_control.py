"""Control flow, state and randomness."""

from .._ir.node import Attribute, Effectful, Node, operand, variadic_operand
from .._ir.types import DType


class If(Node, code=118, table=92):
    """then(*inputs) if condition else else(*inputs), for two subgraphs."""

    condition = operand()
    inputs = variadic_operand(optional=True)
    then_subgraph_index = Attribute(0, 0, subgraph=True)
    else_subgraph_index = Attribute(0, 1, subgraph=True)


class While(Node, code=119, table=93):
    """while cond(*values): values = body(*values), from `inputs` on, for two subgraphs."""

    inputs = variadic_operand(optional=True)
    cond_subgraph_index = Attribute(0, 0, subgraph=True)
    body_subgraph_index = Attribute(0, 1, subgraph=True)

    @property
    def result_count(self) -> int:
        return len(self.inputs)


class Call(Node, code=31, table=16):
    """subgraph(*inputs)"""

    inputs = variadic_operand(optional=True)
    subgraph = Attribute(0, 0, wire="I", subgraph=True)


class CallOnce(Effectful, code=129, table=103):
    """Runs a subgraph in the first call of the model only, to set its variables and tables up."""

    init_subgraph_index = Attribute(0, 0, subgraph=True)

    @property
    def result_count(self) -> int:
        return 0


class RunModel(Effectful, code=-8, table=248):
    """Runs the model at `location`, by its `signature`, on the inputs."""

    inputs = variadic_operand(optional=True)
    location = Attribute("", 0)
    signature = Attribute("", 1)


class Delegate(Effectful, code=51):
    """Stands for a part of the graph that a runtime has handed to an accelerator."""


class VarHandle(Effectful, code=142, table=111):
    """The handle of the variable that `container` and `shared_name` name."""

    container = Attribute("", 0)
    shared_name = Attribute("", 1)


class ReadVariable(Effectful, code=143, table=112):
    """The present value of the variable `resource`."""

    resource = operand()


class AssignVariable(Effectful, code=144, table=113):
    """resource = value"""

    resource = operand()
    value = operand()

    @property
    def result_count(self) -> int:
        return 0


class Hashtable(Effectful, code=136, table=107):
    """The handle of the table `table_id`."""

    table_id = Attribute(0, 0)
    key_dtype = Attribute(DType.FLOAT32, 1)
    value_dtype = Attribute(DType.FLOAT32, 2)


class HashtableFind(Effectful, code=137, table=108):
    """resource[keys], or `default_value` where a key is missing."""

    resource = operand()
    keys = operand()
    default_value = operand()


class HashtableImport(Effectful, code=138, table=109):
    """resource[keys] = entries"""

    resource = operand()
    keys = operand()
    entries = operand()

    @property
    def result_count(self) -> int:
        return 0


class HashtableSize(Effectful, code=139, table=110):
    """The number of entries in the table `resource`."""

    resource = operand()


class HashtableLookup(Effectful, code=10):
    """entries[i] where keys[i] == lookup, for sorted keys. Gives them, and which were found."""

    lookup = operand()
    keys = operand()
    entries = operand()

    @property
    def result_count(self) -> int:
        return 2


class Random(Effectful, table=114):
    """Draws numbers. Unless both seeds are 0, they fix the sequence."""

    seed = Attribute(0, 0, wire="q")
    seed2 = Attribute(0, 1, wire="q")


class RandomStandardNormal(Random, code=146):
    """Normal numbers of `shape`, with mean 0 and variance 1."""

    shape = operand()


class RandomUniform(Random, code=148):
    """Uniform numbers of `shape`, from 0 up to 1."""

    shape = operand()


class Multinomial(Random, code=149):
    """For each row of `logits`, `num_samples` indices with the probabilities softmax(logits)."""

    logits = operand()
    num_samples = operand()
