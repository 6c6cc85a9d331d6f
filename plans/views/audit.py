"""The audit trail."""

from django.db.models import Q, QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render

from plans.models import Event
from plans.models.events import BULK, NOTABLE
from plans.views.kit import PageRequest, page
from plans.views.lists import searched
from plans.views.paging import paged
from plans.views.spreadsheets import csv_response

EXPORT_ROWS = 100_000
_KINDS = {
    "": ("All but steps", ~Q(type__startswith="step.") | ~Q(actor="")),
    "people": ("What people did", ~Q(actor="")),
    "approvals": ("Approvals", Q(type__startswith="approval.") | Q(type__in=["plan.approved", "plan.rejected"])),
    "settings": ("Members and settings", Q(plan_id=None)),
    "budgets": ("Budgets", Q(type__startswith="budget.")),
    "all": ("Everything", Q()),
}


@page
def trail(request: PageRequest) -> HttpResponse:
    kinds = [(name, label) for name, (label, _) in _KINDS.items()]
    context = {"page": paged(request, _chosen(request), 50), "kinds": kinds, "export_rows": EXPORT_ROWS}
    return render(request, "namespace/audit.html", context)


@page
def export(request: PageRequest) -> HttpResponseBase:
    columns = ["timestamp", "type", "actor", "plan_id", "run_id", "step_id", "message"]
    return csv_response("audit.csv", columns, _chosen(request).values_list(*columns)[:EXPORT_ROWS].iterator())


def _chosen(request: PageRequest) -> QuerySet[Event]:
    kind = asked if (asked := request.GET.get("kind", "")) in _KINDS else ""
    rows = Event.objects.filter(_KINDS[kind][1], namespace=request.namespace).order_by("-id")
    if words := searched(request):
        rows = rows.filter(Q(message__icontains=words) | Q(actor__iexact=words) | Q(type__startswith=words.lower()))
    wants_bulk = kind in ("", "all") and any(type.startswith(words.lower()) for type in BULK)
    return rows if wants_bulk else rows.filter(NOTABLE)
