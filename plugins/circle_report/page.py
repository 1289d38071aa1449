"""The report as one HTML page, which loads nothing else."""

from __future__ import annotations

import inspect
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files

from circle_core import Context, Module, first_few, ops, shape_text
from circle_quantization.api import Recipe

from . import charts
from .layers import Finding, share_of_weights
from .markup import Markup, tag
from .outputs import Comparison
from .reference import Reference
from .text import LEAST_SHARE, figure, in_decibels, shortened, suspects

_SUSPECTS = 4
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
_LEGEND = {
    "accumulated": "accumulated SQNR: the layer in a run of the quantized model",
    "own": "own SQNR: given exact operands",
    "weights": "share of the outputs' noise: from weights",
    "rounding": "from rounding the result",
}
_COLUMNS = {
    "#": "The place in the graph",
    "Layer": "",
    "Type": "Of the result",
    "Share": "Of the outputs' noise",
    "Own": "SQNR in dB, given exact operands",
    "Weights": "SQNR in dB, with only the constants quantized",
    "Accum.": "SQNR in dB, in a run of the quantized model",
    "Numbers against the grid": "",
    "Likely cause": "",
}
_KEY = (
    "SQNR is in dB. A histogram shows the float result, with counts on a logarithmic scale, "
    "in front of the range that the grid covers. Click a heading to sort."
)
_MOST_DECIBELS = 999.0
"""Stands for infinity in the keys by which the table is sorted."""


def render(
    reference: Reference, module: Module, layers: Sequence[Finding], score: Comparison
) -> str:
    scheme = Recipe.of(reference.context).requested
    title = f"Quantization error of {scheme.name}" if scheme else "Quantization error"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("title", title),
        tag("style", _asset("page.css")),
    )
    origin = f"Against the float model, on {len(reference.samples)} samples. Higher SQNR is better."
    body = tag(
        "body",
        tag("header", tag("h1", title), tag("p", origin)),
        tag("div", *_figures(module, layers, score), class_="figures"),
        *(tag("p", warning, class_="warning") for warning in reference.context.report.warnings),
        tag("h2", "Where the outputs' noise comes from"),
        _suspects(layers),
        tag("h2", "Error along the graph"),
        tag("div", _legend(), charts.along_the_graph(layers), class_="panel"),
        _table(layers, reference.graph.absorbed),
        *_changes(reference.context),
        tag("script", _asset("page.js")),
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath(name).read_text("utf-8"))


def _figures(module: Module, layers: Sequence[Finding], score: Comparison) -> Iterator[Markup]:
    def card(number: object, caption: str) -> Markup:
        return tag("div", tag("b", number), tag("span", caption), class_="panel")

    parts = sorted(score.by_part, key=lambda part: part[1].sqnr)
    for name, fidelity in parts:
        yield card(in_decibels(fidelity.sqnr), f"SQNR of {shortened(name)}")
    for label, text in parts[0][1].figures().items():
        yield card(text, label if len(parts) == 1 else f"{label} of the worst")
    yield card(f"{share_of_weights(layers):.0%}", "of the noise from weights")
    nodes = [node for graph in module.graphs for node in graph if node.results]
    computing = [node for node in nodes if not isinstance(node, ops.Quantize | ops.Dequantize)]
    for dtype, count in Counter(node.result.dtype for node in computing).most_common():
        yield card(count, f"{'operator' if count == 1 else 'operators'} in {dtype}")
    if conversions := len(nodes) - len(computing):
        yield card(conversions, "conversion" if conversions == 1 else "conversions")


def _suspects(layers: Sequence[Finding]) -> Markup:
    cards = [
        tag(
            "a",
            tag("div", tag("b", f"{layer.share:.0%}"), f" #{layer.number} {layer.kind}"),
            _name(layer, 34),
            charts.histogram(layer),
            tag("strong", layer.cause.label),
            tag("small", layer.cause.remedy),
            href=f"#layer-{layer.number}",
            class_="panel",
        )
        for layer in suspects(layers)[:_SUSPECTS]
        if layer.cause
    ]
    return tag("div", *cards, "" if cards else "No single layer stands out.", class_="suspects")


def _name(layer: Finding, width: int) -> Markup:
    return tag("code", shortened(layer.value.name, width), title=layer.value.name)


def _legend() -> Markup:
    keys = (tag("span", tag("i", class_=kind), meaning) for kind, meaning in _LEGEND.items())
    return tag("div", *keys, class_="legend")


def _table(layers: Sequence[Finding], absorbed: Mapping[str, str]) -> Markup:
    taken_in = _taken_in(absorbed)
    headings = (tag("th", tag("button", name), title=hint) for name, hint in _COLUMNS.items())
    search = tag("input", type="search", placeholder="Filter by name, operator, type or cause")
    top_share = max((layer.share for layer in layers), default=0) or 1
    rows = (_row(layer, taken_in[layer.value.name], top_share) for layer in layers)
    table = tag("table", tag("thead", tag("tr", *headings)), tag("tbody", *rows), id="layers")
    return tag(
        "section",
        tag("h2", "Every layer", search),
        tag("div", table, tag("small", _KEY), class_="panel wide"),
    )


def _taken_in(absorbed: Mapping[str, str]) -> defaultdict[str, list[str]]:
    """By the name of each value, those of the values that were fused into it, in whatever steps."""
    taken: defaultdict[str, list[str]] = defaultdict(list)
    for name, successor in absorbed.items():
        taken[successor] += [*taken.pop(name, ()), name] if name != successor else []
    return taken


def _row(layer: Finding, absorbed: Sequence[str], top_share: float) -> Markup:
    def number(text: object, key: float) -> Markup:
        return tag("td", text, data_key=key, class_="number")

    def decibels(sqnr: float) -> Markup:
        key = min(max(sqnr, -_MOST_DECIBELS), _MOST_DECIBELS)
        return number(figure(sqnr) if key < _MOST_DECIBELS else "–", key)

    title = tag("div", tag("strong", layer.kind), " ", tag("span", shape_text(layer.value.shape)))
    names = [shortened(name, 30) for name in absorbed]
    took_in = f"took in {first_few(names, 1)}" if names else ""
    bar = tag("i", style=f"width: {100 * layer.share / top_share:.0f}%")
    spans = {"seen": layer.extremes, "grid": layer.covered}
    ranges = (
        tag("small", f"{name} {span[0]:.3g} to {span[1]:.3g}")
        for name, span in spans.items()
        if span
    )
    cause = layer.cause
    return tag(
        "tr",
        number(layer.number, layer.number),
        tag("td", title, _name(layer, 46), tag("small", took_in, title=", ".join(absorbed))),
        tag("td", layer.twin.dtype),
        number(tag("div", f"{layer.share:.1%}", bar, class_="share"), -layer.share),
        *(decibels(each.sqnr) for each in (layer.own, layer.weights, layer.accumulated)),
        tag("td", tag("div", charts.histogram(layer), tag("div", *ranges), class_="numbers")),
        tag("td", cause.label, title=cause.remedy) if cause else tag("td"),
        id=f"layer-{layer.number}",
        class_="harmful" if layer.share >= LEAST_SHARE else "harmless",
        data_names=" ".join([layer.value.name, *absorbed]),
    )


def _changes(context: Context) -> Iterator[Markup]:
    report = context.report
    kinds = {kind.name: kind for kind in context.passes}
    rows = [
        tag(
            "tr",
            tag("td", f"{count:,}", class_="number"),
            tag("td", tag("code", name)),
            tag("td", (inspect.getdoc(kinds[name]) or "").partition("\n")[0].replace("`", "")),
        )
        for name, count in report.counts.items()
    ]
    if rows:
        yield tag("h2", "What the optimiser changed")
        facts = [f"the input had {report.operators_before:,} operators", *report.notes]
        notes = tag("ul", *(tag("li", fact) for fact in facts))
        yield tag("div", notes, tag("table", *rows, id="changes"), class_="panel wide")
