"""What all the pages of one plan share: its heading, buttons and tabs."""

from typing import Any

from plans.errors import Forbidden
from plans.llm.client import configured
from plans.models import Plan, PlanVersion
from plans.review import authors_of, version_of
from plans.views.kit import PageRequest, find

STEPS_PER_PAGE = 100


def find_plan(request: PageRequest, id: str) -> Plan:
    return find(request, Plan.objects.select_related("namespace", "current__created_by", "current__approved_by"), id)


def frame(request: PageRequest, plan: Plan, tab: str) -> dict[str, Any]:
    """The context of `plans/plan.html`."""
    likers = list(plan.likes.values_list("user", flat=True))
    return {
        "plan": plan,
        "version": plan.current,
        "tab": tab,
        "can_edit": request.can["author"] and plan.status != Plan.Status.DRAFTING,
        "has_model": configured(),
        "likes": len(likers),
        "liked": request.user.pk in likers,
        "version_count": plan.versions.count(),
        "has_source": plan.versions.exclude(source_format="").exists(),
    }


def why_not_approve(request: PageRequest, plan: Plan) -> str:
    """Why this user can't approve the current version; empty if they can."""
    try:
        request.actor.require_approver(plan.namespace, *(authors_of(plan.current) if plan.current else ()))
    except Forbidden as refusal:
        return str(refusal)
    return ""


def form_version(request: PageRequest, plan: Plan) -> PlanVersion:
    """The version that a form is about: the current one, or the one that it was opened on."""
    return version_of(plan, seen_version(request) if request.method == "POST" else None)


def seen_version(request: PageRequest) -> int:
    """The version that the page showed when its form was sent."""
    return version_number(request.POST.get("version", ""))


def version_number(sent: str) -> int:
    """One that can't be read matches no version."""
    return int(sent) if sent.isdecimal() and len(sent) < 10 else -1
