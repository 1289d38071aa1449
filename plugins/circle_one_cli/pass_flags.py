"""The flags that `circle2circle` and `one-optimize` share: one for each installed pass."""

from __future__ import annotations

from circle_core import Pass, Registry

from .arguments import Parser

LAYOUT_PASS = "convert_nchw_to_nhwc"
LAYOUT_OPTIONS = {
    "nchw_to_nhwc_input_shape": f"with --{LAYOUT_PASS}, make the inputs NHWC too",
    "nchw_to_nhwc_output_shape": f"with --{LAYOUT_PASS}, make the outputs NHWC too",
}
SPARSIFY_OPTIONS = {
    "sparsify_tensor": "the constant to store in a sparse encoding",
    "sparsify_block_size": "the length of a block on each axis of the block map",
    "sparsify_traversal_order": "the order of the axes (default: 0,1,2,3)",
    "sparsify_format": "d for dense or s for sparse, for each axis (default: d,s)",
    "sparsify_block_map": "the axes that are cut into blocks (default: 0,1)",
}


def installed_passes() -> dict[str, type[Pass]]:
    found = Registry.default().everywhere("circle_passes")
    return {kind.name: kind for _, kind in found if hasattr(kind, "name")}


def add_pass_flags(parser: Parser) -> list[str]:
    """Adds the flags of passes and of their options, and returns their names.

    A pass's flag takes a value if there is an option of the same name, as for `change_outputs`.
    """
    taken = set(parser.flags)
    for name, meaning in LAYOUT_OPTIONS.items():
        parser.add_switch(f"--{name}", help=meaning)
    for name, meaning in SPARSIFY_OPTIONS.items():
        parser.add_argument(f"--{name}", metavar="VALUE", help=meaning)
    options = {option.name: option for option in Registry.default().options()}
    for name, kind in sorted(installed_passes().items()):
        if f"--{name}" in parser.flags:
            continue
        if name in options and options[name].type is not bool:
            parser.add_argument(f"--{name}", metavar=options[name].metavar, help=options[name].help)
        else:
            summary = (kind.__doc__ or "").strip().partition("\n")[0]
            parser.add_switch(f"--{name}", help=summary + " (changes results)" * kind.lossy)
    return [flag.removeprefix("--") for flag in parser.flags if flag not in taken]
