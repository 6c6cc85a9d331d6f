"""Making, editing, approving and rejecting plans."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from plans.access import Actor
from plans.errors import Conflict, Invalid, NotFound
from plans.events import audit
from plans.format.problems import FormatError, Problem
from plans.format.spec import parse, walk
from plans.format.validation import check
from plans.models import Namespace, Plan, PlanVersion, Role, Step
from plans.secrets import secret_problems
from plans.tools.registry import tools_for

Origin = PlanVersion.Origin


def problems_of(spec: Any, namespace: Namespace) -> list[Problem]:
    """Everything that stops a plan from running in this namespace."""
    tools = tools_for(namespace)
    return check(spec, tools) or secret_problems(spec, namespace.pk, tools)


def create_plan(
    namespace: Namespace, spec: Any, *, by: Actor, origin: str = Origin.WRITTEN, lenient: bool = False, **fields: Any
) -> Plan:
    """Make a draft from plain data. Problems refuse it, unless `lenient` keeps them on the draft for the editor.

    `fields` are further columns of the version, such as `note` and `source`.
    """
    by.require(Role.AUTHOR, namespace.pk)
    problems = _checked(spec, namespace, lenient)
    with transaction.atomic():
        plan = Plan.objects.create(namespace=namespace, goal=str(spec["goal"]), created_by=by.user)
        make_current(plan, add_version(plan, spec, problems, origin=origin, created_by=by.user, **fields))
        audit(plan, "plan.created", "Created the plan.", by=by, origin=origin)
    return plan


def edit_plan(
    plan: Plan,
    version: int,
    spec: Any,
    *,
    by: Actor,
    origin: str = Origin.EDITED,
    lenient: bool = False,
    problems: list[Problem] | None = None,
    **fields: Any,
) -> Plan:
    """Save the next version as a draft. `version` is the one that was edited, 0 if the plan has none yet.

    A caller that has just found the `problems_of` this spec passes them, since a long plan takes a while to check.
    """
    by.require(Role.AUTHOR, plan.namespace_id)
    problems = _checked(spec, plan.namespace, lenient, problems)
    with transaction.atomic():
        plan = lock_plan(plan, version)
        saved = add_version(plan, spec, problems, origin=origin, created_by=by.user, **fields)
        make_current(plan, saved)
        audit(plan, "plan.edited", f"Saved version {saved.number}.", by=by, version=saved.number)
    return plan


@transaction.atomic
def approve_plan(
    plan: Plan, version: int, *, by: Actor, comment: str = "", waive: Sequence[str] = (), cap: Decimal | None = None
) -> Plan:
    """Approve exactly this version, lifting the automatic gates of the steps in `waive`."""
    by.require_approver(plan.namespace)
    plan, current = _under_review(plan, version)
    by.require_approver(plan.namespace, *authors_of(current))
    # Tools can have changed since the version was saved.
    if problems := problems_of(current.spec, plan.namespace):
        raise Invalid(*problems)
    for name in waive:
        if name not in current.graph.steps:
            raise Invalid(Problem(f"There is no step {name} to waive.", field="waive"))
        if current.graph.steps[name].approval:
            raise Invalid(Problem("The plan itself asks for this gate; edit it to remove the gate.", name, "waive"))
    if cap is not None and not (cap.is_finite() and 0 <= cap <= 10**9):
        raise Invalid(Problem("The cap is an amount in USD, from 0 to a billion.", field="cap"))
    waivers = sorted(set(waive))
    PlanVersion.objects.filter(pk=current.pk).update(
        approved_at=timezone.now(), approved_by=by.user, waivers=waivers, cost_cap=cap
    )
    current.refresh_from_db(fields=["approved_at", "approved_by", "waivers", "cost_cap"])
    _set_status(plan, Plan.Status.APPROVED)
    audit(
        plan, "plan.approved", f"Approved version {version}.", by=by, version=version, comment=comment, waivers=waivers
    )
    return plan


@transaction.atomic
def reject_plan(plan: Plan, version: int, *, by: Actor, comment: str = "") -> Plan:
    by.require_approver(plan.namespace)
    plan, _ = _under_review(plan, version)
    _set_status(plan, Plan.Status.REJECTED)
    audit(plan, "plan.rejected", f"Rejected version {version}.", by=by, version=version, comment=comment)
    return plan


def comment_on_plan(plan: Plan, text: str, *, by: Actor, step: str = "") -> None:
    by.require(Role.AUTHOR, plan.namespace_id)
    if not text.strip() or len(text) > 10_000:
        raise Invalid(Problem("A comment has 1 to 10,000 characters.", field="text"))
    version = plan.current.number if plan.current else 0
    audit(plan, "plan.commented", text.strip(), by=by, version=version, step=step)


def duplicate_plan(plan: Plan, *, by: Actor) -> Plan:
    by.require(Role.AUTHOR, plan.namespace_id)
    if plan.current is None:
        raise Conflict("This plan has no steps to copy yet.")
    return create_plan(plan.namespace, plan.current.spec, by=by, lenient=True, note=f"A copy of plan {plan.pk}.")


def version_of(plan: Plan, number: int | None = None) -> PlanVersion:
    """The version with this number, or else the current one."""
    if number is None and plan.current is None:
        raise Conflict(f"This plan has no steps yet: it is {plan.status}. {plan.error}".strip())
    if version := plan.current if number is None else plan.versions.filter(number=number).first():
        return version
    raise NotFound(f"The plan has no version {number}.")


def authors_of(version: PlanVersion) -> set[int | None]:
    """Who wrote what is new in a version: its author, and those of the unapproved versions that led to it."""
    earlier = version.plan.versions.filter(number__lte=version.number).exclude(origin=Origin.REPLANNED)
    since = earlier.filter(number__lt=version.number, approved_at__isnull=False).aggregate(n=Max("number"))["n"]
    return set(earlier.filter(number__gt=since or 0).values_list("created_by", flat=True))


def lock_plan(plan: Plan, version: int | None = None) -> Plan:
    """Read a plan afresh and hold it for the transaction; with `version`, refuse if it has moved on from that."""
    plan = Plan.objects.select_for_update(no_key=True).get(pk=plan.pk)
    if version is not None:
        if plan.status == Plan.Status.DRAFTING:
            raise Conflict("The model is still drafting this plan.")
        if (now := plan.current.number if plan.current else 0) != version:
            raise Conflict(f"The plan is now at version {now}, not {version}. Look at it again.")
    return plan


def add_version(plan: Plan, spec: Any, problems: Sequence[Problem] = (), **fields: Any) -> PlanVersion:
    """Store the next version of a locked plan."""
    try:
        steps = list(walk(parse(spec).steps))
    except FormatError:
        steps = []
    number = (plan.versions.aggregate(n=Max("number"))["n"] or 0) + 1
    errors = [problem.as_dict() for problem in problems]
    version = plan.versions.create(number=number, spec=spec, errors=errors, step_count=len(steps), **fields)
    Step.objects.bulk_create(
        Step(version=version, name=s.id, tool=s.tool or "", description=s.description) for s in steps
    )
    return version


def make_current(plan: Plan, version: PlanVersion) -> None:
    """Put a new version up for review."""
    plan.current, plan.goal = version, str(version.spec.get("goal") or plan.goal)
    plan.status, plan.error = Plan.Status.DRAFT, ""
    plan.save(update_fields=["current", "goal", "status", "error"])


def _checked(spec: Any, namespace: Namespace, lenient: bool, known: list[Problem] | None = None) -> list[Problem]:
    try:
        parse(spec)
    except FormatError as error:
        raise Invalid(*error.problems) from None
    problems = problems_of(spec, namespace) if known is None else known
    if problems and not lenient:
        raise Invalid(*problems)
    return problems


def _under_review(plan: Plan, version: int) -> tuple[Plan, PlanVersion]:
    plan = lock_plan(plan, version)
    if plan.status != Plan.Status.DRAFT or plan.current is None:
        raise Conflict(f"The plan is {plan.status}, and only a draft can be decided.")
    return plan, plan.current


def _set_status(plan: Plan, status: Plan.Status) -> None:
    plan.status = status
    plan.save(update_fields=["status"])
