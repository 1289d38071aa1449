"""Per-layer settings: reading them, and finding the operators that they name."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from circle_core import Graph, Module, Node, UsageError, Value, ops, read_json, unknown

_KEYS = ("name", "names", "glob", "operator", "signature", "alternate", "dtype", "granularity")
_CONFIG_KEYS = {"layers", "default_quantization_dtype", "default_granularity", "model_path"}
"""Those of ONE's config, which holds the list."""


class Setting(NamedTuple):
    """The type and granularity of some operators: by their results' names, their kind or signature.

    Attributes:
        names: Lists that stand for each other. The one that the model has is used.
    """

    names: Sequence[Sequence[str]]
    glob: str | None
    dtype: str | None
    granularity: str | None
    operator: str | None = None
    signature: str | None = None

    @property
    def leaves_signature_float(self) -> bool:
        return bool(self.signature) and not self.operator and self.dtype == "float32"

    def covers(self, node: Node, signatures: Collection[str]) -> bool:
        """Whether it is for the node's kind, or for one of the signatures that run the node."""
        return (
            bool(self.operator or self.signature)
            and self.signature in (None, *signatures)
            and (not self.operator or _plain(self.operator) in _kinds_of(node))
        )


def _plain(operator: str) -> str:
    """So that FULLY_CONNECTED, as the schema writes it, is FullyConnected."""
    return operator.replace("_", "").strip().lower()


def _kinds_of(node: Node) -> list[str]:
    return [_plain(node.kind), *(kind.__name__.lower() for kind in type(node).__mro__)]


def read_tables(given: Any) -> list[Mapping[str, Any]]:
    """From a list of tables, from ONE's config that holds one, or from a JSON file of either."""
    if isinstance(given, str | os.PathLike):
        given = read_json(given)
    if isinstance(given, Mapping):
        if not given.keys() & _CONFIG_KEYS and given:
            raise UsageError(
                'the per-layer settings must be a list, as in [{"name": "a", "dtype": "int16"}]'
            )
        given = given.get("layers", [])
    if not isinstance(given, list | tuple) or not all(isinstance(each, Mapping) for each in given):
        raise UsageError("the per-layer settings must be a list of tables")
    return list(given)


def parse_setting(entry: Mapping[str, Any]) -> Setting:
    for key in entry:
        if key not in _KEYS:
            raise unknown("key of a per-layer setting", str(key), _KEYS)
    for key in ("name", "glob", "operator", "signature", "dtype", "granularity"):
        if not isinstance(entry.get(key, ""), str):
            raise UsageError(f"a layer's {key} must be text, not {entry[key]!r}")
    is_general = bool(entry.get("operator") or entry.get("signature"))
    if len(entry.keys() & {"name", "names", "glob"}) + is_general != 1:
        raise UsageError(
            "a per-layer setting needs one of name, names and glob, "
            f"or else an operator or a signature: {dict(entry)}"
        )
    dtype, granularity = (entry.get(key, "").strip().lower() for key in ("dtype", "granularity"))
    if not (dtype or granularity):
        raise UsageError(f"a per-layer setting needs a dtype or a granularity: {dict(entry)}")
    alternates = entry.get("alternate", {})
    if not isinstance(alternates, Mapping):
        raise UsageError(f"a layer's alternate must be a table of lists, not {alternates!r}")
    lists = [[entry["name"]] if "name" in entry else entry.get("names", []), *alternates.values()]
    for names in lists:
        if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
            raise UsageError(f"a layer's names must be a list of text, not {names!r}")
    general = entry.get("operator") or None, entry.get("signature") or None
    return Setting(lists, entry.get("glob"), dtype or None, granularity or None, *general)


def signatures_of(module: Module) -> defaultdict[Graph, set[str]]:
    """The keys of the signatures that run each graph, directly or through calls."""
    keys: defaultdict[Graph, set[str]] = defaultdict(set)
    for signature in module.signatures:
        entry = module.graphs[signature.graph]
        for graph in (entry, *module.called_by(entry)):
            keys[graph].add(signature.key)
    return keys


def _require_known(setting: Setting, module: Module) -> None:
    keys = [signature.key for signature in module.signatures]
    if setting.signature and setting.signature not in keys:
        raise unknown("signature", setting.signature, keys)
    if setting.operator:
        declared = (kind for kind in vars(ops).values() if isinstance(kind, type))
        kinds = {kind.__name__ for kind in declared if issubclass(kind, Node)}
        kinds.update(node.kind for graph in module.graphs for node in graph)
        if _plain(setting.operator) not in map(_plain, kinds):
            raise unknown("operator", setting.operator, kinds)


def resolve(
    settings: Sequence[Setting], module: Module, warn: Callable[[str], None]
) -> dict[str, Setting]:
    """The setting of each operator that has one, by the name of its first result.

    A name wins over a glob, a later glob over an earlier one, and an operator's own name over that
    of a tensor which it has absorbed.
    """
    if not settings:
        return {}
    values = _values_by_name(module)
    by_glob: dict[str, Setting] = {}
    for setting in settings:
        _require_known(setting, module)
        if setting.glob is not None:
            matched = [value for name, value in values.items() if fnmatchcase(name, setting.glob)]
            names = [value.producer.result.name for value in matched if value.producer]
            if not names:
                raise UsageError(f"no operator's result has a name like {setting.glob!r}")
            by_glob |= dict.fromkeys(names, setting)

    by_name: dict[str, Setting] = {}
    named = dict(_named(settings, values))
    for name in sorted(named, key=lambda name: values[name].name != name):
        setting, node = named[name], values[name].producer
        if node is None:
            complaint = "is an input or a constant, not an operator's result"
        else:
            first = by_name.setdefault(node.result.name, setting)
            if (first.dtype, first.granularity) == (setting.dtype, setting.granularity):
                continue
            complaint = f"belongs to {node}, which has another setting"
        if values[name].name == name:
            raise UsageError(f"the layer {name!r} {complaint}")
        warn(f"the setting of {name!r} is ignored: after optimisation it {complaint}")
    return by_glob | by_name


def _values_by_name(module: Module) -> dict[str, Value]:
    values = {value.name: value for graph in reversed(module.graphs) for value in graph.values()}
    for graph in module.graphs:
        # A successor is absorbed later than what it stands for, if at all.
        for name, successor in reversed(graph.absorbed.items()):
            if name not in values and (value := values.get(successor) or graph.find(name)):
                values[name] = value
    return values


def _named(
    settings: Sequence[Setting], values: Mapping[str, Value]
) -> Iterator[tuple[str, Setting]]:
    seen = set()
    for setting in settings:
        complete = [names for names in setting.names if values.keys() >= set(names)]
        if not complete:
            missing = next(name for name in setting.names[0] if name not in values)
            raise unknown("layer", missing, values)
        if len(complete) > 1:
            raise UsageError(f"the model has both the layers {complete[0]} and their alternate")
        for name in complete[0]:
            if name in seen:
                raise UsageError(f"the layer {name!r} is named twice")
            seen.add(name)
            yield name, setting
