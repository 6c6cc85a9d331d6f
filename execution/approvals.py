"""Deciding what waits for a person."""

from collections.abc import Iterable
from decimal import Decimal, InvalidOperation
from typing import Any

from django.db import transaction
from django.utils import timezone
from jsonschema.exceptions import best_match

from execution import outputs, replanning
from execution.changes import lock_run, moving_steps, records, wake
from execution.models import Approval, Run
from execution.rules.records import Changes, Mark, Note, Record
from execution.rules.setting import Unstorable
from plans.access import Actor
from plans.budgets import raise_budget
from plans.errors import Conflict, Invalid
from plans.format.previews import preview
from plans.format.problems import Problem
from plans.format.tooling import validator
from plans.models import Role
from plans.review import authors_of

Kind = Approval.Kind
_DECIDED = {
    "approve": "approved it",
    "deny": "denied it",
    "done": "confirmed that the write was made",
    "retry": "asked for another attempt",
    "fail": "marked it as failed",
}


def decide(approval: Approval, decision: str, *, by: Actor, value: Any = None, comment: str = "") -> Approval:
    """Record one decision. `value` is an answer, a report on a manual step or unknown write, or a new limit."""
    return _decide(approval.run_id, [approval], decision, by, value, comment)[0]


@transaction.atomic
def decide_many(approvals: Iterable[Approval], decision: str, *, by: Actor, comment: str = "") -> list[Approval]:
    """Give several approvals the same decision, or none of them."""
    by_run: dict[Any, list[Approval]] = {}
    for approval in approvals:
        by_run.setdefault(approval.run_id, []).append(approval)
    # In a fixed order, so that two such calls can't deadlock.
    return [each for run_id in sorted(by_run) for each in _decide(run_id, by_run[run_id], decision, by, None, comment)]


def expire_approvals() -> None:
    """Deny what has been open past its time."""
    for approval in Approval.objects.open().filter(expires_at__lte=timezone.now())[:1000]:
        with transaction.atomic():
            run = lock_run(approval.run_id)
            if still_open := list(Approval.objects.open().filter(pk=approval.pk)):
                _apply(run, still_open, "expired", None, None, "")


def _decide(run_id: Any, asked: list[Approval], decision: str, by: Actor, value: Any, comment: str) -> list[Approval]:
    by.require(Role.APPROVER, asked[0].namespace_id)
    with transaction.atomic():
        # Every decision and every ending of the run takes this lock first, so exactly one of them wins.
        run = lock_run(run_id)
        approvals = list(Approval.objects.in_bulk([each.pk for each in asked]).values())
        _authorise(run, approvals, decision, by)
        for approval in approvals:
            _check(approval, decision, value)
        if run.request in ("cancel", "fail"):
            raise Conflict("The run is stopping.")
        _apply(run, approvals, decision, by, value, comment)
    return approvals


def _authorise(run: Run, approvals: list[Approval], decision: str, by: Actor) -> None:
    lets_through = decision == "approve" and any(each.kind in (Kind.GATE, Kind.REPLAN) for each in approvals)
    four_eyes = lets_through and run.namespace.separate_approver
    by.require_approver(run.namespace, *(authors_of(run.written_version or run.version) if four_eyes else ()))


def _check(approval: Approval, decision: str, value: Any) -> None:
    if decision not in approval.decisions:
        raise Invalid(Problem(f"The decision is one of {', '.join(approval.decisions)}.", field="decision"))
    if approval.decided_at is not None:
        who = f" by {approval.decided_by}" if approval.decided_by else ""
        raise Conflict(f"This was already decided: {approval.decision}{who}.")
    if approval.expires_at and approval.expires_at <= timezone.now():
        raise Conflict("This approval has expired.")
    if approval.kind == Kind.GATE and value is not None:
        raise Invalid(Problem("A gate takes no value: it is approved or denied as it stands.", field="value"))
    if (
        decision == "approve"
        and approval.schema
        and (error := best_match(validator(approval.schema).iter_errors(value)))
    ):
        raise Invalid(Problem(f"The answer doesn't fit: {error.message[:300]}.", field="value"))


def _apply(run: Run, approvals: list[Approval], decision: str, by: Actor | None, value: Any, comment: str) -> None:
    try:
        value = outputs.plain(value)
    except Unstorable as error:
        raise Invalid(Problem(f"The value {error}.", field="value")) from None
    granted = decision in ("approve", "done", "retry")
    why = f"{by.name} {_DECIDED[decision]}" if by else "Nobody decided in time"
    why += f": {comment}" if comment else "."
    outcome = {"decision": decision, "value": value, "comment": comment, "decided_at": timezone.now()}
    outcome["decided_by"] = by.user if by else None
    Approval.objects.filter(pk__in=[each.pk for each in approvals]).update(**outcome)
    steps = records(run, key__in=[each.step_id for each in approvals])
    with moving_steps(run, by=by) as changes:
        for approval in approvals:
            for name, each in outcome.items():
                setattr(approval, name, each)
            data = {"approval": str(approval.pk), "kind": approval.kind, "decision": decision, "comment": comment}
            changes.notes.append(Note(f"approval.{'granted' if granted else 'denied'}", approval.step_id, why, data))
            if approval.kind == Kind.REPLAN and granted:
                replanning.accept(run, approval, changes)
            elif approval.kind == Kind.REPLAN:
                replanning.give_up(f"The replan was denied. {why}", run, changes)
            elif approval.kind == Kind.BUDGET and granted and by:
                _raise(run, approval, by, changes)
            elif approval.kind == Kind.BUDGET:
                run.request, run.error = "fail", f"{approval.reason} {why}"
            else:
                _move(run, steps[approval.step_id], approval, why, changes)
        wake(run)


def _move(run: Run, step: Record, approval: Approval, why: str, changes: Changes) -> None:
    if approval.decision == "fail":
        changes.move(step, "failed", why)
    elif approval.decision in ("deny", "expired"):
        changes.move(step, "failed", f"Denied. {why}", mark=Mark.FINAL)
    elif approval.kind == Kind.GATE:
        step.approved_digest = approval.digest
        changes.move(step, "pending", why)
    elif approval.decision == "retry":
        step.wrote = False
        changes.move(step, "pending", why)
    else:
        report = approval.value
        if report is None and approval.kind == Kind.MANUAL:
            report = approval.comment or "done"
        step.stored_output = outputs.encode(report, run.pk)[1]
        changes.move(step, "completed", output=preview(report))


def _raise(run: Run, approval: Approval, by: Actor, changes: Changes) -> None:
    limits = approval.value if isinstance(approval.value, dict) else {"max_cost": approval.value}
    try:
        cost, tokens = limits.get("max_cost"), limits.get("max_tokens")
        cost, tokens = None if cost is None else Decimal(str(cost)), None if tokens is None else int(tokens)
    except InvalidOperation, TypeError, ValueError:
        raise Invalid(Problem("The new limit is {max_cost, max_tokens}, each a number.", field="value")) from None
    raise_budget(approval.args["budget"], by=by, max_cost=cost, max_tokens=tokens)
    for step in records(run, status="waiting", mark=Mark.BUDGET).values():
        changes.move(step, "pending", "The budget was raised.")
