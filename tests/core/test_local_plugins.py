"""Plugins that aren't packaged."""

import importlib
import itertools

import pytest

import commands
from circle_core import Context, Pipeline, PluginError, UsageError, load, run, save
from circle_core.testing import f32, trace

SOURCE = """
from circle_core import Option, Rewrite, hookimpl
from circle_core.patterns import Abs, Neg, var

class DropNegation(Rewrite):
    name = "drop_negation"
    pattern = Abs(Neg(var("x")))

    def replace(self, build, x):
        self.context.note(f"remark: {self.context.options['remark']}")
        return build.abs(x)

@hookimpl
def circle_plugin():
    from circle_core import Plugin
    return Plugin(requires=["inference"])

@hookimpl
def circle_passes():
    return [DropNegation]

@hookimpl
def circle_options():
    return [Option("remark", "what to say")]
"""
NUMBERS = itertools.count()


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """A plugin's file in the working folder, beside a model for it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    save(trace(lambda g, x: g.abs(g.neg(x)), f32(2)).module, "in.tflite")
    path = tmp_path / f"Mine{next(NUMBERS)}.py"
    path.write_text(SOURCE)
    return path


@pytest.mark.parametrize("spelling", ["./{0.name}", "{0.name}", "{0}", "{0.stem}"])
def test_the_command_takes_a_file_or_a_module_with_its_flags(mine, capsys, spelling):
    line = f"circle-run in.tflite -o out.tflite --plugins {spelling.format(mine)} --remark hello"
    assert commands.run(line) == 0
    assert "remark: hello" in capsys.readouterr().out
    assert [node.kind for node in load("out.tflite").main] == ["Abs"]


def test_python_takes_a_path_or_a_module_and_they_are_one_plugin(mine):
    module = importlib.import_module(mine.stem)
    for given in (mine, module):
        assert run("in.tflite", plugins=given).changes == ["drop_negation"]
        registry = Context.standalone(plugins=given).registry
        assert registry.passes(mine.stem.lower()) == [module.DropNegation]


def test_it_takes_no_part_in_a_later_run(mine):
    run("in.tflite", plugins=mine)
    with pytest.raises(UsageError, match="unknown pass 'drop_negation'"):
        run("in.tflite", passes="drop_negation")


@pytest.mark.parametrize("spelling", ["./{0.name}", "{0.stem}"])
def test_a_pipeline_file_runs_code_only_if_the_command_line_allows_it(mine, capsys, spelling):
    mine.write_text(f"open('ran', 'w').close()\n{SOURCE}")
    Pipeline(plugins=spelling.format(mine)).save("pipeline.toml")
    assert commands.run("circle-run in.tflite --pipeline pipeline.toml") == 2
    assert "--allow-local-plugins" in capsys.readouterr().err
    assert not mine.with_name("ran").exists()
    assert commands.run("circle-run in.tflite --pipeline pipeline.toml --allow-local-plugins") == 0
    assert "2 -> 1" in capsys.readouterr().out


def test_a_file_may_have_the_name_of_a_standard_module(mine):
    mine.rename("random.py")
    assert run("in.tflite", plugins="random.py").changes == ["drop_negation"]


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("def broken(:", PluginError, "SyntaxError.*line 1"),
        ("import no_such_module", PluginError, "no_such_module"),
        ("def circle_passes(): pass", UsageError, "no function with @hookimpl"),
        (None, UsageError, "no such file"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(mine, source, error, message):
    mine.unlink() if source is None else mine.write_text(source)
    with pytest.raises(error, match=f"{mine.name}.*{message}"):
        run("in.tflite", plugins=mine)
