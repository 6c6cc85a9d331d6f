"""A run as a tree: each step, loop item and iteration is a node, and looks names up in its scope."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from execution.rules.records import UNREAD, Mark, Record
from plans.format.spec import StepSpec

#: A `turn` is one invocation of a tool that delegates, and a `call` is the call that it asked for.
Role = Literal["step", "item", "turn", "call"]


class Local(NamedTuple):
    """The value of `inputs`, `item`, `index` or `previous`."""

    value: Any
    untrusted: bool = False


@dataclass(slots=True, eq=False)
class Scope:
    parent: Scope | None
    #: None hides an outer loop's name: the first iteration has no `previous`.
    names: dict[str, Node | Local | None]

    def find(self, name: str) -> Node | Local | None:
        scope: Scope | None = self
        while scope is not None and name not in scope.names:
            scope = scope.parent
        return scope.names[name] if scope else None

    def values(self, names: Iterable[str], read: Callable[[str], Any]) -> tuple[dict[str, Any], bool]:
        """The values that these names have, and whether any of them is untrusted."""
        values, untrusted = {}, False
        for name in names:
            found = self.find(name)
            if isinstance(found, Local):
                values[name], untrusted = found.value, untrusted or found.untrusted
            elif found is not None and found.record.status == "completed":
                values[name], untrusted = found.output(read), untrusted or found.record.untrusted
        return values, untrusted


@dataclass(slots=True, eq=False)
class Node:
    record: Record
    step: StepSpec
    scope: Scope
    parent: Node | None
    role: Role = "step"
    #: Dependencies that have not ended.
    awaited: int = 0
    children: list[Node] = field(default_factory=list)
    #: Children that have not ended.
    open: int = 0
    #: The scope of a group's steps.
    inner: Scope | None = None

    @property
    def loops(self) -> bool:
        return self.role == "step" and self.step.for_each is not None

    @property
    def repeats(self) -> bool:
        return self.role == "step" and self.step.until is not None

    @property
    def fails(self) -> bool:
        """It failed, and that fails what it is part of."""
        return self.record.status == "failed" and not (self.role == "step" and self.step.on_failure == "continue")

    @property
    def blocks(self) -> bool:
        return self.fails or self.record.mark == Mark.BLOCKED

    def output(self, read: Callable[[str], Any]) -> Any:
        if self.record.value is UNREAD:
            self.record.value = read(self.record.stored_output)
        return self.record.value

    def lineage(self) -> Iterator[Node]:
        """Itself and all that it is part of."""
        node: Node | None = self
        while node is not None:
            yield node
            node = node.parent
