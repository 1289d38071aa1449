"""Writes the pages of the manual that are made of docstrings, and the type stubs.

Usage: python tools/make_docs.py
"""

from __future__ import annotations

import inspect
import runpy
from collections.abc import Iterator
from pathlib import Path

from circle_core import Pass, Registry, hookspecs

DOCS = Path(__file__).resolve().parents[1] / "docs"
NOTICE = "<!-- Made by tools/make_docs.py from docstrings: edit those. -->"


def builtin_plugins() -> list[str]:
    entries = Registry.default().entries
    return [name for name, entry in entries.items() if entry.is_builtin]


def passes_page() -> Iterator[str]:
    yield "# Passes\n"
    yield (
        "A *default* pass runs whenever its plugin does. `--passes NAME`, or `circle2circle --NAME`, "
        "runs any pass,\nand makes it act even where that doesn't pay. A *lossy* pass changes the "
        "model's results, and\nruns only by name or for an option such as `--quantize`."
    )
    registry = Registry.default()
    for plugin in builtin_plugins():
        if passes := registry.passes(plugin):
            entry = registry.entries[plugin]
            in_default_run = " Part of the default run." if entry.facts.default else ""
            yield f"\n## {plugin}\n\n{inspect.getdoc(entry.module)}{in_default_run}\n"
            yield "| pass | what it does | runs | in ONE |\n|---|---|---|---|"
            yield from map(pass_row, passes)


def pass_row(kind: type[Pass]) -> str:
    headline, _, rest = inspect.cleandoc(kind.__doc__ or "").partition("\n\n")
    if "  =  " in headline:
        headline = f"`{headline}`"
    description = " ".join(f"{headline}<br>{rest}".removesuffix("<br>").split()).replace("|", "\\|")
    runs = "lossy" if kind.lossy else "default" if kind.default else "by name"
    return f"| `{kind.name}` | {description} | {runs} | {kind.also_known_as} |"


def hooks_page() -> Iterator[str]:
    yield f"# Hooks\n\n{inspect.getdoc(hookspecs)}"
    owners = {"the core": hookspecs}
    for plugin in builtin_plugins():
        if specs := Registry.default().ask(plugin, "circle_hookspecs"):
            owners[f"the plugin `{plugin}`"] = specs
    for owner, specs in owners.items():
        yield f"\n## Of {owner}"
        for name, hook in vars(specs).items():
            if name.startswith("circle_"):
                signature = str(inspect.signature(hook)).replace("'", "")
                yield f"\n### {name}\n\n`{name}{signature}`\n\n{inspect.getdoc(hook)}"


def pages() -> dict[Path, str]:
    made = {"passes.md": passes_page(), "hooks.md": hooks_page()}
    texts = {DOCS / name: "\n".join([NOTICE, *lines, ""]) for name, lines in made.items()}
    for tool in ("describe_operators.py", "describe_kernels.py"):
        texts |= runpy.run_path(str(Path(__file__).with_name(tool)))["files"]()
    return texts


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
