"""What an author's editor and type checker know of us."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import circle_core
from circle_core import ops, patterns, testing

A_PASS = """\
from circle_core import Builder, Value, ops
from circle_core.patterns import Conv2D, Conv2DD, var  # wrong

right = Conv2D(var("x"), stride_h={1, 2}, padding=ops.Padding.SAME)
misspelt = Conv2D(var("x"), strid_h=1)  # wrong


def replace(build: Builder, x: Value) -> Value:
    build.conv2dd(x, x)  # wrong
    build.conv2d(x, x, strid_h=2)  # wrong
    build.conv2d(x, x, stride_h="two")  # wrong
    build.conv2d(x)  # wrong
    return build.conv2d(build.add(x, 1.0), [[[[1.0]]]], None, stride_h=2, name="y")
"""


def test_mypy_finds_the_mistakes_and_no_others(tmp_path):
    pytest.importorskip("mypy", reason="it comes with the extra `lint`")
    (source := tmp_path / "a_pass.py").write_text(A_PASS)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", source]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    found = set(map(int, re.findall(r"a_pass\.py:(\d+): error", done.stdout)))
    assert found == {n for n, line in enumerate(A_PASS.splitlines(), 1) if "# wrong" in line}


def test_every_method_of_the_stub_exists():
    stub = Path(circle_core.__file__).parent / "_edit/operator_methods.pyi"
    names = re.findall(r"def (\w+)\(", stub.read_text(encoding="utf-8"))
    assert len(names) > 200
    assert all(hasattr(circle_core.Builder(None, None), name) for name in names)


def test_an_operator_without_a_result_has_a_method_too():
    def store(g, x):
        assert g.assign_variable(g.var_handle(shared_name="v"), x) is None
        return x

    assert testing.kinds(testing.trace(store, testing.f32(2))) == ["VarHandle", "AssignVariable"]


@pytest.mark.parametrize("module", [circle_core, ops, patterns, testing], ids=lambda m: m.__name__)
def test_every_public_class_and_function_has_a_docstring(module):
    names = getattr(module, "__all__", [name for name in vars(module) if name[0] != "_"])
    public = [getattr(module, name) for name in names]
    defined = [each for each in public if inspect.isclass(each) or inspect.isfunction(each)]
    assert defined
    assert [each for each in defined if not each.__doc__] == []
