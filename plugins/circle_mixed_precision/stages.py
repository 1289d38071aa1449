"""The passes. They change no tensor themselves, but the types that quantization then gives."""

from __future__ import annotations

import math
from collections import Counter

from circle_core import CircleError, Module, Node, Pass, Phase, Pipeline, UsageError
from circle_refine.api import Refinement
from circle_report.api import Reference

from . import circle_passes
from .choices import Choice, Chooser, adopted_options, type_name
from .depth import bisected
from .search import cheapest_choice
from .settings import Settings

_HEADROOM = "widen_activations"
"""Without it, what limits 16 bits is the first input that exceeds the calibrated ranges."""
_SEARCH_OPTIONS = ("min_sqnr", "save_choice", "bisection", "report", "errors")


class Widening(Pass):
    """Chooses operators that get more bits than the model's scheme gives them."""

    default = False
    lossy = True
    phase = Phase.CALIBRATE
    provides = ("layer types",)

    def adopt(self, chooser: Chooser, choice: Choice) -> bool:
        chooser.adopt(choice)
        total = chooser.module.operator_count
        operators = [site for site in choice if isinstance(site, Node)]
        counts = Counter(type_name(choice[node]) for node in operators)
        moved = " and ".join(f"{count} to {dtype}" for dtype, count in counts.items())
        self.context.note(f"{self.name} moves {moved or 'none'} of {total} operators")
        for value, scheme in chooser.interface_types(choice).items():
            role = "output" if value.producer else "input"
            self.context.warn(
                f"the {role} {value.name!r} becomes {type_name(scheme)}; --{role}-type would hold it"
            )
        return bool(choice)


class BisectDepth(Widening):
    """Gives 16 bits to the fewest operators at the front or the back that meet `--qerror-ratio`."""

    name = "bisect_depth"
    also_known_as = "circle-mpqsolver --bisection"

    def run_module(self, module: Module) -> bool:
        settings = self.context.settings(Settings)
        side, ratio = settings.bisection, settings.qerror_ratio
        if not 0 <= ratio <= 1:
            raise UsageError(f"the error ratio must be from 0 to 1, not {ratio}")
        chooser = Chooser(self, module)
        return self.adopt(chooser, bisected(chooser, side or "auto", ratio))


class MeetSqnr(Widening):
    """Widens the operators that do most harm for their size, until `--min-sqnr` is reached."""

    name = "meet_sqnr"

    def run_module(self, module: Module) -> bool:
        chooser = Chooser(self, module)
        return self.adopt(chooser, cheapest_choice(chooser, _budget(self)))


class CheckSqnr(Pass):
    """Refuses a finished model that falls short of `--min-sqnr`, and writes `--save-choice`."""

    name = "check_sqnr"
    default = False
    requires = ("meet_sqnr", "keep_float_model", _HEADROOM)
    phase = Phase.VERIFY
    needs = provides = ("verdict",)

    def run_module(self, module: Module) -> bool:
        context, budget = self.context, _budget(self)
        if not any(value.is_quantized for graph in module.graphs for value in graph.values()):
            raise CircleError(
                f"{budget:g} dB cannot be reached unless the whole model stays float, or is slower "
                "than that; ask for less, or try 16 bits with --integer-only"
            )
        references = Reference.for_result(context, module).by_signature
        score = min((each.compare(module) for each in references), key=lambda each: each.sqnr)
        figure = "no error" if score.sqnr == math.inf else f"{score.sqnr:.1f} dB"
        reached = f"{figure} on {len(score.worst.signal)} samples"
        if score.sqnr < budget:
            raise CircleError(f"{budget:g} dB is not reached: the finished model has {reached}")
        context.note(f"the worst output has {reached}; {budget:g} dB was asked for")
        if path := context.settings(Settings).save_choice:
            context.files.write(path, self.choice_as_pipeline().to_toml())
        return False

    def choice_as_pipeline(self) -> Pipeline:
        """This run, with the result of its searches in their place."""
        context = self.context
        options = dict.fromkeys(_SEARCH_OPTIONS) | context.state(adopted_options)
        pipeline = context.pipeline.replace(target=context.target.name, options=options)
        pipeline = pipeline.pinned(registry=context.registry)
        searches = {kind.name for kind in circle_passes()}
        kept = [name for name in pipeline.passes if name not in searches]
        # These were judged before the choice was made, and might be judged otherwise with it.
        early = (
            kind
            for kind in context.passes
            if issubclass(kind, Refinement) and kind.phase is Phase.LOWER
        )
        idle = [kind.name for kind in early if kind.name not in context.report.changes]
        return pipeline.replace(
            passes=dict.fromkeys([*kept, _HEADROOM]), skip=[*pipeline.skip, *idle]
        )


def _budget(asker: Pass) -> float:
    budget = asker.context.settings(Settings).min_sqnr
    if budget is None or not math.isfinite(budget):
        raise UsageError("the search needs --min-sqnr, with a finite number of decibels")
    return budget
