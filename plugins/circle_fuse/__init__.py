"""Fuses affine operators and activations into their neighbours, and recognises composites."""

from circle_core import Pass, Phase, Plugin, hookimpl, ops


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        phase=Phase.OPTIMISE, requires=["inference"], after=["simplify", "fold"], default=True
    )


@hookimpl
def circle_operators() -> list[type[ops.DeclaredCustom]]:
    from .operators import Erf

    return [Erf]


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from . import (
        activations,
        borders,
        coded_weights,
        dilation,
        functions,
        group_norm,
        into_consumers,
        into_producer,
        neighbours,
        norms,
        one_names,
        preactivation,
        rotary,
        upsampling,
    )

    # Composites come first, so that no other rule takes one apart.
    return [
        *coded_weights.PASSES,
        *functions.PASSES,
        *norms.PASSES,
        *group_norm.PASSES,
        *rotary.PASSES,
        *dilation.PASSES,
        *upsampling.PASSES,
        *activations.PASSES,
        *neighbours.PASSES,
        *into_producer.PASSES,
        *one_names.PASSES,
        *borders.PASSES,
        *into_consumers.PASSES,
        *preactivation.PASSES,
    ]
