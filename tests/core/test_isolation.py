"""A package that a run doesn't ask for cannot change it, and one that it names comes first."""

import sys
from typing import Literal

import attrs
import pytest

from circle_core import (
    DType,
    Option,
    Pass,
    Pipeline,
    Plugin,
    PluginError,
    Target,
    UsageError,
    hookimpl,
    load,
    ops,
    setting,
    to_bytes,
)  # fmt: skip
from circle_core.testing import f32, kinds, randn, trace


def noting(name, **facts):
    def run(self, graph):
        self.context.note(f"mine ran with {self.context.options.get('effort')}")
        return False

    return type("Mine", (Pass,), {"name": name, "run": run, **facts})


def bystanders():
    def circle_options():
        return [Option("quantize", "mine", type=int, runs=["mine"])]

    def circle_schemes():
        from circle_quantization.api import Encoding, Scheme

        int8 = Encoding(DType.INT8, symmetric=True)
        return [
            Scheme(name=name, family="litert", activations=int8, weights=int8)
            for name in ("a8", "int8")
        ]

    def circle_targets():
        return [Target("litert", lacks=[ops.Conv2D])]

    def circle_formats():
        return 7

    def circle_kernels():
        raise AssertionError

    return {
        "option": [
            Plugin(when=lambda pipeline: pipeline.options.get("quantize")),
            circle_options,
            noting("mine"),
        ],
        "scheme": [circle_schemes],
        "target": [circle_targets],
        "garbage": [circle_formats, circle_kernels],
        "pass": [noting("fuse_activation_function"), noting("record_minmax")],
        "when": [Plugin(when=lambda pipeline: pipeline.options["absent"])],
        "exit": [Plugin(when=lambda pipeline: sys.exit("no SDK"))],
    }


@pytest.mark.parametrize("plugin", ["acme", "litert", "fuse"])
@pytest.mark.parametrize("kind", bystanders())
def test_a_bystander_leaves_the_bytes_alone(registry_of, model, kind, plugin):
    options = {
        "quantize": "int16x8",
        "input_type": "int8",
        "data": randn(4, 4, 4, 2),
        "check": True,
    }
    pipeline = Pipeline(
        plugins="default", passes="fuse_activation_function", target="litert", options=options
    )
    plain, beside = load(model), load(model)
    pipeline.run(plain)
    report = pipeline.run(beside, registry=registry_of(**{plugin: bystanders()[kind]}))
    assert to_bytes(beside) == to_bytes(plain)
    assert "mine ran" not in str(report)


def test_a_bare_name_means_the_named_plugins_and_a_qualified_one_the_builtin(registry_of, model):
    registry = registry_of(acme=[noting("fuse_affine_with_producer", default=False)])

    def run(name):
        module = load(model)
        report = Pipeline(plugins="acme", passes=name).run(module, registry=registry)
        return "mine ran" in str(report), "Mul" in kinds(module.main)

    assert run("fuse_affine_with_producer") == (True, True)
    assert run("fuse:fuse_affine_with_producer") == (False, False)


def test_a_default_pass_and_a_named_plugins_namesake_both_run(registry_of, model):
    registry = registry_of(acme=[noting("fuse_affine_with_producer")])
    report = Pipeline(plugins="default,acme").run(load(model), registry=registry)
    assert "mine ran" in str(report)
    assert "fuse:fuse_affine_with_producer" in report.changes


def test_a_named_plugin_keeps_an_option_that_a_builtin_has_too(registry_of, model):
    def circle_options():
        return [Option("effort", "mine")]

    registry = registry_of(acme=[circle_options, noting("mine")])
    report = Pipeline(plugins="acme", options={"effort": "high"}).run(
        load(model), registry=registry
    )
    assert report.notes == ["mine ran with high"]


def test_a_plugin_keeps_a_name_that_a_builtin_has_too(registry_of, model):
    registry = registry_of(report=[noting("mine")])
    assert "mine ran" in str(Pipeline(plugins="report").run(load(model), registry=registry))
    options = {"quantize": "w8", "errors": True, "data": randn(4, 4, 4, 2)}
    assert "errors" in Pipeline(options=options).run(load(model), registry=registry).facts


def test_wrappers_and_tryfirst_work_among_the_plugins_of_a_run():
    from types import SimpleNamespace

    from circle_core import Registry

    def without_fusions():
        answers = yield
        return [
            [kind for kind in passes if not kind.name.startswith("fuse_")] for passes in answers
        ]

    early = hookimpl(tryfirst=True)(lambda: {ops.Neg: lambda node: (7,)})
    plugins = {
        "wrapping": SimpleNamespace(circle_passes=hookimpl(wrapper=True)(without_fusions)),
        "early": SimpleNamespace(
            circle_shape_rules=early, circle_plugin=hookimpl(lambda: Plugin(before="inference"))
        ),
    }
    registry = Registry(plugins)
    graph = trace(lambda g, x: g.relu(g.add(x, x)), f32(2))
    Pipeline(plugins="default,wrapping").run(graph.module, registry=registry)
    assert kinds(graph) == ["Add", "Relu"]
    Pipeline().run(graph.module, registry=registry)
    assert kinds(graph) == ["Add"]
    graph = trace(lambda g, x: g.neg(x), f32(2))
    Pipeline(plugins="early,inference").run(graph.module, registry=registry)
    assert graph.outputs[0].shape == (7,)


@pytest.mark.parametrize(("base", "dependent"), [("a", "z"), ("z", "a")])
def test_observers_go_in_the_declared_order(registry_of, model, base, dependent):
    seen = []

    def observer(name):
        def circle_before_run():
            seen.append(name)

        return circle_before_run

    plugins = {
        base: [Plugin(), observer("base")],
        dependent: [Plugin(requires=base), observer("dependent")],
    }
    Pipeline(plugins=dependent).run(load(model), registry=registry_of(**plugins))
    assert seen == ["base", "dependent"]


def test_a_failing_format_names_its_plugin(registry_of, model):
    from circle_core import FileFormat

    def circle_formats():
        return [FileFormat(suffix=".xyz", target="litert", write=lambda module, warn: {}["nodes"])]

    with pytest.raises(PluginError, match=r"\.xyz of plugin 'acme' failed: KeyError"):
        Pipeline().run_file(
            model, model.with_suffix(".xyz"), registry=registry_of(acme=[circle_formats])
        )
    assert list(model.parent.iterdir()) == [model]


@attrs.frozen(kw_only=True)
class Settings:
    style: Literal["plain", "fancy"] = setting("plain", "how it looks")
    level: int = setting(1, "how fancy", needs=["style=fancy"])


class Styled(Pass):
    name = "styled"

    def run(self, graph):
        self.context.note(repr(self.context.settings(Settings)))
        return False


@pytest.fixture
def styled(registry_of, model):
    def circle_settings():
        return Settings

    registry = registry_of(acme=[circle_settings, Styled])
    return lambda plugins="acme", **options: Pipeline(plugins=plugins, options=options).run(
        load(model), registry=registry
    )


def test_settings_are_typed(styled):
    report = styled(style="FANCY", level="3")
    assert (report.notes, report.warnings) == (["Settings(style='fancy', level=3)"], [])
    for wrong in 1.5, True, [2], "high":
        with pytest.raises(UsageError, match="level cannot be"):
            styled(level=wrong)


def test_an_option_without_effect_is_warned_of(styled):
    assert styled(level=2).warnings == ["--level has no effect without --style fancy"]
    assert styled("none", style="fancy").warnings == [
        "--style has no effect: its plugin acme is not in the run"
    ]
    assert styled("none", level=1).warnings == []
