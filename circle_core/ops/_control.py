"""Control flow, state and randomness."""

from .._ir.node import Attribute, Effectful, Node, operand, variadic_operand
from .._ir.types import DType


class If(Node, code=118, table=92):
    condition = operand()
    inputs = variadic_operand(optional=True)
    then_subgraph_index = Attribute(0, 0, subgraph=True)
    else_subgraph_index = Attribute(0, 1, subgraph=True)


class While(Node, code=119, table=93):
    inputs = variadic_operand(optional=True)
    cond_subgraph_index = Attribute(0, 0, subgraph=True)
    body_subgraph_index = Attribute(0, 1, subgraph=True)

    @property
    def result_count(self) -> int:
        return len(self.inputs)


class Call(Node, code=31, table=16):
    inputs = variadic_operand(optional=True)
    subgraph = Attribute(0, 0, wire="I", subgraph=True)


class CallOnce(Effectful, code=129, table=103):
    init_subgraph_index = Attribute(0, 0, subgraph=True)

    @property
    def result_count(self) -> int:
        return 0


class RunModel(Effectful, code=-8, table=248):
    inputs = variadic_operand(optional=True)
    location = Attribute("", 0)
    signature = Attribute("", 1)


class Delegate(Effectful, code=51): ...


class VarHandle(Effectful, code=142, table=111):
    container = Attribute("", 0)
    shared_name = Attribute("", 1)


class ReadVariable(Effectful, code=143, table=112):
    resource = operand()


class AssignVariable(Effectful, code=144, table=113):
    resource = operand()
    value = operand()

    @property
    def result_count(self) -> int:
        return 0


class Hashtable(Effectful, code=136, table=107):
    table_id = Attribute(0, 0)
    key_dtype = Attribute(DType.FLOAT32, 1)
    value_dtype = Attribute(DType.FLOAT32, 2)


class HashtableFind(Effectful, code=137, table=108):
    resource = operand()
    keys = operand()
    default_value = operand()


class HashtableImport(Effectful, code=138, table=109):
    resource = operand()
    keys = operand()
    entries = operand()

    @property
    def result_count(self) -> int:
        return 0


class HashtableSize(Effectful, code=139, table=110):
    resource = operand()


class HashtableLookup(Effectful, code=10):
    """Gives the entries found, and which were."""

    lookup = operand()
    keys = operand()
    entries = operand()

    @property
    def result_count(self) -> int:
        return 2


class Random(Effectful, table=114):
    seed = Attribute(0, 0, wire="q")
    seed2 = Attribute(0, 1, wire="q")


class RandomStandardNormal(Random, code=146):
    shape = operand()


class RandomUniform(Random, code=148):
    shape = operand()


class Multinomial(Random, code=149):
    logits = operand()
    num_samples = operand()
