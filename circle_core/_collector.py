"""Keeps the garbage collector from going over objects that all stay alive, such as code and graphs.

Importing this module pauses it, for the rest of the package's import.
"""

import gc

Thresholds = tuple[int, int, int]


def pause() -> Thresholds:
    """Makes collections rare, and gives what `resume` needs."""
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    return thresholds


def resume(thresholds: Thresholds) -> None:
    if not gc.get_freeze_count():
        # This makes all objects old at no cost, where the next collection would visit each.
        gc.freeze()
        gc.unfreeze()
    gc.set_threshold(*thresholds)


BEFORE_IMPORT = pause()
