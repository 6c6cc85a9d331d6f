"""The list of plans."""

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from plans.access import id_starts
from plans.format.previews import storable
from plans.models import Plan
from plans.views.kit import PageRequest, page
from plans.views.paging import paged


def searched(request: PageRequest) -> str:
    return storable(request.GET.get("q", "")).strip()[:200]


def goal_has(words: str) -> Q:
    return Q(*(Q(goal__icontains=word) for word in words.split()))


@page
def plans(request: PageRequest) -> HttpResponse:
    rows = request.namespace.plans.select_related("current", "created_by").order_by("-created_at")
    rows = rows.only(
        "namespace", "goal", "status", "created_at", "current__number", "current__step_count", "created_by__username"
    )
    if (status := request.GET.get("status")) in Plan.Status.values:
        rows = rows.filter(status=status)
    if request.GET.get("mine"):
        rows = rows.filter(created_by=request.user)
    if words := searched(request):
        rows = rows.filter(goal_has(words) | (id_starts(words) or Q()))
    return render(request, "lists/plans.html", {"page": paged(request, rows), "statuses": Plan.Status.values})
