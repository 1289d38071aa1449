"""The passes. They change no tensor themselves, but the types that quantization then gives."""

from __future__ import annotations

import math
from collections import Counter
from typing import TYPE_CHECKING

from circle_core import CircleError, Module, Node, Pass, Pipeline, UsageError, Value

from ..report.stages import QUANTIZATION
from . import passes

if TYPE_CHECKING:
    from .choices import Choice, Chooser

_HEADROOM = "widen_activations"
"""Without it, what limits 16 bits is the first input that exceeds the calibrated ranges."""
_SEARCH_OPTIONS = ("min_sqnr", "integer_only", "save_choice", "bisection", "report", "errors")


class Widening(Pass):
    """Chooses operators that get more bits than the model's scheme gives them."""

    default = False
    lossy = True
    after = ("adapt_operators", "record_minmax")
    before = ("narrow_masks", "keep_float_model", "quantize_embeddings")

    def adopt(self, chooser: Chooser, choice: Choice) -> bool:
        from .choices import type_name

        chooser.adopt(choice)
        total = chooser.module.operator_count
        operators = [site for site in choice if isinstance(site, Node)]
        counts = Counter(type_name(chooser.scheme_of(node)) for node in operators)
        moved = " and ".join(f"{count} to {dtype}" for dtype, count in counts.items())
        self.context.note(f"{self.name} moves {moved or 'none'} of {total} operators")
        for value, scheme in choice.items():
            if isinstance(value, Value):
                role = "output" if value.producer else "input"
                self.context.warn(
                    f"the {role} {value.name!r} becomes {type_name(scheme)}; "
                    f"--{role}-type would hold it"
                )
        return bool(choice)


class BisectDepth(Widening):
    """Gives 16 bits to the fewest operators at the front or the back that meet `--qerror-ratio`."""

    name = "bisect_depth"
    also_known_as = "circle-mpqsolver --bisection"

    def run_module(self, module: Module) -> bool:
        from .choices import Chooser
        from .depth import bisected

        side, ratio = self.context.options["bisection"], self.context.options["qerror_ratio"]
        if not (isinstance(ratio, int | float) and 0 <= ratio <= 1):
            raise UsageError(f"the error ratio must be from 0 to 1, not {ratio}")
        chooser = Chooser(self, module)
        return self.adopt(chooser, bisected(chooser, side or "auto", ratio))


class MeetSqnr(Widening):
    """Widens the operators that do most harm for their size, until `--min-sqnr` is reached."""

    name = "meet_sqnr"

    def run_module(self, module: Module) -> bool:
        from .choices import Chooser
        from .search import Search

        chooser = Chooser(self, module)
        return self.adopt(chooser, Search(chooser, _budget(self)).cheapest())


class CheckSqnr(Pass):
    """Refuses a finished model that falls short of `--min-sqnr`, and writes `--save-choice`."""

    name = "check_sqnr"
    default = False
    requires = ("meet_sqnr", "keep_float_model", _HEADROOM)
    after = (*QUANTIZATION, "clip_weights", "gptq", "correct_bias")

    def run_module(self, module: Module) -> bool:
        from ..report.reference import Reference
        from ..report.text import in_decibels

        context, budget = self.context, _budget(self)
        if not any(value.is_quantized for graph in module.graphs for value in graph.values()):
            raise CircleError(f"{budget:g} dB cannot be reached unless the whole model stays float")
        score = Reference.for_result(context, module).score(module)
        reached = f"{in_decibels(score.sqnr)} on {score.signal.shape[1]} samples"
        if score.sqnr < budget:
            raise CircleError(f"{budget:g} dB is not reached: the finished model has {reached}")
        context.note(f"the worst output has {reached}; {budget:g} dB was asked for")
        if path := context.options["save_choice"]:
            self.choice_as_pipeline().save(path)
        return False

    def choice_as_pipeline(self) -> Pipeline:
        """This run, with the result of its searches in their place."""
        context = self.context
        options = dict.fromkeys(_SEARCH_OPTIONS) | context.report.facts["mixed_precision"]
        pipeline = context.pipeline.replace(target=context.target.name, options=options)
        pipeline = pipeline.pinned(registry=context.registry)
        searches = {kind.name for kind in passes()}
        kept = [name for name in pipeline.passes if name not in searches]
        return pipeline.replace(passes=dict.fromkeys([*kept, _HEADROOM]))


def _budget(asker: Pass) -> float:
    budget = asker.context.options["min_sqnr"]
    if not isinstance(budget, int | float) or not math.isfinite(budget):
        raise UsageError("the search needs --min-sqnr, with a finite number of decibels")
    return budget
