"""Watching the model write a plan."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRedirect

from plans.learning import similar_plans
from plans.models import Drafting, Namespace, Plan
from plans.planning.suggestions import suggest_templates
from plans.templating import templates_for
from plans.views.kit import PageRequest, page
from plans.views.plan_frame import find_plan


@page
def progress(request: PageRequest, id: str) -> HttpResponse:
    """The steps so far, if they are more than the page has `seen`."""
    plan = find_plan(request, id)
    if plan.status != Plan.Status.DRAFTING:
        return HttpResponseClientRedirect(plan.get_absolute_url())
    job = Drafting.objects.get(plan=plan)
    if request.GET.get("seen") == _mark(job):
        return HttpResponse(status=204)
    return render(request, "plans/_drafting.html", {"plan": plan, "job": job, "seen": _mark(job)})


def _mark(job: Drafting) -> str:
    return f"{job.attempts}-{len(str(job.steps))}"


def drafting_context(plan: Plan) -> dict[str, Any]:
    if (job := Drafting.objects.filter(plan=plan).first()) is None:
        return {}
    context: dict[str, Any] = {"job": job, "seen": _mark(job)}
    if plan.current is None:
        context["examples"] = templates_for(plan.namespace, examples=True)
    # Once someone has worked on the draft or approved it, they have chosen it over the alternatives.
    fresh = plan.current is None or (plan.current.number == 1 and plan.status == Plan.Status.DRAFT)
    if fresh:
        context |= alternatives(plan.namespace, plan.goal, exclude=plan)
    return context


def alternatives(namespace: Namespace, goal: str, exclude: Plan | None = None) -> dict[str, Any]:
    """What could serve a goal with no call to a model, for `plans/_alternatives.html`."""
    return {
        "matches": [each.plan for each in similar_plans(namespace, goal, exclude=exclude) if each.close][:2],
        "fitting": suggest_templates(namespace, goal),
    }
