"""HTML in which everything is escaped unless it was built here."""

from __future__ import annotations

import html

from circle_core import printable


class Markup(str):
    """Text that is HTML already."""


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """`class_` gives the attribute `class`, and `text_anchor` gives `text-anchor`."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escaped(held)}"'
        for key, held in attributes.items()
    )
    content = "".join(map(_escaped, children))
    return Markup(f"<{name}{listed}>" + ("" if name in _VOID else f"{content}</{name}>"))


_VOID = ("meta", "input", "br")


def _escaped(content: object) -> str:
    if isinstance(content, Markup):
        return content
    return html.escape(f"{content:.6g}" if isinstance(content, float) else printable(str(content)))
