"""The pass for binary-coded weights. Few models have any, so its body is loaded on use."""

from __future__ import annotations

from circle_core import Module, Pass, Phase


class FuseBCQ(Pass):
    """Replaces float weights by the binary codes that the model carries as extra outputs.

    FullyConnected and Gather become their BCQ forms, and the extra outputs go. The codes are
    trusted: results change as far as they differ from the float weights.
    """

    name = "fuse_bcq"
    lossy = True
    phase = Phase.PREPARE

    def run_module(self, module: Module) -> bool:
        from .bcq import fuse_bcq

        return fuse_bcq(module, self)


PASSES: list[type[Pass]] = [FuseBCQ]
