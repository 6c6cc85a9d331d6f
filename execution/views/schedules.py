"""The list of schedules, and one schedule with its history."""

from django.contrib import messages
from django.db.models import F, OuterRef, Q, Subquery
from django.http import HttpResponse
from django.shortcuts import render

from execution.models import ScheduledPlan, Slot
from execution.schedules import delete_schedule, describe, set_enabled, upcoming
from execution.schedules.firing import fire_now
from plans.views.kit import PageRequest, action, find, go, page
from plans.views.lists import searched
from plans.views.paging import paged


def find_schedule(request: PageRequest, id: str) -> ScheduledPlan:
    return find(request, ScheduledPlan.objects.select_related("plan__current", "version", "created_by"), id)


@page
def schedules(request: PageRequest) -> HttpResponse:
    latest = Slot.objects.filter(schedule=OuterRef("pk")).order_by("-due_at")
    rows = request.namespace.schedules.select_related("version").annotate(
        outcome=Subquery(latest.values("outcome")[:1]), run_status=Subquery(latest.values("run__status")[:1])
    )
    if words := searched(request):
        rows = rows.filter(Q(name__icontains=words) | Q(goal__icontains=words) | Q(plan__goal__icontains=words))
    shown = paged(request, rows.order_by(F("next_run_at").asc(nulls_last=True), "-created_at"))
    return render(request, "schedules/list.html", {"page": shown, "rows": [(row, describe(row)) for row in shown.rows]})


@page
def schedule(request: PageRequest, id: str) -> HttpResponse:
    found = find_schedule(request, id)
    slots = found.slots.select_related("run").defer("run__stored_output", "run__answer").order_by("-due_at")
    context = {"schedule": found, "words": describe(found), "times": upcoming(found), "page": paged(request, slots)}
    return render(request, "schedules/schedule.html", context | {"inputs": list(found.inputs.items())})


@action
def control(request: PageRequest, id: str, verb: str) -> HttpResponse:
    found, by = find_schedule(request, id), request.actor
    if verb == "delete":
        delete_schedule(found, by=by)
        messages.success(request, "The schedule is deleted. Its runs stay.")
        return go(request, "/schedules/")
    if verb == "run":
        slot = fire_now(found, by=by)
        return go(request, (slot.run or found).get_absolute_url())
    return go(request, set_enabled(found, verb == "enable", by=by).get_absolute_url())
