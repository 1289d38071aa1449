"""Hands the parts of a model that an accelerator can run over to it, each as one operator.

Usage: circle-run model.tflite -o out.tflite --plugins default,examples/offload.py
"""

from typing import Literal

import attrs

from circle_core import (
    Module,
    Node,
    Pass,
    Phase,
    Plugin,
    Region,
    Transaction,
    hookimpl,
    ops,
    partition,
    setting,
    to_bytes,
)


@attrs.frozen(kw_only=True)
class Settings:
    offload_as: Literal["composite", "custom"] = setting(
        "composite", "a composite, which any runtime can also run, or a custom operator"
    )


def runs_on_device(node: Node) -> bool:
    return isinstance(node, ops.Conv2D | ops.DepthwiseConv2D | ops.Arithmetic)


class Offload(Pass):
    """Each region of convolutions and arithmetic becomes one operator."""

    name = "offload"

    def run_module(self, module: Module) -> bool:
        changed = False
        for region in partition(module.main, runs_on_device):
            with self.transaction(*region.nodes) as edit:
                self.outline(edit, region)
            changed |= bool(edit)
        return changed

    def outline(self, edit: Transaction, region: Region) -> None:
        if self.context.settings(Settings).offload_as == "composite":
            edit.outline(region, ops.StablehloComposite, name="acme.program")
        else:  # a vendor's compiler would make the device's own code of the region here
            program = to_bytes(Module([region.extract()]), ".tflite")
            edit.outline(region, ops.Custom, custom_code="AcmeProgram", custom_options=program)


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(phase=Phase.FINISH)


@hookimpl
def circle_settings() -> type:
    return Settings


@hookimpl
def circle_passes() -> list[type[Pass]]:
    return [Offload]
