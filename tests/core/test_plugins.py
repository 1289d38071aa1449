"""Choosing and ordering plugins and their passes."""

import itertools
import os
import subprocess
import sys
import textwrap

import pytest
from flatbuffers import flexbuffers

from circle_core import (
    Attribute,
    CircleError,
    FileFormat,
    Option,
    Pass,
    Pipeline,
    Plugin,
    PluginError,
    Registry,
    Rewrite,
    Target,
    UsageError,
    load,
    operand,
    ops,
    save,
    to_bytes,
)  # fmt: skip
from circle_core.patterns import Neg, var
from circle_core.testing import f32, trace


def idle(name, **facts):
    return type(name, (Pass,), {"name": name, "run": lambda self, graph: False, **facts})


@pytest.fixture
def order(registry_of):
    def planned(pipeline, **plugins):
        steps = pipeline.plan(registry=registry_of(installed=False, **plugins))
        return " ".join("+".join(each.kind.name for each in step.passes) for step in steps)

    return planned


def test_order_comes_from_declarations_and_then_from_names(order):
    plugins = {
        "a": [Plugin(after=["c"], default=True), idle("a1")],
        "b": [Plugin(default=True), idle("b2"), idle("b1")],
        "c": [Plugin(requires=["d"], after=["absent"], default=True), idle("c1")],
        "d": [Plugin(), idle("d1")],
        "e": [Plugin(before=["b"], default=True), idle("e1")],
        "f": [Plugin(before=["a"]), idle("f1")],
    }
    for shuffled in itertools.islice(itertools.permutations(plugins.items()), 0, None, 50):
        assert order(Pipeline(), **dict(shuffled)) == "d1 c1 a1 e1 b2 b1"
    assert order(Pipeline(plugins="a"), **plugins) == "a1"
    assert order(Pipeline(plugins="default,f"), **plugins) == "d1 c1 e1 b2 b1 f1 a1"
    assert order(Pipeline(plugins="c"), **plugins) == "d1 c1"
    assert order(Pipeline(passes="b1,c1"), **plugins) == "b1 d1 c1"
    assert order(Pipeline(skip="b2,a,d"), **plugins) == "c1 e1 b1"
    assert order(Pipeline(plugins="none"), **plugins) == ""


def test_passes_of_several_plugins_can_interleave(order):
    found = order(
        Pipeline(plugins="b,c"),
        a=[Plugin(), idle("first"), idle("last", after=("middle",))],
        b=[Plugin(requires=["a"]), idle("middle")],
        c=[Plugin(requires=["a"]), idle("wedge", after=("middle",), before=("last",))],
    )
    assert found == "first middle wedge last"


def test_a_pass_may_go_ahead_of_what_its_plugin_follows_only_indirectly(order):
    found = order(
        Pipeline(plugins="a,c"),
        a=[Plugin(), idle("optimise")],
        b=[Plugin(after=["a"]), idle("quantize")],
        c=[Plugin(requires=["b"]), idle("recognise", before=("a",)), idle("verify")],
    )
    assert found == "recognise optimise quantize verify"


def test_a_group_is_split_only_by_a_pass_that_must_stand_inside_it(order):
    plugins = {
        "a": [Plugin(default=True), idle("a1", repeats=True)],
        "b": [Plugin(default=True), idle("free"), idle("late", after=("a",))],
        "c": [Plugin(default=True), idle("c1", repeats=True)],
    }
    assert order(Pipeline(), **plugins) == "free a1+c1 late"
    plugins["d"] = [Plugin(default=True, after=["a"], before=["c"]), idle("wedge")]
    assert order(Pipeline(), **plugins) == "free a1 late wedge c1"


def test_lossy_and_optional_passes_run_only_by_name(order):
    passes = [
        idle("usual"),
        idle("lossy", lossy=True),
        idle("rare", default=False, requires=("usual",)),
    ]
    assert order(Pipeline(), a=[Plugin(default=True), *passes]) == "usual"
    assert order(Pipeline(passes="rare,lossy"), a=[Plugin(), *passes]) == "usual lossy rare"


def test_an_option_can_bring_its_plugin_in(order):
    def circle_options():
        return [Option("level", "how much", type=int)]

    plugins = {
        "a": [
            Plugin(when=lambda pipeline: "level" in pipeline.options),
            circle_options,
            idle("a1"),
        ],
        "b": [Plugin(default=True), idle("b1")],
    }
    assert order(Pipeline(), **plugins) == "b1"
    assert order(Pipeline(options={"level": "3"}), **plugins) == "b1 a1"
    with pytest.raises(UsageError, match="--level cannot be 'much'"):
        order(Pipeline(options={"level": "much"}), **plugins)
    with pytest.raises(UsageError, match="did you mean 'level'"):
        order(Pipeline(options={"levle": 3}), **plugins)


def test_a_target_brings_its_plugins_in(order):
    def circle_targets():
        return [Target("npu", plugins=["b"])]

    plugins = {"a": [Plugin(), circle_targets, idle("a1")], "b": [Plugin(), idle("b1")]}
    assert order(Pipeline(), **plugins) == ""
    assert order(Pipeline(target="NPU"), **plugins) == "a1 b1"


@pytest.mark.parametrize(
    ("plugins", "message"),
    [
        (
            {"a": [Plugin(after=["b"])], "b": [Plugin(after=["a"])]},
            r"cycle: plugin '.' goes before plugin '.'",
        ),
        (
            {"a": [Plugin(), idle("p", after=("q",))], "b": [Plugin(), idle("q", after=("p",))]},
            "cycle: . of plugin",
        ),
        (
            {"a": [Plugin(requires=["gone"])], "b": [Plugin()]},
            "plugin 'a' requires the plugin 'gone'",
        ),
        (
            {"a": [Plugin(), idle("p")], "b": [Plugin(), idle("p")]},
            "'p' is defined by both plugin 'a' and plugin 'b'",
        ),
        ({"a": [Plugin(api=2)], "b": [Plugin()]}, "plugin 'a' needs version 2"),
        ({"a": [Plugin(), int], "b": [Plugin()]}, "plugin 'a' gives .*not a Pass"),
    ],
)
def test_plugins_that_do_not_fit_are_named_but_harmless_until_chosen(order, plugins, message):
    with pytest.raises(PluginError, match=message):
        order(Pipeline(plugins="a,b"), **plugins)
    assert order(Pipeline(), **plugins) == ""


def test_the_tables_of_a_plugin_that_is_not_chosen_change_nothing(registry_of):
    def circle_shape_rules():
        return {ops.Neg: lambda node: (7,)}

    registry = registry_of(vendor=[circle_shape_rules])
    graph = trace(lambda g, x: g.neg(x), f32(2))
    Pipeline().run(graph.module, registry=registry)
    assert graph.outputs[0].shape == (2,)
    Pipeline(plugins="vendor").run(graph.module, registry=registry)
    assert graph.outputs[0].shape == (7,)


def test_a_stranger_that_joins_the_default_run_is_in_the_summary(registry_of):
    module = trace(lambda g: []).module
    assert "by default" not in str(Pipeline().run(module))
    registry = registry_of(
        eager=[Plugin(default=True, requires=["keen"]), idle("e")],
        keen=[Plugin(default=True), idle("k")],
    )
    summary = str(Pipeline().run(module, registry=registry))
    assert "plugin 'eager' runs by default" in summary
    assert "plugin 'keen' runs by default" in summary


def test_observers_see_every_step_and_can_stop_the_output(registry_of, model):
    seen = []

    def circle_before_pass(step):
        seen.append(step.name)

    def circle_after_pass(changed):
        seen.append(changed)

    def circle_after_run(module):
        raise CircleError("not good enough")

    registry = registry_of(
        installed=False,
        a=[Plugin(), idle("p"), circle_before_pass, circle_after_pass, circle_after_run],
    )
    with pytest.raises(CircleError, match="not good enough"):
        Pipeline(plugins="a").run_file(model, model.with_name("out.tflite"), registry=registry)
    assert seen == ["p", False]
    assert list(model.parent.iterdir()) == [model]


def test_an_exception_names_plugin_pass_and_node(registry_of):
    class Divide(Rewrite):
        name, pattern = "divide", Neg(var())

        def replace(self, build):
            return 1 / 0

    def circle_after_run():
        raise KeyError("oops")

    module = trace(lambda g, x: g.neg(x, name="minus"), f32(2)).module
    with pytest.raises(
        PluginError, match="divide of plugin 'a' failed at Neg 'minus': ZeroDivisionError"
    ):
        Pipeline(plugins="a").run(module, registry=registry_of(a=[Divide]))
    with pytest.raises(PluginError, match="plugin 'a' failed in circle_after_run: KeyError"):
        Pipeline(plugins="a").run(module, registry=registry_of(a=[circle_after_run]))


def test_a_misspelt_hook_is_a_warning(registry_of):
    def circle_pases():
        return []

    assert "did you mean 'circle_passes'" in registry_of(a=[circle_pases]).warnings[0]


class Blur(ops.DeclaredCustom):
    custom_code = "AcmeBlur"
    input = operand()
    radius = Attribute(1)
    taps = Attribute((1, 1))


def test_a_declared_custom_operator_has_typed_options_and_keeps_unknown_ones(registry_of):
    def circle_operators():
        return [Blur]

    raw = bytes(flexbuffers.Dumps({"radius": 3, "secret": "kept"}))
    module = trace(
        lambda g, x: g.custom(x, custom_code="AcmeBlur", custom_options=raw, types=[x.type]), f32(2)
    ).module
    Pipeline(plugins="blur").run(module, registry=registry_of(blur=[circle_operators]))
    (node,) = module.main
    assert (type(node), node.radius) == (Blur, 3)
    assert load(to_bytes(module)).main.nodes[0].custom_options == raw
    node.taps = (2, 5)
    (written,) = load(to_bytes(module)).main
    assert written.parsed_options() == {"radius": 3, "secret": "kept", "taps": (2, 5)}
    assert flexbuffers.GetRoot(written.custom_options).AsMap["taps"].IsTypedVector


def test_a_plugin_can_add_a_file_format(registry_of, model):
    def circle_formats():
        wrapped = FileFormat(
            suffix=".wrapped",
            target="litert",
            recognises=lambda head: head.startswith(b"WRAP"),
            read=lambda data: load(data[4:]),
            write=lambda module, warn: [b"WRAP", to_bytes(module, ".tflite")],
        )
        return [wrapped]

    registry, output = registry_of(wrap=[circle_formats]), model.with_suffix(".wrapped")
    Pipeline(plugins="none").run_file(model, output, registry=registry)
    module, _ = Pipeline(plugins="none").run_file(output, registry=registry)
    assert str(module) == str(load(model))


def test_the_core_reads_and_writes_with_no_plugin_installed(model):
    output = model.with_suffix(".circle")
    Pipeline().run_file(model, output, registry=Registry(installed=False))
    assert output.read_bytes()[4:8] == b"CIR0"
    assert str(load(output)) == str(load(model))


@pytest.fixture
def install(tmp_path):
    """Lays packages out as an installer does, and gives a way to run `circle-run` beside them."""
    site = tmp_path / "site"

    def add(package, plugin, source):
        info = site / f"{package}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[circle_core.plugins]\n{plugin} = {package}\n")
        (site / f"{package}.py").write_text(textwrap.dedent(source))
        path = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])
        return lambda *words: subprocess.run(
            [sys.executable, "-m", "circle_core", *words],
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
            text=True,
        )

    return add


def test_an_installed_package_is_found_ordered_and_run(install, tmp_path):
    command = install(
        "squares",
        "squaring",
        """
        from circle_core import Plugin, Rewrite, hookimpl
        from circle_core.patterns import Mul, var

        class Squaring(Rewrite):
            name = "square_products"
            pattern = Mul(var("x"), var("x"))

            def replace(self, build, x):
                return build.square(x)

        @hookimpl
        def circle_plugin():
            return Plugin(requires=["inference"], after=["simplify"], before=["fuse"])

        @hookimpl
        def circle_passes():
            return [Squaring]
        """,
    )
    save(trace(lambda g, x: g.mul(x, x), f32(2)).module, tmp_path / "in.circle")
    assert "squaring (squares 1.0)" in command("--list").stdout
    plan = command("--plan", "--plugins", "fuse,squaring,simplify").stdout
    assert plan.index("canonicalize") < plan.index("square_products") < plan.index("fuse_prelu")
    assert "Square(" in command(tmp_path / "in.circle", "--plugins", "squaring", "--print").stdout


def test_a_broken_package_is_a_warning_unless_it_is_asked_for(install, model):
    command = install("shaky", "wobble", "import no_such_module")
    done = command(model)
    assert done.returncode == 0
    assert "warning: plugin 'wobble' (shaky 1.0) failed to load: ModuleNotFoundError" in done.stderr
    done = command(model, "--plugins", "wobble")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)


def test_two_packages_with_one_plugin_name_are_both_named(install, model):
    install("first", "twin", "")
    done = install("second", "twin", "")(model, "--plugins", "twin")
    assert done.returncode == 1
    assert "first 1.0 and second 1.0" in done.stderr


def test_an_option_can_add_a_single_pass(order):
    def circle_options():
        return [Option("cut", "whether to", type=bool, runs=["cutting"])]

    plugin = [Plugin(default=True), circle_options, idle("usual"), idle("cutting", lossy=True)]
    assert order(Pipeline(options={"cut": "No"}), a=plugin) == "usual"
    assert order(Pipeline(options={"cut": True}), a=plugin) == "usual cutting"
    assert order(Pipeline(plugins="none", options={"cut": True}), a=plugin) == "cutting"


def test_the_hooks_of_an_unusable_plugin_are_never_called(registry_of):
    def circle_before_run():
        raise AssertionError

    registry = registry_of(old=[Plugin(api=99), circle_before_run])
    assert "version 99" in Pipeline().run(trace(lambda g: []).module, registry=registry).warnings[0]


def test_a_broken_package_is_mentioned_when_its_flag_is_unknown(install, model):
    done = install("shaky", "wobble", "import no_such_module")(model, "--wobbliness", "3")
    assert done.returncode == 2
    assert "no_such_module" in done.stderr
