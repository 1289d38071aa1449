"""The import-linter contract, read off what each plugin declares that it requires."""

from __future__ import annotations

from collections.abc import Iterator

from grimp import ImportGraph
from importlinter import Contract, ContractCheck, output

from circle_core import Registry

CORE = "circle_core"
PUBLIC_CORE = {
    CORE,
    *(f"{CORE}.{name}" for name in ("hookspecs", "kernels", "ops", "patterns", "testing")),
}


class PluginsHaveNoPrivileges(Contract):
    """The core imports no plugin. A plugin imports only public modules, of what it builds on."""

    def check(self, graph: ImportGraph, verbose: bool) -> ContractCheck:
        faults = [
            f"{importer} imports {imported}"
            for importer in sorted(graph.modules)
            for imported in sorted(graph.find_modules_directly_imported_by(importer))
            if _package(imported) != _package(importer) and imported not in _allowed(importer)
        ]
        return ContractCheck(kept=not faults, metadata={"faults": faults})

    def render_broken_contract(self, check: ContractCheck) -> None:
        for fault in check.metadata["faults"]:
            output.print_error(fault)


def _package(module: str) -> str:
    return module.partition(".")[0]


def _allowed(importer: str) -> set[str]:
    if _package(importer) == CORE:
        return set()
    plugin = _package(importer).removeprefix("circle_")
    required = [*_requirements(plugin), *_extended_by(plugin)]
    return PUBLIC_CORE | {
        f"circle_{name}.{part}" for name in required for part in ("api", "hookspecs")
    }


def _extended_by(plugin: str) -> Iterator[str]:
    """The plugins whose hooks it implements."""
    registry = Registry.default()
    own = vars(registry.entry(plugin).module)
    for name in registry.usable:
        specs = registry.ask(name, "circle_hookspecs")
        if specs and any(hook.startswith("circle_") and hook in own for hook in vars(specs)):
            yield name


def _requirements(plugin: str) -> Iterator[str]:
    facts = Registry.default().entry(plugin).facts
    for name in (*facts.requires, *facts.uses):
        yield name
        yield from _requirements(name)
