"""The FlexBuffer maps in which custom operators keep their options."""

from __future__ import annotations

from typing import Any

from flatbuffers import flexbuffers

from .._errors import ModelError


def parse_map(raw: bytes) -> dict[str, Any]:
    """The map in `raw`, with tuples for its vectors."""
    if not raw:
        return {}
    budget = 16 * len(raw)  # entries may share their parts, so a few bytes can claim many

    def spend(amount: int) -> None:
        nonlocal budget
        budget -= amount
        if budget < 0:
            raise ValueError("it claims more entries than it has bytes")

    def parse(item: Any) -> Any:
        if item.IsMap:
            spend(len(item.AsMap))
            entries = zip(item.AsMap.Keys, item.AsMap.Values, strict=True)
            return {parse(key): parse(entry) for key, entry in entries}
        if item.IsVector or item.IsTypedVector or item.IsFixedTypedVector:
            vector = item.AsVector if item.IsVector else None
            if vector is None:
                vector = item.AsTypedVector if item.IsTypedVector else item.AsFixedTypedVector
            spend(len(vector))
            return tuple(parse(vector[index]) for index in range(len(vector)))
        leaf = item.Value
        spend(len(leaf) if isinstance(leaf, str | bytes | bytearray) else 1)
        return bytes(leaf) if isinstance(leaf, bytearray) else leaf

    try:
        parsed = parse(flexbuffers.GetRoot(raw))
    except Exception as error:  # the library trusts its input, and fails in many ways
        raise ModelError(f"its options are not a FlexBuffer: {error}") from error
    if not isinstance(parsed, dict):
        raise ModelError("its options are not a FlexBuffer map")
    return parsed


def encode_map(options: dict[str, Any], *, fixed_width: bool = False) -> bytes:
    """A FlexBuffer map. Lists of numbers become typed vectors, which is how ONE reads them."""
    least_width = flexbuffers.BitWidth.W64 if fixed_width else flexbuffers.BitWidth.W8
    out = flexbuffers.Builder(force_min_bit_width=least_width)
    with out.Map():
        for name, held in options.items():
            out.Key(name)
            kinds = set(map(type, held)) if isinstance(held, tuple | list) else set()
            if kinds in ({int}, {float}):
                out.TypedVectorFromElements(list(held))
            else:
                out.Add(held)
    return bytes(out.Finish())
