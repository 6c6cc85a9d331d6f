"""An LTP program as parsed. The full and the short form give the same statements."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from plans.format.problems import FormatError, Problem

CASTS = ("int", "float", "bool", "list", "json", "str")
#: A variable inside text: its name, its fields and its cast. `$5` is money.
VARIABLE = re.compile(rf"\$([^\W\d]\w*)((?:\.\w+)*)(?::({'|'.join(CASTS)})\b)?")


@dataclass(frozen=True)
class Fault(Problem):
    """A problem with a name that programs can go by."""

    kind: str = "syntax"


class Argument(NamedTuple):
    name: str | None
    text: str
    quoted: bool


class Condition(NamedTuple):
    path: str
    #: A comparison, `contains`, `IS_EMPTY` or `NOT_EMPTY`.
    operator: str
    operand: str = ""


class Loop(NamedTuple):
    variable: str
    source: str


@dataclass(kw_only=True, eq=False)
class Statement:
    label: str = ""
    line: int = 0
    column: int = 1
    text: str = ""
    #: `@NAME` as it was written, `GOTO`, `TERMINATE` or `RE-PLAN`.
    action: str
    arguments: tuple[Argument, ...] = ()
    #: Where `GOTO` goes.
    target: str | None = None
    output: str | None = None
    cast: str | None = None
    guard: Condition | None = None
    loop: Loop | None = None
    on_fail: Literal["RETRY", "GOTO", "TERMINATE"] | None = None
    #: The number of retries, the label or the message.
    on_fail_value: str = ""
    #: The line of the `@PARALLEL` block that it is in.
    block: int | None = None

    @property
    def id(self) -> str:
        return self.label or f"line_{self.line}"

    @property
    def responds(self) -> bool:
        return self.action.upper() == "@RESPOND"

    @property
    def steers(self) -> bool:
        """When it runs, the next statement doesn't."""
        return self.responds or not self.action.startswith("@")

    @property
    def falls_through(self) -> bool:
        return not self.steers or (self.guard is not None and self.loop is None)

    @property
    def fail_target(self) -> str | None:
        return self.on_fail_value if self.on_fail == "GOTO" else None

    @property
    def targets(self) -> list[str]:
        return [label for label in (self.target, self.fail_target) if label]

    def reads(self) -> Iterator[tuple[str, str]]:
        """Each variable that it reads, with where: `args`, `condition` or `source`."""
        places = [(argument.text, "args") for argument in self.arguments]
        if self.guard:
            places += [(self.guard.path, "condition"), (self.guard.operand, "condition")]
        own = self.loop.variable if self.loop else None
        for text, where in places:
            yield from ((found[1], where) for found in VARIABLE.finditer(text) if found[1] != own)
        for text, where in ((self.loop.source if self.loop else "", "source"), (self.on_fail_value, "args")):
            yield from ((found[1], where) for found in VARIABLE.finditer(text))

    def fault(self, kind: str, message: str) -> Fault:
        return Fault(message, self.id, line=self.line, column=self.column, kind=kind)

    def refusal(self, kind: str, message: str) -> FormatError:
        return FormatError(self.fault(kind, message))
