"""The passes. None of them changes the model."""

from __future__ import annotations

from circle_core import Module, Pass, Phase

from .settings import Settings

_FIGURES = "sqnr", "cosine", "kl_divergence", "top1_agreement"


class ReportErrors(Pass):
    """Measures each layer's error on `--data`, lists the worst, and writes the page `--report`."""

    name = "report_errors"
    default = False
    requires = ("keep_float_model",)
    phase = Phase.VERIFY
    needs = ("verdict",)

    def run_module(self, module: Module) -> bool:
        from . import page, text
        from .alignment import aligned_with
        from .layers import analyse, finite_or_none
        from .reference import Reference

        context = self.context
        reference = aligned_with(Reference.for_result(context, module), module)
        score, layers = reference.compare(module), analyse(reference, module)
        path = context.settings(Settings).report
        if path:
            context.files.write(path, page.render(reference, module, layers, score))
        for line in text.lines(layers, score):
            context.note(line)
        if path:
            context.note(f"every layer is in {path}")
        context.report.facts["errors"] = {
            "outputs": [
                {"name": name} | {key: finite_or_none(getattr(each, key)) for key in _FIGURES}
                for name, each in score.by_part
            ],
            "layers": [layer.as_dict() for layer in layers],
        }
        return False


class CompareOutputs(Pass):
    """Compares the outputs with the float model's on all of `--data`, by `--metrics`."""

    name = "compare_outputs"
    also_known_as = "circle-eval-diff"
    default = False
    requires = ("keep_float_model",)
    phase = Phase.VERIFY
    needs = ("verdict",)

    def run_module(self, module: Module) -> bool:
        from .layers import finite_or_none
        from .metrics import METRICS, ONES_METRICS, measure, metric_names
        from .outputs import real_outputs
        from .reference import Reference

        reference = Reference.for_result(self.context, module)
        names = metric_names(self.context.settings(Settings).metrics or list(ONES_METRICS))
        figures = measure(reference, module, names).tolist()
        facts = self.context.report.facts["metrics"] = {name: {} for name in names}
        for output, row in zip(real_outputs(reference.graph), figures, strict=True):
            for name, figure in zip(names, row, strict=True):
                title, _, unit = METRICS[name]
                self.context.note(f"{title} for {output.name} is {figure:.6g}{unit}")
                facts[name][output.name] = finite_or_none(figure)
        return False
