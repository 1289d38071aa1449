"""Plugins that aren't packaged: a Python file, or a module on the path."""

from __future__ import annotations

import importlib
import importlib.util
import os
import pkgutil
import sys
import zlib
from functools import partial
from pathlib import Path
from types import ModuleType

from .._errors import UsageError
from .discovery import Entry


def is_file_name(word: str) -> bool:
    return word.lower().endswith(".py")


def local_plugin(word: str) -> Entry | None:
    """The plugin that a file's or a module's name stands for. Finding it runs none of its code."""
    if is_file_name(word):
        if not os.path.isfile(word):
            raise UsageError(f"cannot read the plugin {word}: there is no such file")
        return Entry(Path(word).stem.lower(), partial(_import_file, Path(word).resolve()), word)
    if (module := _spelled_as_on_the_path(word)) is None:
        return None
    name = module.rpartition(".")[2].lower()
    return Entry(name, partial(importlib.import_module, module), f"module:{module}")


def _spelled_as_on_the_path(word: str) -> str | None:
    """A request holds the names of plugins in lower case, unless they have a dot."""
    top, dot, rest = word.partition(".")
    if top in sys.modules or (top.isidentifier() and importlib.util.find_spec(top)):
        return word
    names = [*sys.modules, *(module.name for module in pkgutil.iter_modules())]
    return next((name + dot + rest for name in names if name.lower() == top), None)


def _import_file(path: Path) -> ModuleType:
    # With its folder on the path it can import its neighbours, and child processes can import it.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    importlib.invalidate_caches()
    if _is_importable(path):
        return importlib.import_module(path.stem)
    name = f"circle_local_{path.stem}_{zlib.crc32(os.fsencode(path)):x}"
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _is_importable(path: Path) -> bool:
    """Whether its name is its own, as that of `random.py` is not."""
    if path.stem in sys.modules:
        origin = getattr(sys.modules[path.stem], "__file__", None)
    else:
        spec = path.stem.isidentifier() and importlib.util.find_spec(path.stem)
        origin = spec.origin if spec else None
    return origin is not None and Path(origin).resolve() == path
