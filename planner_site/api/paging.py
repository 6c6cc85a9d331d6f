"""Lists as `{results, next}`. A page starts from the last row of the one before, so a deep page costs no more."""

from collections.abc import Callable
from typing import Any, TypedDict

from django.core import signing
from django.db.models import QuerySet
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.utils.urls import replace_query_param

from planner_site.api.base import Query
from plans.errors import Invalid
from plans.format.problems import Problem

MOST = 1000


class Page[T](TypedDict):
    results: list[T]
    next: str | None


class Paged(Query):
    limit = fields.IntegerField(min_value=1, default=100, help_text=f"The size of a page, cut to {MOST:,}.")
    cursor = fields.CharField(required=False, help_text="Where the page starts. Follow `next` to get one.")


class InNamespace(Paged):
    namespace = fields.CharField(required=False, help_text="Without it: all of yours.")


def page[T](
    request: Request, rows: QuerySet[Any], present: Callable[[Any], T], order: str = "-pk", **paging: Any
) -> Page[T]:
    found, following = cut(request, rows, order, **paging)
    return {"results": [present(row) for row in found], "next": following}


def cut(
    request: Request, rows: QuerySet[Any], order: str, limit: int, cursor: str = ""
) -> tuple[list[Any], str | None]:
    """One page of rows sorted by a column, with ties broken by the primary key, and the URL of the next."""
    column, limit = order.lstrip("-"), min(limit, MOST)
    onward, behind, tie = ("lte", "gte", "-pk") if order.startswith("-") else ("gte", "lte", "pk")
    if cursor:
        try:
            value, pk = signing.loads(cursor, salt=request.path)
        except signing.BadSignature:
            raise Invalid(Problem("This is not a cursor of this list.", field="cursor")) from None
        rows = rows.filter(**{f"{column}__{onward}": value}).exclude(**{column: value, f"pk__{behind}": pk})
    found = list(rows.order_by(order, tie)[: limit + 1])
    if len(found) <= limit:
        return found, None
    last = found[limit - 1]
    place = signing.dumps([str(getattr(last, column)), str(last.pk)], salt=request.path)
    return found[:limit], replace_query_param(request.build_absolute_uri(), "cursor", place)


def whole[T](results: list[T]) -> Page[T]:
    """A list that is always short enough to send at once."""
    return {"results": results, "next": None}
