"""Recurrent layers, unrolled over time."""

from __future__ import annotations

from circle_core import Builder, Pass, Value, ops
from circle_core.patterns import GRU, UnidirectionalSequenceLSTM

from .lowering import Lowering, floats


class UnrollUnidirectionalSequenceLSTM(Lowering):
    """An LSTM over a sequence of known length  ≈  its steps, one after the other

    Each call then starts from a state of zeros, where the LSTM went on from the previous call's.
    """

    name = "unroll_unidirseqlstm"
    lossy = True
    pattern = UnidirectionalSequenceLSTM(floats, diagonal_recurrent_tensors=False)

    def replace(self, build: Builder, root: ops.UnidirectionalSequenceLSTM) -> Value:
        from .unrolling import unroll_lstm

        return unroll_lstm(build, root)


class UnrollGRU(Lowering):
    """A GRU over a sequence of known length  =  its steps, one after the other"""

    name = "unroll_gru"
    pattern = GRU(floats)

    def replace(self, build: Builder, root: ops.GRU) -> Value:
        from .unrolling import unroll_gru

        return unroll_gru(build, root)


PASSES: list[type[Pass]] = [UnrollUnidirectionalSequenceLSTM, UnrollGRU]
