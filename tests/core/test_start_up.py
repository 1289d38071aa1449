"""A plugin that a run doesn't use costs it next to nothing."""

import subprocess
import sys

from circle_core import Registry


def test_a_default_run_loads_only_the_hooks_of_the_plugins_that_it_does_not_use(model):
    script = """
import sys
from circle_core._cli.main import main
main([sys.argv[1], "-o", sys.argv[1] + ".circle", "-q"])
loaded = list(sys.modules)

from circle_core import Pipeline, Registry
from circle_core._run.planning import plan
used = {f"circle_{name}" for name in ["core", *plan(Pipeline(), Registry.default(), "circle").plugins]}
print(*(name for name in loaded if name.startswith("circle_") and name.split(".")[0] not in used))
assert "attrs" not in loaded, [name for name in loaded if name.endswith(".settings")]
"""
    loaded = subprocess.check_output([sys.executable, "-c", script, model], text=True).split()
    assert "circle_calibrate" in loaded
    assert [name for name in loaded if name.partition(".")[2] not in ("", "hookspecs")] == []


def test_the_import_leaves_the_garbage_collector_as_it_was():
    script = """
import gc
gc.set_threshold(123, 4, 5)
import circle_core
print(gc.isenabled(), gc.get_threshold(), gc.get_freeze_count())
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == "True (123, 4, 5) 0"


def test_built_in_plugins_declare_the_targets_that_they_give():
    registry = Registry.default()
    given = {(plugin, target.name) for plugin, target in registry.everywhere("circle_targets")}
    declared = {
        (plugin, name) for plugin, entry in registry.entries.items() for name in entry.facts.targets
    }
    assert {pair for pair in given if registry.entries[pair[0]].is_builtin} == declared
