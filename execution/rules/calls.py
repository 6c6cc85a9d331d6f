"""One tool call's life: its gate, its attempts, and what a crash or a timeout makes of it."""

from collections import deque
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from heapq import heappop, heappush
from typing import Any, Literal

from execution.rules.flow import Flow
from execution.rules.nodes import Node
from execution.rules.records import Mark, Record, Request
from execution.rules.verdicts import back_off
from plans.format.gates import gate_reason
from plans.format.previews import preview
from plans.format.references import MissingKey, NoValue
from plans.format.tooling import ToolSpec

#: A step that takes its worker down with it would otherwise be tried for ever.
MOST_RESTARTS = 20
STORED_ARGS = 20_000
type Found = tuple[ToolSpec, dict[str, Any], dict[str, Any], bool]  # tool, arguments, values, untrusted


@dataclass(frozen=True, slots=True)
class Attempt:
    """A call to make once its start has committed."""

    key: str
    number: int
    tool: ToolSpec
    #: Resolved, with secrets masked.
    args: dict[str, Any]
    #: To resolve again with the secrets revealed.
    template: dict[str, Any]
    values: dict[str, Any]
    untrusted: bool
    timeout: float
    history: Sequence[dict[str, Any]]


@dataclass(slots=True)
class Result:
    """How an attempt ended."""

    kind: Literal[
        "done",
        "unstorable",  # Done, but its output can't be kept.
        "failed",
        "cut_off",  # Nobody knows if it took effect.
        "interrupted",  # The same, by a fault of Planner's own, so it is no failure of the step.
        "lapsed",  # It never began.
        "abandoned",  # The run stopped waiting for it.
        "question",
        "manual",
        "sleep",
        "budget",
    ]
    value: Any = None
    stored: str = ""
    message: str = ""
    mark: Mark = Mark.NONE
    permanent: bool = False
    retry_after: float | None = None
    untrusted: bool = False
    cost: Decimal = field(default=Decimal(0))
    tokens: int = 0


class Calls:
    def __init__(self, flow: Flow, live: Container[str] = ()) -> None:
        """`live` holds the keys of attempts that this process still has under way."""
        self.flow, self.setting, self.live = flow, flow.setting, live
        self.ready: deque[Node] = deque()
        self.timers: list[tuple[datetime, str]] = []
        self.running = 0
        #: Untrusted output has gone into the run's folder.
        self.tainted_files = any(map(self._taints_files, flow.stored.values()))

    def settle(self) -> None:
        """Go as far as is possible without calling anything."""
        flow = self.flow
        while True:
            flow.advance()
            if flow.calls:
                while flow.calls:
                    self._arrive(flow.calls.popleft())
            elif self.timers and not flow.halted and self.timers[0][0] <= flow.changes.now:
                self._wake(flow.nodes[heappop(self.timers)[1]])
            else:
                return

    def start(self, room: int) -> list[Attempt]:
        """Mark as running up to `room` calls whose turn has come."""
        started: list[Attempt] = []
        self.settle()
        while self.ready and not self.flow.halted and len(started) < room and self.has_room:
            if attempt := self._start(self.ready.popleft()):
                started.append(attempt)
            else:
                self.settle()
        return started

    @property
    def has_room(self) -> bool:
        return self.running < self.flow.graph.spec.max_parallel

    def deliver(self, attempt: Attempt, result: Result) -> bool:
        """Take an attempt's result; False if it is out of date."""
        node, changes = self.flow.nodes.get(attempt.key), self.flow.changes
        # After a commit whose reply was lost, the result may be stored already.
        if node is None or node.record.status != "running" or node.record.attempts != attempt.number:
            return False
        record = node.record
        self.running -= 1
        record.cost, record.tokens = record.cost + result.cost, record.tokens + result.tokens
        record.untrusted |= result.untrusted or attempt.tool.untrusted
        if result.kind in ("done", "unstorable", "cut_off", "abandoned"):
            record.wrote |= attempt.tool.writes_outside(attempt.args)
        match result.kind:
            case "done":
                self.flow.complete(node, result.value, result.stored, result.mark)
            case "cut_off" if not attempt.tool.effect_of(attempt.args).repeatable:
                self._unknown(node, attempt.args, result.message)
            case "interrupted":
                self._recover(node, result.message)
            case "unstorable":
                self.flow.end(node, "failed", result.message)
            case "failed" | "cut_off":
                self._failed(node, result)
            case "abandoned":
                changes.move(record, "cancelled")
            case "lapsed":
                record.attempts -= 1
                self._again(node, "The attempt never began.")
            case "budget":
                record.attempts -= 1
                changes.move(record, "waiting", result.message, mark=Mark.BUDGET)
            case "sleep":
                self._park(node, result.value, Mark.SLEEP, f"Waiting until {result.value:%Y-%m-%d %H:%M:%S %Z}.")
            case "question" | "manual":
                changes.move(record, "waiting", result.message, mark=Mark.PERSON)
                request = Request(
                    result.kind, result.message, record.key, record.tool, attempt.args, schema=result.value
                )
                changes.requests.append(request)
        return True

    def _arrive(self, node: Node) -> None:
        record = node.record
        if record.status == "pending":
            self.ready.append(node)
        elif record.status == "running" and record.key in self.live:
            self.running += 1
        elif record.status == "running":
            self._recover(node, "Its worker stopped during the call.")
        elif record.due_at:
            heappush(self.timers, (record.due_at, record.key))

    def _recover(self, node: Node, why: str) -> None:
        """A call was under way, and its result will never come."""
        record, tool = node.record, self.setting.tools.get(node.record.tool)
        args = self._resolve(node, tool)[1] if tool else record.args
        record.wrote |= tool is None or tool.writes_outside(args)
        if tool is None or not tool.effect_of(args).repeatable:
            self._unknown(node, args, why)
        elif record.attempts - record.failures > MOST_RESTARTS:
            self.flow.end(node, "failed", f"{why} That has happened {MOST_RESTARTS} times.")
        else:
            self._again(node, f"{why} It is safe to make again.")

    def _resolve(self, node: Node, tool: ToolSpec) -> Found:
        read, parent = self.setting.read, node.parent
        if node.role == "call" and parent:
            return tool, parent.children[-2].output(read)["args"], {}, parent.record.untrusted
        names = self.flow.graph.arg_roots[node.step.id]
        values, untrusted = node.scope.values(names, read)
        if "secrets" in names:
            values["secrets"] = self.flow.graph.masked_secrets
        untrusted |= bool(node.role == "turn" and parent and parent.record.untrusted)
        return tool, tool.resolve(node.step.args, values), values, untrusted

    def _start(self, node: Node) -> Attempt | None:
        step, record, flow = node.step, node.record, self.flow
        tool = self.setting.tools.get(record.tool)
        if tool is None or (node.role == "call" and record.tool not in step.args["tools"]):  # type: ignore[operator]
            flow.end(node, "failed", f"The tool {record.tool} is not available to this step.")
            return None
        try:
            _, args, values, record.untrusted = self._resolve(node, tool)
        except (NoValue, MissingKey) as error:
            if self.setting.rehearsal:
                record.args = preview(self._as_far_as_known(node, tool), STORED_ARGS)
            flow.unresolved(node, error)
            return None
        # A read learns of a file's mark when it opens the file. For a write, that would be after its gate.
        record.untrusted |= self.tainted_files and tool.sends_files(args)
        self.tainted_files |= self._taints_files(record)
        record.args = preview(args, STORED_ARGS)
        if self.setting.rehearsal and (tool.writes_outside(args) or tool.name in ("manual", "wait")):
            flow.end(node, "skipped", "A rehearsal only shows this call.", mark=Mark.PASSED, args=preview(args))
            return None
        asked, waived = step.approval and node.role in ("step", "item"), step.id in self.setting.waivers
        reason = gate_reason(tool, args, asked=asked, untrusted=record.untrusted, waived=waived)
        reason = reason or self.setting.strays(tool, args)
        if reason and flow.gate(node, reason, args):
            return None
        record.attempts += 1
        self.running += 1
        flow.changes.move(record, "running", attempt=record.attempts)
        timeout = (step.timeout if node.role != "call" else None) or tool.timeout
        history = self._history(node.parent) if node.role == "turn" and node.parent else ()
        return Attempt(record.key, record.attempts, tool, args, step.args, values, record.untrusted, timeout, history)

    def _taints_files(self, record: Record) -> bool:
        return record.untrusted and (tool := self.setting.tools.get(record.tool)) is not None and tool.local

    def _as_far_as_known(self, node: Node, tool: ToolSpec) -> dict[str, Any]:
        """For a rehearsal: the arguments, with those that await a write's result left as they were written."""
        values, _ = node.scope.values(self.flow.graph.arg_roots[node.step.id], self.setting.read)
        args = dict(node.step.args)
        for name, template in args.items():
            try:
                args[name] = tool.resolve({name: template}, values)[name]
            except NoValue, MissingKey:
                continue
        return args

    def _history(self, node: Node) -> list[dict[str, Any]]:
        read = self.setting.read
        return [
            turn.output(read) | ({"error": call.record.error} if call.record.error else {"output": call.output(read)})
            for turn, call in zip(node.children[::2], node.children[1::2], strict=False)
        ]

    def _failed(self, node: Node, result: Result) -> None:
        record = node.record
        record.failures += 1
        if result.permanent or node.role == "call" or record.failures > node.step.retries:
            self.flow.end(node, "failed", result.message, mark=result.mark)
        else:
            delay = max(back_off(record.failures), min(result.retry_after or 0, 86400))
            self._park(node, self.flow.changes.now + timedelta(seconds=delay), Mark.RETRY, result.message)

    def _unknown(self, node: Node, args: dict[str, Any], why: str) -> None:
        record, reason = node.record, f"{why} The write may or may not have been made."
        self.flow.changes.move(record, "unknown", reason)
        self.flow.changes.requests.append(Request("unknown", reason, record.key, record.tool, args))

    def _park(self, node: Node, until: datetime, mark: Mark, message: str) -> None:
        self.flow.changes.move(node.record, "waiting", message, mark=mark, until=until.isoformat())
        node.record.due_at = until
        heappush(self.timers, (until, node.record.key))

    def _wake(self, node: Node) -> None:
        if node.record.mark == Mark.SLEEP:
            self.flow.complete(node, self.flow.changes.now.isoformat())
        else:
            self._again(node, "The back-off is over.")

    def _again(self, node: Node, why: str) -> None:
        self.flow.changes.move(node.record, "pending", why)
        self.ready.append(node)
