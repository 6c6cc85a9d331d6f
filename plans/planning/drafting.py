"""Asking for a plan to be drafted. A worker does the drafting; see `plans.planning.drafter`."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from plans.access import Actor
from plans.errors import Conflict, Invalid
from plans.events import audit
from plans.format.problems import Problem, suggestion
from plans.llm.client import configured
from plans.llm.errors import NO_MODEL
from plans.models import Drafting, Namespace, Plan, Role
from plans.nudges import nudge
from plans.planning.drafter import draft_without_model
from plans.planning.suggestions import suggest_templates
from plans.review import lock_plan
from plans.tasks import draft
from plans.tools.registry import tools_for

LONGEST = {"goal": 20_000, "context": 500_000, "instruction": 20_000, "answer": 20_000}


def draft_plan(
    namespace: Namespace,
    goal: str,
    *,
    by: Actor,
    context: str = "",
    tools: Sequence[str] | None = None,
    form: str = "plan",
) -> Plan:
    """Start drafting a plan, confined to `tools` if any are given. Without a model the outcome is immediate."""
    by.require(Role.AUTHOR, namespace.pk)
    goal, context = checked_text("goal", goal), checked_text("context", context, required=False)
    if form not in ("plan", "ltp"):
        raise Invalid(Problem("The form is plan or ltp.", field="form"))
    known = tools_for(namespace) if tools else {}
    if unknown := [name for name in tools or () if name not in known]:
        raise Invalid(*(Problem(f"There is no tool {n}.{suggestion(n, known)}", field="tools") for n in unknown[:20]))
    with transaction.atomic():
        plan = Plan.objects.create(
            namespace=namespace, goal=goal, context=context, status=Plan.Status.FAILED, created_by=by.user
        )
        audit(plan, "plan.created", "Asked for a plan.", by=by, origin="drafted")
        return _request(plan, by, form=form, tools=sorted(set(tools)) if tools else None)


@transaction.atomic
def revise_plan(plan: Plan, version: int, instruction: str, *, by: Actor) -> Plan:
    """Have the model write the next version. If it can't, the plan stays as it is, with the reason in `error`."""
    by.require(Role.AUTHOR, plan.namespace_id)
    instruction = checked_text("instruction", instruction)
    plan = lock_plan(plan, version)
    if plan.current is None:
        raise Conflict("This plan has no steps to revise yet.")
    if not configured():
        raise Conflict(NO_MODEL)
    audit(plan, "plan.revising", instruction, by=by, version=version)
    return _request(plan, by, instruction=instruction, form="plan", answers=[])


@transaction.atomic
def answer_question(plan: Plan, answer: str, *, by: Actor) -> Plan:
    """Tell the model what it asked for, and let it go on."""
    by.require(Role.AUTHOR, plan.namespace_id)
    answer = checked_text("answer", answer)
    plan = lock_plan(plan)
    asked = Drafting.objects.filter(plan=plan).exclude(question="").first()
    if asked is None or not plan.error:  # An edit has made the question moot.
        raise Conflict("The model has no open question about this plan.")
    audit(plan, "plan.answered", answer, by=by, question=asked.question)
    return _request(plan, by, answers=[*asked.answers, {"question": asked.question, "answer": answer}])


@transaction.atomic
def redraft_plan(plan: Plan, *, by: Actor) -> Plan:
    """Try a failed drafting or revision again, or else draft the goal afresh as the next version."""
    by.require(Role.AUTHOR, plan.namespace_id)
    plan = lock_plan(plan)
    if plan.status == Plan.Status.DRAFTING:
        raise Conflict("The model is still drafting this plan.")
    if plan.current and not configured():
        raise Conflict(NO_MODEL)
    audit(plan, "plan.redrafting", "Asked for another draft.", by=by)
    return _request(plan, by) if plan.error else _request(plan, by, instruction="")


@transaction.atomic
def stop_drafting(plan: Plan, *, by: Actor) -> Plan:
    """Leave the plan as it was before the model was asked. The worker hangs up at the model's next step."""
    by.require(Role.AUTHOR, plan.namespace_id)
    plan = lock_plan(plan)
    job = Drafting.objects.filter(plan=plan, due_at__isnull=False)
    if plan.status != Plan.Status.DRAFTING or not (status := job.values_list("fallback_status", flat=True).first()):
        raise Conflict("The model is not drafting this plan.")
    job.update(due_at=None)
    plan.status, plan.error = status, f"{by.name} stopped the drafting."
    plan.save(update_fields=["status", "error"])
    audit(plan, "plan.drafting_failed", plan.error, by=by)
    return plan


def checked_text(field: str, text: str, *, required: bool = True) -> str:
    if len(text) > LONGEST[field]:
        raise Invalid(Problem(f"The {field} is longer than the limit of {LONGEST[field]:,} characters.", field=field))
    if required and not text.strip():
        raise Invalid(Problem(f"The {field} is empty.", field=field))
    return text.strip()


def _request(plan: Plan, by: Actor, **fields: Any) -> Plan:
    fields |= {"requested_by": by.user, "fallback_status": plan.status, "due_at": timezone.now(), "attempts": 0}
    fields |= {"question": "", "steps": [], "examples": [], "warnings": [], "notes": []}
    fields["templates"] = [] if plan.current else [each.name for each in suggest_templates(plan.namespace, plan.goal)]
    if not Drafting.objects.filter(plan=plan).update(lease_number=F("lease_number") + 1, **fields):
        Drafting.objects.create(plan=plan, **fields)
    Plan.objects.filter(pk=plan.pk).update(status=Plan.Status.DRAFTING, error="")
    if configured():
        nudge(draft, str(plan.pk))
    else:
        draft_without_model(plan.pk)
    return Plan.objects.get(pk=plan.pk)
