"""Whether a step runs, given how its dependencies ended."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from execution.rules.nodes import Node, Scope
from execution.rules.records import Mark
from plans.format.references import Path, references


class Skip(NamedTuple):
    reason: str
    mark: Mark = Mark.NONE


def verdict(trigger: str, ended: Sequence[Node]) -> Skip | None:
    """Say why a step whose dependencies have all ended is skipped, or None if it runs."""
    if trigger == "always" or not ended:
        return None
    if trigger == "failure" and any(node.record.status == "failed" for node in ended):
        return None
    for node in ended:
        if node.blocks:
            return without(node)
    if trigger == "failure":
        return Skip("Nothing that it watches failed.")
    if all(node.record.status == "skipped" and node.record.mark != Mark.PASSED for node in ended):
        return without(ended[0])
    return None


def without(node: Node) -> Skip:
    """The skip of a step that can't go on without this one."""
    how = "failed" if node.record.status == "failed" else "was blocked" if node.blocks else "was skipped"
    mark = Mark.BLOCKED if node.blocks else Mark.NONE
    return Skip(f"It needs {node.record.key}, which {how}.", mark)


def failure_mark(failed: Sequence[Node]) -> Mark:
    """How the failures inside a group, a loop or a run add up."""
    if any(node.record.mark == Mark.FINAL for node in failed):
        return Mark.FINAL
    if all(node.record.mark == Mark.REPLAN or node.step.on_failure == "replan" for node in failed):
        return Mark.REPLAN
    return Mark.NONE


def failure_text(failed: Sequence[Node]) -> str:
    more = f" ({len(failed) - 1:,} more failed.)" if len(failed) > 1 else ""
    first = failed[0]
    return (first.record.error if first.children else f"{first.record.key}: {first.record.error}") + more


def back_off(failures: int) -> float:
    """Seconds before the next attempt."""
    return min(0.5 * 2 ** (failures - 1), 300.0)


def valueless(template: Any, scope: Scope) -> Node | None:
    """A step with no value that the template can't do without. A loop is skipped whole for it, not item by item."""
    for reference in references(template):
        sources = [scope.find(option.root) if isinstance(option, Path) else None for option in reference.options]
        lacking = [each for each in sources if isinstance(each, Node) and each.record.status != "completed"]
        if len(lacking) == len(sources):
            return lacking[-1]
    return None
