import types

import pytest

from circle_core import Plugin, Registry, hookimpl, save
from circle_core.testing import f32, randn, trace


def plugin_module(*parts):
    """A plugin made of a `Plugin`, pass classes, and functions named for their hooks."""
    module = types.ModuleType("plugin")
    facts = next(
        (part for part in parts if isinstance(part, Plugin)), Plugin(requires=["inference"])
    )
    module.circle_plugin = hookimpl(lambda: facts)
    module.circle_passes = hookimpl(lambda: [part for part in parts if isinstance(part, type)])
    for part in parts:
        if isinstance(part, types.FunctionType):
            setattr(module, part.__name__, hookimpl(part))
    return module


@pytest.fixture
def registry_of():
    """Makes a registry with plugins of a test's own, each given as a list of its parts."""

    def make(installed=True, **plugins):
        modules = {name: plugin_module(*parts) for name, parts in plugins.items()}
        return Registry(modules, installed=installed)

    return make


@pytest.fixture
def model(tmp_path):
    """A file with a convolution that a default run fuses with its scale and its activation."""

    def build(g, x):
        return g.relu(
            g.mul(g.conv2d(x, randn(4, 3, 3, 2), randn(4), name="conv"), randn(4)), name="out"
        )

    save(trace(build, f32(1, 4, 4, 2)).module, tmp_path / "in.tflite")
    return tmp_path / "in.tflite"
