"""Removes what does nothing or is done twice, and puts operators into their canonical forms."""

from circle_core import Option, Pass, Pipeline, Plugin, hookimpl


def _cuts_the_model(pipeline: Pipeline) -> bool:
    unnamed = {"change_inputs", "change_outputs"} - set(pipeline.passes)
    return any(pipeline.options.get(name) is not None for name in unnamed)


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["inference"], default=True, when=_cuts_the_model)


@hookimpl
def circle_options() -> list[Option]:
    return [
        Option("change_inputs", "make these tensors the model's inputs", metavar="A,B"),
        Option("change_outputs", "make these tensors the model's outputs", metavar="A,B"),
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
