"""Public: the RAM that a model needs, and the plan of TFLite Micro's arena."""

from .arena import arena_size
from .lifetimes import peak_bytes
from .passes import PlanArena, drop_plan

__all__ = ["PlanArena", "arena_size", "drop_plan", "peak_bytes"]
