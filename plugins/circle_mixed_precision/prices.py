"""What a choice costs on the target: its time and its size, each as a share of the plain model's."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache

from circle_core import DType, Node, Value
from circle_inference.api import multiply_adds
from circle_quantization.api import Scheme, is_float_activation

from .choices import Choice, Chooser, Site, bits_of

_PRODUCTS_PER_ELEMENT = 10
"""To read and write an element takes XNNPACK about as long as so many multiplications in a layer."""
_PRODUCTS_PER_CALL = 1000
_CONVERSION = 0.5
"""The time of a Quantize or a Dequantize, where an elementwise operator in float32 takes 1."""


class Prices:
    """A price of 1 is the whole time, or the whole size, of the model with its `plain` schemes."""

    def __init__(self, chooser: Chooser, plain: Choice) -> None:
        self._chooser, self._recipe = chooser, chooser.recipe
        nodes = [(site, scheme) for site, scheme in plain.items() if isinstance(site, Node)]
        self._whole_time = sum(self._time(*each) for each in nodes) or 1
        self._whole_size = sum(self._size(*each) for each in nodes) or 1
        self.of_site = cache(self._of_site)

    def of_sites(self, sites: Iterable[Site], scheme_of: Callable[[Site], Scheme | None]) -> float:
        """With the conversions at their edges."""
        own = {site: self.of_site(site, scheme_of(site)) for site in sites}
        edges = dict.fromkeys(value for site in own for value in _values_of(site))
        conversions = sum(_conversions(value, scheme_of) * _pass_over(value) for value in edges)
        return sum(own.values()) + _CONVERSION * conversions / self._whole_time

    def _of_site(self, site: Site, scheme: Scheme | None) -> float:
        if isinstance(site, Value):  # the caller copies it
            return _pass_over(site) * bits_of(scheme) / DType.FLOAT32.bits / self._whole_time
        time, size = self._time(site, scheme), self._size(site, scheme)
        return time / self._whole_time + size / self._whole_size

    def _time(self, node: Node, scheme: Scheme | None) -> float:
        work = multiply_adds(node) + sum(map(_pass_over, node.results))
        return work * self._recipe.cost(node, scheme)

    def _size(self, node: Node, scheme: Scheme | None) -> float:
        constants = (value for value in node.values if value.is_constant and value.dtype.is_float)
        return sum(value.size for value in constants) * self._chooser.bits_of_weights(node, scheme)


def _pass_over(value: Value) -> int:
    return _PRODUCTS_PER_ELEMENT * value.default_size + _PRODUCTS_PER_CALL


def _values_of(site: Site) -> Iterable[Value]:
    return filter(is_float_activation, site.values) if isinstance(site, Node) else [site]


def _conversions(value: Value, scheme_of: Callable[[Site], Scheme | None]) -> int:
    """One for each type that the value is needed in, beyond its own."""
    sites: list[Site] = [value.producer or value, *(user for user in value.users if user.results)]
    if value.is_output:
        sites.append(value)
    return len({bits_of(scheme_of(site)) for site in sites}) - 1
