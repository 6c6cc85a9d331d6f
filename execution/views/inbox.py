"""What waits for a person, and the pulse that keeps its count and the lists fresh."""

from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet
from django.http import JsonResponse

from execution.models import Approval
from plans.models import Event, Plan
from plans.views.kit import PageRequest, page

MOST_COUNTED = 999


def open_approvals(namespace_ids: Iterable[int]) -> QuerySet[Approval]:
    return Approval.objects.filter(namespace_id__in=list(namespace_ids), decided_at=None).order_by("created_at")


def drafts(namespace_ids: Iterable[int]) -> QuerySet[Plan]:
    rows = Plan.objects.filter(namespace_id__in=list(namespace_ids), status=Plan.Status.DRAFT)
    return rows.only("goal", "created_at", "namespace").order_by("-created_at")


def counted(rows: QuerySet[Any]) -> str:
    """A count for a badge, which stops counting where the badge stops showing."""
    count = rows.order_by().values("namespace")[: MOST_COUNTED + 1].count()
    return f"{MOST_COUNTED}+" if count > MOST_COUNTED else str(count or "")


def pulse_of(request: PageRequest) -> dict[str, str]:
    """The inbox count, and a stamp that changes when anything happens in the namespace."""
    waiting = counted(open_approvals(request.actor.roles))
    latest = Event.objects.filter(namespace=request.namespace).order_by("-id").values_list("id", flat=True).first()
    return {"waiting": waiting, "stamp": f"{latest}-{waiting}"}


@page
def pulse(request: PageRequest) -> JsonResponse:
    return JsonResponse(pulse_of(request))
