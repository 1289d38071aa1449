"""Keeps Ctrl-C from printing a traceback while a command is still importing its code.

That is most of a short run, and no `try` of ours is open yet. So the package imports this first.
"""

import sys
from types import TracebackType

_show_exception = sys.excepthook


def _is_start_up(trace: TracebackType | None) -> bool:
    """Whether the main script was importing one of our packages."""
    while trace and trace.tb_frame.f_code.co_name == "<module>":
        if trace.tb_frame.f_globals.get("__name__", "").startswith("circle_"):
            return True
        trace = trace.tb_next
    return False


def _hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    # An extension module turns what interrupts its loading into an ImportError.
    cause: BaseException | None = error
    while cause and not isinstance(cause, KeyboardInterrupt):
        cause = cause.__context__
    if cause and _is_start_up(trace):
        print("interrupted", file=sys.stderr)
    else:
        _show_exception(kind, error, trace)


sys.excepthook = _hook
