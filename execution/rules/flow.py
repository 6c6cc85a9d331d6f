"""Walking a run's graph: dependencies, conditions, groups and loops.

A fresh run and a resumed one take the same walk. Where a stored record shows that something has already
happened, the walk takes it as given and goes on.
"""

import json
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from execution.rules.nodes import Local, Node, Role, Scope
from execution.rules.records import ENDED, Changes, Mark, Record, Request
from execution.rules.setting import Setting, Unstorable
from execution.rules.verdicts import Skip, failure_mark, failure_text, valueless, verdict, without
from plans.format import limits
from plans.format.graph import roots
from plans.format.previews import preview
from plans.format.references import Bound, MissingKey, NoValue, bind, resolve
from plans.format.spec import StepSpec, walk

MOST_TURNS = 200


@dataclass(frozen=True)
class Check:
    """A `when` or an `until` to evaluate."""

    key: str
    expression: Bound


def digest_of(tool: str, args: Any) -> str:
    return sha256(json.dumps([tool, args], sort_keys=True).encode()).hexdigest()


class Flow:
    def __init__(self, setting: Setting, stored: Mapping[str, Record], changes: Changes, halted: bool = False) -> None:
        self.setting, self.graph, self.stored, self.changes = setting, setting.graph, stored, changes
        self.finish = next((record for record in stored.values() if record.mark == Mark.FINISH), None)
        #: Nothing new begins; what is under way is still recorded.
        self.halted = halted or self.finish is not None
        self.nodes: dict[str, Node] = {}
        #: For whoever drives the flow to take: calls whose turn has come, and expressions to evaluate.
        self.calls: deque[Node] = deque()
        self.checks: deque[Check] = deque()
        self._due: deque[Node] = deque()
        self._looped = 0
        self.scope = Scope(None, {"inputs": Local(setting.inputs)})
        self.top = self._level(self.graph.spec.steps, self.scope, None)
        self.open = len(self.top)

    @property
    def has_unknown(self) -> bool:
        return any(node.record.status == "unknown" for node in self.nodes.values())

    def advance(self) -> None:
        while self._due:
            node = self._due.popleft()
            if node.record.status in ENDED:
                self._ended(node)
            elif node.record.status != "pending":
                self._begin(node)
            elif not self.halted:
                self._consider(node)

    def end(self, node: Node, status: str, message: str = "", *, mark: str = Mark.NONE, **data: Any) -> None:
        self.changes.move(node.record, status, message, mark=mark, **data)
        if mark == Mark.FINISH and self.finish is None:
            self.finish, self.halted = node.record, True
        self._due.append(node)

    def complete(self, node: Node, value: Any, stored: str | None = None, mark: str = Mark.NONE) -> None:
        try:
            value, stored = self.setting.write(value) if stored is None else (value, stored)
        except Unstorable as error:
            return self.end(node, "failed", f"The output of {node.record.key} {error}.")
        node.record.value, node.record.stored_output = value, stored
        return self.end(node, "completed", mark=mark, output=preview(value))

    def unresolved(self, node: Node, error: NoValue | MissingKey) -> None:
        """End a step whose references lead nowhere."""
        source = node.scope.find(str(error))
        if isinstance(error, MissingKey):
            self.end(node, "failed", str(error))
        else:
            self._skip(node, without(source) if isinstance(source, Node) else Skip(f"{error} has no value."))

    def gate(self, node: Node, reason: str, args: dict[str, Any]) -> bool:
        """Hold a step for approval, unless these very arguments have been approved. True if it is held."""
        record = node.record
        if (digest := digest_of(record.tool, args)) == record.approved_digest:
            return False
        self.changes.move(record, "waiting", reason, mark=Mark.PERSON)
        self.changes.requests.append(Request("gate", reason, record.key, record.tool, args, digest))
        return True

    def checked(self, key: str, holds: bool, error: str = "") -> None:
        """Take the result of a `Check`."""
        node = self.nodes[key]
        field = "until" if node.children else "when"
        if error:
            self.end(node, "failed", f"Its {field} could not be evaluated: {error}")
        elif node.children:
            self._iterated(node, holds)
        elif not holds:
            self._skip(node, Skip("Its condition is false."))
        elif not self.halted:
            self._begin(node)

    def result_of(self, template: Any, scope: Scope, steps: Sequence[Node]) -> tuple[Any, bool]:
        """The output of a group or a run, and whether it is untrusted. Raises `MissingKey` or `NoValue`."""
        if template is None:
            last = next((node for node in reversed(steps) if node.record.status == "completed"), steps[-1])
            template = f"{{{{ {last.step.id} }}}}"
        values, untrusted = scope.values(roots(template), self.setting.read)
        return resolve(template, values), untrusted

    def _node(self, key: str, step: StepSpec, scope: Scope, parent: Node | None, role: Role, tool: str = "") -> Node:
        record = self.stored.get(key) or Record(key, step.id, tool or step.tool or "")
        node = self.nodes[key] = Node(record, step, scope, parent, role)
        node.awaited = len(self.graph.needs[step.id]) if role == "step" else 0
        if parent is not None:
            parent.children.append(node)
            parent.open += 1
        if not node.awaited:
            self._due.append(node)
        return node

    def _level(self, steps: Sequence[StepSpec], scope: Scope, group: Node | None) -> list[Node]:
        prefix = f"{group.record.key}." if group else ""
        nodes = [self._node(prefix + step.id, step, scope, group, "step") for step in steps]
        scope.names.update((node.step.id, node) for node in nodes)
        return nodes

    def _beside(self, node: Node, names: Sequence[str]) -> list[Node]:
        return [found for name in names if isinstance(found := node.scope.names[name], Node)]

    def _awaited(self, node: Node) -> list[Node]:
        """The steps beside it that it waits for, and those outside its group that it names in `needs`."""
        names = self.graph.needs[node.step.id]
        names = list(dict.fromkeys(names + node.step.needs)) if node.parent else names
        return [found for name in names if isinstance(found := node.scope.find(name), Node)]

    def _skip(self, node: Node, skip: Skip) -> None:
        self.end(node, "skipped", skip.reason, mark=skip.mark)

    def _consider(self, node: Node) -> None:
        step, record = node.step, node.record
        if node.role == "step" and (skip := verdict(step.trigger, self._awaited(node))):
            return self._skip(node, skip)
        # A step that is back from a gate or a retry has passed its condition already.
        if step.when is None or record.attempts or record.approved_digest:
            return self._begin(node)
        per_item = step.for_each is not None and not {"item", "index"}.isdisjoint(roots(step.when))
        if node.role != ("item" if per_item else "step"):
            return self._begin(node)
        return self._check(node, step.when, node.scope)

    def _check(self, node: Node, expression: str, scope: Scope) -> None:
        try:
            values, _ = scope.values(roots(expression), self.setting.read)
            self.checks.append(Check(node.record.key, bind(expression, values, shown=False)))
        except (NoValue, MissingKey) as error:
            if node.children:
                self.checked(
                    node.record.key, False, f"{error} has no value." if isinstance(error, NoValue) else str(error)
                )
            else:
                self.unresolved(node, error)

    def _begin(self, node: Node) -> None:
        step, record = node.step, node.record
        tool = self.setting.tools.get(step.tool or "")
        delegates = tool is not None and tool.delegates and node.role in ("step", "item")
        if not (node.loops or step.steps or delegates):
            return self.calls.append(node)
        if record.status == "waiting":
            return None
        try:
            template = step.for_each if node.loops else step.args
            values, untrusted = node.scope.values(roots(template), self.setting.read)
            resolved = resolve(template, values | {"secrets": self.graph.masked_secrets})
        except (NoValue, MissingKey) as error:
            return self.unresolved(node, error)
        if record.status == "pending":
            if node.loops and (source := valueless([step.args, step.when], node.scope)):
                return self._skip(node, without(source))
            if node.loops and (fault := self._loop_fault(step, resolved)):
                return self.end(node, "failed", fault)
            # A loop's gate is asked of each item, and an iteration's was asked of the whole.
            if step.approval and not node.loops and not (node.parent and node.parent.repeats):
                shown = resolved or node.scope.values(["item"], self.setting.read)[0]
                if self.gate(node, "The plan asks for approval of this step.", shown):
                    return None
            record.attempts, record.untrusted = record.attempts + 1, untrusted
            self.changes.move(record, "running")
        return self._expand(node, resolved, untrusted)

    def _loop_fault(self, step: StepSpec, items: Any) -> str | None:
        if not isinstance(items, list):
            return f"for_each needs a list, and got {json.dumps(preview(items, 80))}."
        if len(items) > limits.LOOP_ITEMS:
            return f"A loop takes at most {limits.LOOP_ITEMS:,} items, and this one has {len(items):,}."
        if (total := self._looped + len(items) * len(list(walk([step])))) > limits.LOOPED_STEPS:
            return f"A run's loops make at most {limits.LOOPED_STEPS:,} steps in all, and this one passes that."
        self._looped = total
        return None

    def _expand(self, node: Node, items: Any, untrusted: bool) -> None:
        key = node.record.key
        if node.loops:
            for index, item in enumerate(items):
                scope = Scope(node.scope, {"item": Local(item, untrusted), "index": Local(index)})
                self._node(f"{key}[{index}]", node.step, scope, node, "item")
            if not items:
                self.complete(node, [])
        elif node.repeats:
            self._iterate(node, None)
        elif node.step.steps:
            node.inner = Scope(node.scope, {})
            self._level(node.step.steps, node.inner, node)
        else:
            self._node(f"{key}[0]", node.step, node.scope, node, "turn")

    def _ended(self, node: Node) -> None:
        if node.role == "step":
            for dependant in self._beside(node, self.graph.dependants[node.step.id]):
                dependant.awaited -= 1
                if not dependant.awaited:
                    self._due.append(dependant)
        if node.parent is None:
            self.open -= 1
            return
        node.parent.open -= 1
        if not node.parent.open:
            self._gather(node.parent)

    def _gather(self, node: Node) -> None:
        """Every child of a node has ended."""
        last = node.children[-1]
        if last.role in ("turn", "call"):
            self._delegate(node, last)
        elif failed := [child for child in (node.children[-1:] if node.repeats else node.children) if child.fails]:
            self.end(node, "failed", failure_text(failed), mark=failure_mark(failed))
        elif node.loops:
            self._collect(node)
        elif node.repeats:
            self._until(node, last)
        else:
            self._conclude(node)

    def _conclude(self, group: Node) -> None:
        try:
            value, group.record.untrusted = self.result_of(
                group.step.output, group.inner or group.scope, group.children
            )
        except MissingKey as error:
            return self.end(group, "failed", str(error))
        except NoValue as error:
            if group.role == "step":
                return self._skip(group, Skip(f"Its output needs {error}, which has no value.", Mark.PASSED))
            value = None  # An item keeps its place in the loop's list.
        return self.complete(group, value)

    def _collect(self, node: Node) -> None:
        done = [child for child in node.children if child.record.status == "completed"]
        node.record.untrusted = any(child.record.untrusted for child in done)
        self.complete(node, [child.output(self.setting.read) for child in done])

    def _iterate(self, node: Node, previous: Node | None) -> None:
        index = len(node.children)
        before = Local(previous.output(self.setting.read), previous.record.untrusted) if previous else None
        scope = Scope(node.scope, {"index": Local(index), "previous": before})
        self._node(f"{node.record.key}[{index}]", node.step, scope, node, "item")

    def _until(self, node: Node, last: Node) -> None:
        if f"{node.record.key}[{len(node.children)}]" in self.stored:
            return self._iterate(node, last)
        if last.inner is None:  # The iteration ended before a restart, so the walk passed over its steps.
            last.inner = Scope(last.scope, {})
            for step in node.step.steps or ():
                last.inner.names[step.id] = Node(self.stored[f"{last.record.key}.{step.id}"], step, last.inner, last)
        return self._check(node, node.step.until or "", last.inner)

    def _iterated(self, node: Node, holds: bool) -> None:
        last = node.children[-1]
        if holds:
            node.record.untrusted = last.record.untrusted
            self.complete(node, last.output(self.setting.read), last.record.stored_output)
        elif len(node.children) == node.step.max_iterations:
            self.end(
                node, "failed", f"{node.record.key}: until is still false at max_iterations, {len(node.children)}."
            )
        else:
            self._iterate(node, last)

    def _delegate(self, node: Node, last: Node) -> None:
        record, key = last.record, node.record.key
        node.record.untrusted |= record.untrusted
        if last.fails and (last.role == "turn" or record.mark == Mark.FINAL):
            self.end(node, "failed", failure_text([last]), mark=failure_mark([last]))
        elif len(node.children) >= 2 * MOST_TURNS:
            self.end(node, "failed", f"{key} made {MOST_TURNS} calls without finishing.")
        elif last.role == "call":
            self._node(f"{key}[{len(node.children) // 2}]", node.step, node.scope, node, "turn")
        elif record.mark == Mark.CALL:
            self._node(
                f"{record.key}.call", node.step, node.scope, node, "call", last.output(self.setting.read)["tool"]
            )
        else:
            self.complete(node, last.output(self.setting.read), record.stored_output)
