"""Public: the lifetimes of tensors, and TFLite Micro's arena."""

from .arena import PLAN, arena_size
from .lifetimes import Lifetimes, Span
from .passes import PlanArena

__all__ = ["PLAN", "Lifetimes", "PlanArena", "Span", "arena_size"]
