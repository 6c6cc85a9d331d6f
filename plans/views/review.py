"""The review page."""

from copy import copy
from typing import Any

from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import render

from plans.errors import Conflict, Invalid
from plans.estimates import estimate
from plans.format.analysis import analyse
from plans.format.diff import diff
from plans.format.ordering import needless_needs
from plans.models import Event, Plan, PlanVersion
from plans.outline import Outline, drawable, shift
from plans.review import problems_of
from plans.tools.registry import tools_for
from plans.views.drafting import drafting_context
from plans.views.kit import PageRequest, page
from plans.views.paging import paged
from plans.views.plan_frame import STEPS_PER_PAGE, find_plan, frame, why_not_approve

EVENTS_SHOWN = 200


@page
def review(request: PageRequest, id: str) -> HttpResponse:
    plan = find_plan(request, id)
    if (name := request.GET.get("at")) and plan.current and (graph := drawable(plan.current)) and name in graph.steps:
        number = list(graph.steps).index(name) // STEPS_PER_PAGE + 1
        return HttpResponseRedirect(f"{plan.get_absolute_url()}{f'?page={number}' * (number > 1)}#step-{name}")
    return review_page(request, plan)


def review_page(request: PageRequest, plan: Plan, refusal: Invalid | Conflict | None = None) -> HttpResponse:
    """With the `refusal` of one of its forms, the page says why and shows that form again as it was filled in."""
    context = frame(request, plan, "review") | drafting_context(plan) | {"refusal": refusal}
    events = Event.objects.filter(plan_id=plan.pk, run_id__isnull=True).order_by("-pk")[:EVENTS_SHOWN]
    context["activity"] = activity = list(events)[::-1]
    if version := plan.current:
        outline = Outline(version, tools_for(plan.namespace), problems_of(version.spec, plan.namespace))
        listed = paged(request, outline.rows, STEPS_PER_PAGE)
        for event in activity:
            if event.type == "plan.commented" and (row := outline.by_id.get(event.data.get("step"))):
                row.comments.append(event)
        context |= _forecast(version, outline) | _since_approval(plan, outline)
        context |= {
            "outline": outline,
            "page": listed,
            "drawn": None if "whole" in request.GET else [row.step.id for row in listed.rows],
            "anchor": f"{plan.get_absolute_url()}?at=" if len(outline.rows) > STEPS_PER_PAGE else "#step-",
            "cannot_approve": why_not_approve(request, plan),
            "decision": next((e for e in reversed(activity) if e.type in ("plan.approved", "plan.rejected")), None),
            "runs": plan.runs.order_by("-created_at").only("plan", "status", "rehearsal", "created_at")[:5],
            "waiving": request.POST.getlist("waive"),
        }
    return render(request, "plans/review.html", context, status=refusal.status if refusal else 200)


def _since_approval(plan: Plan, outline: Outline) -> dict[str, Any]:
    """For a second review: what is new since the version that was approved last."""
    approved = plan.versions.filter(approved_at__isnull=False).exclude(origin=PlanVersion.Origin.REPLANNED)
    if plan.status != Plan.Status.DRAFT or (last := approved.order_by("number").last()) is None:
        return {}
    for change in diff(last.spec, outline.version.spec).steps:
        if row := outline.by_id.get(change.id):
            row.change = change.kind
    return {"last_approved": last.number, "shift": shift(last, outline)}


def _forecast(version: PlanVersion, outline: Outline) -> dict[str, Any]:
    if outline.problems:
        return {}
    version = copy(version)
    version.errors = []  # Those that it was saved with can be gone, as when an admin has since registered its command.
    estimated = estimate(version)
    for row in outline.rows:
        row.estimate = estimated.steps[row.step.id]
    analysis = analyse(version.graph, estimated.seconds)
    ordered = any(row.step.needs for row in outline.rows)
    return {
        "estimate": estimated,
        "analysis": analysis,
        "widest": max(map(len, analysis.groups)),
        "needless": list(needless_needs(version.graph, outline.tools)) if ordered else [],
    }
