"""Removes what does nothing or is done twice, and puts operators into their canonical forms."""

from circle_core import Option, Pass, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["inference"], default=True)


@hookimpl
def circle_options() -> list[Option]:
    return [
        Option(name, f"make these tensors the model's {side}", metavar="A,B", runs=[name])
        for name, side in [("change_inputs", "inputs"), ("change_outputs", "outputs")]
    ]


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from . import (
        canonical,
        chains,
        clamps,
        custom,
        dead,
        duplicates,
        identities,
        interface,
        quantization,
    )

    return [
        *interface.PASSES,
        dead.RemoveDeadNodes,
        *custom.PASSES,
        *identities.PASSES,
        *quantization.PASSES,
        *clamps.PASSES,
        *chains.PASSES,
        *canonical.PASSES,
        *duplicates.PASSES,
    ]
