"""One run under one lease: it feeds the rules with results, and turns what they decide into a `Change`."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from time import monotonic
from typing import Any

from django.conf import settings
from django.utils import timezone

from execution import replanning
from execution.engine import attempts
from execution.engine.flights import Flight, Flights, Job
from execution.engine.journal import Change
from execution.engine.loading import approved_version, records_of, setting_of
from execution.models import Approval, Run
from execution.rules.calls import Attempt, Calls, Result
from execution.rules.endings import Ending, close, ending
from execution.rules.flow import Flow
from execution.rules.records import Changes, Note, Request
from execution.rules.setting import Unstorable
from plans.format.previews import preview, storable
from plans.format.tooling import ToolSpec
from plans.llm.client import configured
from plans.models import Event, Namespace
from plans.planning.answering import write_answer
from plans.tools import ToolContext

#: A timer this near is waited for in memory; a later one gives the lease back.
HOLD = timedelta(seconds=10)
CANCEL_GRACE = 10.0
MODEL_TIMEOUT = 1800.0
CHECKS_AT_ONCE, CHECK_THREADS = 100, 4


class Driver:
    def __init__(self, run: Run, emit: Callable[[Driver, Note], None] = lambda *_: None) -> None:
        self.id, self.lease_number, self._emit = run.pk, run.lease_number, emit
        self.flights = Flights()
        #: Events from tool threads, kept until they commit.
        self.notes: list[Note] = []
        #: The database has moved on, or a commit failed: `load` before the next turn.
        self.stale = True
        #: The worker is stopping: finish what is in flight and hand the run over.
        self.leaving = False
        self.released = False
        #: On the monotonic clock. Past `safe_until` another worker may hold the run.
        self.safe_until = self.renew_at = self._timer_at = 0.0
        self._pending: list[Flight] = []

    def load(self, run: Run, namespace: Namespace, tools: Mapping[str, ToolSpec]) -> None:
        """Build the state from the database. Results that have not committed are taken again on the next turn."""
        self.run, self.namespace, self.stale = run, namespace, False
        self.version = approved_version(run.plan_id, run.version_id)
        self.changes = Changes(timezone.now())
        halted = bool(run.request or run.replan_reason)
        self.flow = Flow(setting_of(run, tools), records_of(run), self.changes, halted)
        self.flights.out -= set(self.flights.checks())  # The new flow asks again.
        self.flights.landed = [each for each in self.flights.landed if not isinstance(each[0].job, list)]
        self.calls = Calls(self.flow, self.flights.keys())
        self._answer: str | None = None
        caps = self.flow.graph.spec.max_cost, self.version.cost_cap
        self._max_cost = min((Decimal(str(cap)) for cap in caps if cap is not None), default=None)
        self._may_be_asking = bool(run.last_seq)
        asked = list(run.approvals.filter(kind__in=["budget", "replan"])) if run.last_seq else []
        self._open = {(each.kind, each.args.get("budget")) for each in asked if each.decided_at is None}
        self._budget_decisions = sum(each.kind == "budget" and each.decided_at is not None for each in asked)
        if run.request in ("cancel", "fail"):
            self.flights.signal_cancel()
            self.flights.hurry(CANCEL_GRACE)

    @property
    def wake_at(self) -> float:
        return 0 if self.stale else min(self.renew_at, self._timer_at, self.flights.next_deadline)

    def may_have_lapsed(self, by: datetime) -> bool:
        return self.stale or self.run.due_at is None or self.run.due_at <= by

    @property
    def starting(self) -> int:
        return len(self._pending)

    @property
    def starved(self) -> bool:
        """It would start a call if the process had a thread to spare."""
        return bool(self.calls.ready) and self.calls.has_room and not self.flow.halted

    def turn(self, room: int) -> Change | None:
        """Take in what has happened and decide what follows. Nothing starts until the change is `committed`."""
        run, flow, began = self.run, self.flow, monotonic()
        now = self.changes.now = timezone.now()
        self.columns: dict[str, Any] = {}
        self.changes.notes += self.notes
        if run.started_at is None and not flow.halted:
            self._first_turn()
        flow.halted |= self.leaving
        self.flights.expire()
        self.calls.settle()
        for flight, result in self.flights.landed:
            self._take(flight, result)
        self._start(room)
        if not (self.flights.out or self._pending or self.starved or self.stale):
            self._rest(now)
        timer = self.calls.timers[0][0] if self.calls.timers and not flow.halted else None
        self._timer_at = began + (timer - now).total_seconds() if timer else float("inf")
        if "worker" not in self.columns:
            if run.status != "running":
                self._set(status="running")
            if began >= self.renew_at:
                self._set(due_at=now + timedelta(seconds=settings.PLANNER_LEASE_SECONDS))
        self._began = began
        return self._change() if self.columns or self.changes.notes else None

    def committed(self) -> list[Flight]:
        """The turn is on disk. Give the work that may now start."""
        self.released = "worker" in self.columns
        if "due_at" in self.columns:
            self.renew_at = self._began + settings.PLANNER_LEASE_SECONDS / 4
            self.safe_until = self._began + settings.PLANNER_LEASE_SECONDS * 0.9
        self.flights.landed.clear()
        self.notes.clear()
        starting, self._pending = self._pending, []
        for flight in starting:
            self.flights.launch(flight)
        return starting

    def refused(self) -> None:
        """The turn is not known to be on disk. If it is after all, what it marked running never began."""
        self.flights.landed += [(each, Result("lapsed")) for each in self._pending if isinstance(each.job, Attempt)]
        self._pending, self.stale = [], True

    def _set(self, **columns: Any) -> None:
        self.columns.update(columns)
        self.run.__dict__.update(columns)

    def _first_turn(self) -> None:
        self._set(started_at=self.changes.now)
        self.changes.note("plan.started", version=self.version.number)
        used = {step.tool for step in self.flow.graph.steps.values() if step.tool}
        if missing := sorted(used - self.flow.setting.tools.keys()):
            self._set(request="fail", error=f"Nothing was run, as this worker has no tool {', '.join(missing)}.")
            self.flow.halted = True

    def _take(self, flight: Flight, result: Result) -> None:
        job = flight.job
        if result.kind == "budget" and flight.budget_decisions < self._budget_decisions:
            result.kind = "lapsed"  # The budget that refused it has been raised since.
        elif result.kind == "failed" and flight.hurried and flight.context.cancelled.is_set():
            result.kind = "abandoned"
        if result.kind == "abandoned" and self.run.request not in ("cancel", "fail"):
            result.kind = "lapsed"  # The worker is leaving, and the next one repeats it.
        if isinstance(job, Attempt):
            if not self.calls.deliver(job, result):
                return
        elif isinstance(job, list):
            self._take_checks(job, result)
        elif job == "replan":
            self.stale = result.kind != "budget"  # It has written its outcome itself.
        elif result.kind in ("done", "failed", "cut_off"):
            self._answer = result.value or ""
            if result.kind != "done":
                self.changes.note("answer.failed", f"The work is done, but no answer was written: {result.message}")
        if result.cost or result.tokens:
            self._set(cost=self.run.cost + result.cost, tokens=self.run.tokens + result.tokens)
        if result.kind == "budget" and ("budget", result.value) not in self._open:
            self._open.add(("budget", result.value))
            self.changes.note("budget.exceeded", result.message, budget=result.value)
            step_id = job.key if isinstance(job, Attempt) else ""
            self.changes.requests.append(Request("budget", result.message, step_id, args={"budget": result.value}))

    def _take_checks(self, checks: list[Any], result: Result) -> None:
        if result.kind in ("lapsed", "abandoned"):
            return self.flow.checks.extend(checks)
        for check, each in zip(checks, result.value or [result] * len(checks), strict=True):
            self.flow.checked(check.key, bool(each.value), each.message)
        return None

    def _start(self, room: int) -> None:
        secrets = self.flow.graph.masked_secrets
        for attempt in self.calls.start(room):
            work = partial(attempts.call, attempt, plan_secrets=secrets)
            self._fly(attempt, work, attempt.key, attempt.timeout)
        checks = self.flow.checks
        spare = CHECK_THREADS - len(list(self.flights.checks())) if checks and not self.flow.halted else 0
        for _ in range(min(spare, -(-len(checks) // CHECKS_AT_ONCE))):
            batch = [checks.popleft() for _ in range(min(len(checks), CHECKS_AT_ONCE))]
            self._fly(batch, partial(attempts.check, batch), "", MODEL_TIMEOUT)

    def _fly(self, job: Job, work: Callable[[ToolContext], Result], step_id: str, timeout: float) -> None:
        run = self.run
        context = ToolContext(
            namespace_id=run.namespace_id,
            plan_id=run.plan_id,
            run_id=run.pk,
            step_id=step_id,
            idempotency_key="",
            timeout=timeout,
            max_cost=self._max_cost,
            emit=lambda type, message, data: self._emit(self, Note(type, step_id, storable(message), data)),
        )
        if isinstance(job, Attempt):
            context.untrusted, context.history = job.untrusted, job.history
        self._pending.append(Flight(job, work, context, self._budget_decisions))

    def _rest(self, now: datetime) -> None:
        """Nothing is in flight or ready: end the run, start its last job, or give the lease back."""
        run, end = self.run, ending(self.flow, self.run.only_step)
        whole = not (run.rehearsal or run.only_step)
        replans = bool(run.replan_reason) or bool(end and end.replan and whole and configured())
        if run.request == "cancel":
            self._end(Ending("cancelled"))
        elif run.request == "fail":
            self._end(end if end and end.status == "completed" else Ending("failed", error=run.error))
        elif end and replans and not self._open and run.replans >= self.flow.graph.spec.max_replans:
            self._end(Ending("failed", error=f"{end.error} No replans are left: max_replans is {run.replans}."))
        elif end and not replans and not (whole and self._needs_answer(end)):
            self._end(end)
        elif run.request == "pause":
            self._release("paused", None)
        elif self.leaving:
            self._release("queued", now)
        elif (end or replans) and not (self._open or self.flow.has_unknown):
            self._last_job(end, replans)
        elif self.flow.halted or not self.calls.timers:
            self._release("waiting", None)
        elif (timer := self.calls.timers[0][0]) > now + HOLD:
            self._release("waiting", timer)

    def _needs_answer(self, end: Ending) -> bool:
        unanswered = self._answer is None and self.flow.graph.spec.output is None and self.flow.finish is None
        return end.status == "completed" and unanswered and configured()

    def _last_job(self, end: Ending | None, replans: bool) -> None:
        if replans:
            reason = self.run.replan_reason or (end.error if end else "")
            self.changes.note("replan.started", reason)
            self._fly("replan", partial(replanning.replan_run, self.lease_number, reason), "replan", MODEL_TIMEOUT)
        else:
            spec, read = self.version.spec, self.flow.setting.read
            results = {node.step.id: node.output(read) for node in self.flow.top if node.record.status == "completed"}
            self._fly(
                "answer", lambda context: Result("done", write_answer(spec, results, context)), "answer", MODEL_TIMEOUT
            )

    def _release(self, status: str, due_at: datetime | None) -> None:
        self._set(status=status, due_at=due_at, worker="")
        self.changes.note(f"run.{status}")

    def _end(self, end: Ending) -> None:
        close(self.flow)
        output = end.output
        try:
            stored = self.flow.setting.write(output)[1] if end.status == "completed" else ""
        except Unstorable as error:
            end, output, stored = Ending("failed", error=f"The run's output {error}."), None, ""
        self._set(status=end.status, request="", worker="", due_at=None, finished_at=self.changes.now)
        self._set(stored_output=stored, error=storable(end.error), answer=storable(self._answer or ""))
        self.changes.note(f"plan.{end.status}", end.error, output=preview(output), cost=float(self.run.cost))

    def _change(self) -> Change:
        run, changes, now = self.run, self.changes, self.changes.now
        approvals = [self._approval(request) for request in changes.requests]
        asked = [
            Note("approval.requested", each.step_id, each.reason, {"approval": str(each.pk), "kind": each.kind})
            for each in approvals
        ]
        # Whoever reads that the run has stopped has by then read why.
        notes, last = changes.notes, len(changes.notes) - ("worker" in self.columns)
        about = {"namespace_id": run.namespace_id, "plan_id": run.plan_id, "run_id": self.id, "actor": ""}
        events = [
            Event.of(**about, seq=seq, type=type, step_id=step_id, message=message, data=data, timestamp=now)
            for seq, (type, step_id, message, data) in enumerate(notes[:last] + asked + notes[last:], run.last_seq + 1)
        ]
        fence = run.last_seq
        self._set(last_seq=fence + len(events))
        records, changes.records, changes.notes, changes.requests = changes.records, {}, [], []
        self._may_be_asking |= bool(approvals)
        closes = run.status in Run.ENDED and self._may_be_asking
        return Change(run.pk, self.lease_number, fence, self.columns, records.values(), events, approvals, closes)

    def _approval(self, request: Request) -> Approval:
        expiry = self.namespace.approval_expiry if request.kind in ("gate", "question") else None
        fields = vars(request) | {"reason": storable(request.reason)}
        expires_at = self.changes.now + expiry if expiry else None
        return Approval(namespace=self.namespace, run_id=self.id, expires_at=expires_at, **fields)
