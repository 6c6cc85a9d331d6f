"""The review page."""

from copy import copy
from typing import Any

from django.db.models import Max
from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import render

from plans.errors import Conflict, Invalid
from plans.estimates import estimate
from plans.format.analysis import analyse
from plans.format.ordering import needless_needs
from plans.models import Event, Plan, PlanVersion
from plans.outline import Outline
from plans.review import problems_of
from plans.tools.registry import tools_for
from plans.views.drafting import drafting_context
from plans.views.kit import PageRequest, page
from plans.views.paging import paged
from plans.views.plan_frame import find_plan, frame, why_not_approve

STEPS_A_PAGE = 100
EVENTS_SHOWN = 200


@page
def review(request: PageRequest, id: str) -> HttpResponse:
    return review_page(request, find_plan(request, id))


def review_page(request: PageRequest, plan: Plan, refusal: Invalid | Conflict | None = None) -> HttpResponse:
    """With the `refusal` of one of its forms, the page says why and shows that form again as it was filled in."""
    context = frame(request, plan, "review") | drafting_context(plan) | {"refusal": refusal}
    events = Event.objects.filter(plan_id=plan.pk, run_id__isnull=True).order_by("-pk")[:EVENTS_SHOWN]
    context["activity"] = activity = list(events)[::-1]
    if version := plan.current:
        outline = Outline(version, tools_for(plan.namespace), problems_of(version.spec, plan.namespace))
        if row := outline.by_id.get(request.GET.get("at", "")):
            number = next(at for at, each in enumerate(outline.rows) if each is row) // STEPS_A_PAGE + 1
            return HttpResponseRedirect(
                f"{plan.get_absolute_url()}{f'?page={number}' * (number > 1)}#step-{row.step.id}"
            )
        for event in activity:
            if event.type == "plan.commented" and (row := outline.by_id.get(event.data.get("step"))):
                row.comments.append(event)
        context |= _forecast(version, outline) | {
            "outline": outline,
            "page": paged(request, outline.rows, STEPS_A_PAGE),
            "anchor": f"{plan.get_absolute_url()}?at=" if len(outline.rows) > STEPS_A_PAGE else "#step-",
            "cannot_approve": why_not_approve(request, plan),
            "decision": next((e for e in reversed(activity) if e.type in ("plan.approved", "plan.rejected")), None),
            "runs": plan.runs.order_by("-created_at").only("plan", "status", "rehearsal", "created_at")[:5],
            "last_approved": _last_approved(plan),
            "waiving": request.POST.getlist("waive"),
        }
    return render(request, "plans/review.html", context, status=refusal.status if refusal else 200)


def _last_approved(plan: Plan) -> int | None:
    approved = plan.versions.filter(approved_at__isnull=False).exclude(origin=PlanVersion.Origin.REPLANNED)
    return approved.aggregate(last=Max("number"))["last"]


def _forecast(version: PlanVersion, outline: Outline) -> dict[str, Any]:
    if outline.problems:
        return {}
    version = copy(version)
    version.errors = []  # Those that it was saved with can be gone, as when an admin has since registered its command.
    estimated = estimate(version)
    for row in outline.rows:
        row.estimate = estimated.steps[row.step.id]
    analysis = analyse(version.graph, estimated.seconds)
    return {
        "estimate": estimated,
        "analysis": analysis,
        "widest": max(map(len, analysis.groups)),
        "needless": list(needless_needs(version.graph, outline.tools)),
    }
