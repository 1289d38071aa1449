"""What a plugin says of itself."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from .._errors import UsageError, unknown
from .._passes.base import Phase, as_names

if TYPE_CHECKING:
    from .._run.pipeline import Pipeline

API_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """A plugin's place among the others.

    Attributes:
        requires: Plugins that are added to the run, and go first.
        after: Plugins that go first if they are in the run.
        before: Plugins that go later if they are in the run.
        default: Whether it runs when no plugins are named. The summary then mentions it.
        when: Adds it to any run whose request satisfies this, as by giving one of its options.
            Among plugins that declare no order, those with a `when` go last.
        api: The version of the core's API that it was written for.
        phase: That of its passes, unless they have their own. Without one, the order alone counts.
        bundles: Plugins that its name stands for, wherever a plugin may be named.
        inspects: Whether its options only describe the model. A request with nothing else in it
            then changes nothing, and its summary is this plugin's notes.
        job: The heading under which `--help` lists its flags, if not that of its phase.
        targets: The names of its targets. If it gives them, a run for another doesn't load those.
        uses: Plugins that lend it their `api`, rules and kernels, but whose passes don't join in.
    """

    requires: Sequence[str] = ()
    after: Sequence[str] = ()
    before: Sequence[str] = ()
    default: bool = False
    when: Callable[[Pipeline], object] | None = None
    api: int = 1
    phase: Phase | None = None
    bundles: Sequence[str] = ()
    inspects: bool = False
    job: str = ""
    targets: Sequence[str] = ()
    uses: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("requires", "after", "before", "bundles", "targets", "uses"):
            object.__setattr__(self, name, as_names(getattr(self, name)))


@dataclass(frozen=True)
class Option:
    """A setting: the flag `--input-type`, and the keyword or key `input_type`.

    Attributes:
        name: With underscores.
        type: Converts text to the value; `bool` makes a switch. Other objects pass as they are.
        choices: The words that it takes, in lower case. Users may write them in any case.
        runs: Passes that giving it adds to a run, whatever else the run holds.
        needs: Without one of these it has no effect, and giving it is warned of. Each is a pass,
            an option, or an option with its value as in `ranges=percentile`.
        takes: The classes of values other than text that it takes, if not all.
        reads: Whether it names files that the run reads. No output may then replace them.
        writes: Whether it names a file that the run writes; or the passes that write it.
        updates: An option whose files the one that it writes may replace, as it holds all of them.
        repeatable: Whether the flag may be given several times, which makes the value a list.
    """

    name: str
    help: str
    _: KW_ONLY
    type: Callable[[str], Any] = str
    default: Any = None
    choices: Sequence[str] = ()
    runs: Sequence[str] = ()
    metavar: str | None = None
    needs: Sequence[str] = ()
    takes: Sequence[Any] = (object,)
    reads: bool = False
    writes: bool | Sequence[str] = False
    updates: str = ""
    repeatable: bool = False

    @property
    def flag(self) -> str:
        """Its spelling on the command line."""
        return "--" + self.name.replace("_", "-")

    @property
    def _takes_truth(self) -> bool:
        """To Python, True is a number too."""
        return self.type is bool or object in self.takes

    def parse(self, given: Any) -> Any:
        """The value that `given` stands for. Raises a `UsageError` if it won't do."""
        if not isinstance(given, (str, *self.takes)) or (given is True and not self._takes_truth):
            if given is False:
                return self.default
            raise UsageError(f"{self.name} cannot be {given!r}; {self.flag} is for: {self.help}")
        if self.choices:
            given = str(given).strip().lower()
            if given not in self.choices:
                raise unknown(f"value of {self.flag}", given, self.choices)
        if not isinstance(given, str):
            return given
        try:
            return _TRUTH[given.strip().lower()] if self.type is bool else self.type(given)
        except (ValueError, KeyError):
            raise UsageError(f"{self.flag} cannot be {given!r}") from None


_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}
