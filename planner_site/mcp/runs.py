"""Tools that run plans and decide approvals."""

from typing import Any, Literal, TypedDict

from execution import approvals, repairs, runs
from execution.models import Run
from planner_site.mcp.contract import ACTS, READS, STOPS, Call, offer, report
from planner_site.presenters.plans import Cancelled, PlanReport, present_cancelled, run_of
from planner_site.presenters.runs import (
    APPROVALS,
    RUNS,
    ApprovalData,
    RunData,
    StepResult,
    present_approval,
    present_run_briefly,
    present_single_step,
)
from planner_site.presenters.values import link
from plans.errors import Conflict, NotFound
from plans.format.previews import storable
from plans.models import Plan, Role

MOST_APPROVALS = 200


class Output(TypedDict):
    status: str
    output: Any
    error: str | None


class Approvals(TypedDict):
    approvals: list[ApprovalData]
    more: bool


@offer(ACTS)
def execute_plan(
    call: Call, plan_id: str, inputs: dict[str, Any] | None = None, rehearsal: bool = False, idempotency_key: str = ""
) -> RunData:
    """Run an approved plan, and reply once the run ends or waits for a person.

    A run that waits lists its `approvals`, each with the `url` to decide at; get_run then follows it further.
    An unapproved plan doesn't run: the error gives the link to review it at.
    A `rehearsal` makes the reads and only shows the writes. The same `idempotency_key` gives the same run again.
    """
    plan = _runnable(call, plan_id)
    run = runs.start_run(plan, by=call.by, inputs=inputs, rehearsal=rehearsal, idempotency_key=idempotency_key)
    return present_run_briefly(call.follow(run))


@offer(ACTS)
def execute_step(call: Call, plan_id: str, step_id: str, inputs: dict[str, Any] | None = None) -> StepResult:
    """Run one step of an approved plan, on the latest results of the steps that it needs. Its gate still holds."""
    return present_single_step(call.follow(runs.run_step(_runnable(call, plan_id), step_id, by=call.by, inputs=inputs)))


@offer(READS)
def get_run(call: Call, run_id: str, wait: bool = False) -> RunData:
    """Read a run. With `wait`, reply once it ends or waits for a person.

    If it is `abridged`, steps are left out or values cut short: get_output has each output whole.
    """
    run = call.by.find(RUNS, run_id)
    return present_run_briefly(call.follow(run, run.last_seq) if wait else run)


@offer(READS)
def get_output(call: Call, run_id: str, step_id: str = "") -> Output:
    """Read the whole output of a run, or of one of its steps. An item of a loop is named like `orders[2]`."""
    run = call.by.find(RUNS, run_id)
    if not (found := run.step_runs.filter(key=storable(step_id)).first() if step_id else run):
        raise NotFound(f"This run has reached no step {step_id}.")
    return {"status": found.status, "output": found.output, "error": found.error or None}


@offer(STOPS)
def cancel_plan(call: Call, plan_id: str) -> Cancelled:
    """Stop a plan's drafting and its unfinished runs. Steps in flight end first, and their results are kept."""
    plan = call.plan(plan_id)
    return present_cancelled(plan, runs.cancel_plan(plan, by=call.by))


@offer(ACTS)
def replan(call: Call, plan_id: str, failed_step_id: str, reason: str = "") -> PlanReport:
    """Have the model find another way to finish the plan's latest run, keeping the finished steps.

    The run goes on by itself only within what was approved; otherwise `latest_run` waits at a replan approval.
    """
    plan = call.plan(plan_id)
    call.by.require(Role.AUTHOR, plan.namespace_id)
    run = run_of(plan)
    call.follow(repairs.request_replan(run, by=call.by, reason=reason, step_id=storable(failed_step_id)), run.last_seq)
    return report(call.plan(plan_id))


@offer(READS)
def list_approvals(call: Call, namespace: str = "", run_id: str = "") -> Approvals:
    """List what waits for a person, the oldest first, in all your namespaces unless one or a run is named."""
    rows = (
        APPROVALS.filter(run=call.by.find(Run.objects.all(), run_id))
        if run_id
        else call.by.visible(APPROVALS, namespace)
    )
    found = [
        present_approval(each) for each in rows.filter(decided_at=None).order_by("created_at")[: MOST_APPROVALS + 1]
    ]
    return {"approvals": found[:MOST_APPROVALS], "more": len(found) > MOST_APPROVALS}


@offer(ACTS)
def decide(
    call: Call,
    approval_id: str,
    decision: Literal["approve", "deny", "done", "retry", "fail"],
    value: Any = None,
    comment: str = "",
) -> RunData:
    """Decide an approval, if your token may approve, and reply once its run ends or waits again.

    A question is answered with `approve` and a `value`. An unknown write takes `done`, `retry` or `fail`.
    """
    approval = call.by.find(APPROVALS, approval_id)
    run = approval.run
    approvals.decide(approval, decision, by=call.by, value=value, comment=comment)
    return present_run_briefly(call.follow(run, run.last_seq))


def _runnable(call: Call, plan_id: str) -> Plan:
    plan = call.plan(plan_id)
    call.by.require(Role.AUTHOR, plan.namespace_id)
    if plan.status != Plan.Status.APPROVED:
        url = link(plan.get_absolute_url())
        raise Conflict(f"Nothing ran: the plan's status is {plan.status}. A person can review and approve it at {url}")
    return plan
