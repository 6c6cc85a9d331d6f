"""What the views share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, cast

from django.db.models import QuerySet
from django.http import HttpResponseBase
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from plans.access import Actor
from plans.format.problems import suggestion


class Body(serializers.Serializer[Any]):
    """A request's JSON. A misspelt field is refused: ignoring `max_costs` would leave someone without a limit."""

    def to_internal_value(self, data: Any) -> Any:
        if unknown := [name for name in data if name not in self.fields][:20]:
            faults = {name[:100]: f"There is no such field.{suggestion(name[:100], self.fields)}" for name in unknown}
            raise serializers.ValidationError(faults)
        return super().to_internal_value(data)


class Query(serializers.Serializer[Any]):
    """A request's query string."""


class Resource(ViewSet):
    lookup_field = "id"
    lookup_value_regex = "[^/]+"
    #: The rows that the id in a path names.
    rows: QuerySet[Any]

    @property
    def by(self) -> Actor:
        return cast(Actor, self.request.auth)

    def found(self) -> Any:
        return self.by.find(self.rows.all(), self.kwargs["id"])


@dataclass(frozen=True)
class Contract:
    body: type[Body] | None
    query: type[Query] | None
    status: int


def operation(
    *, body: type[Body] | None = None, query: type[Query] | None = None, status: int = 200
) -> Callable[[Callable[..., Any]], Any]:
    """Hand a view its checked fields as arguments and send what it returns. The reference is made from the same."""

    def decorate(view: Callable[..., Any]) -> Any:
        @wraps(view)
        def handle(self: Resource, request: Request, **path: str) -> HttpResponseBase:
            fields = _checked(query, request.query_params.dict()) if query else {}
            fields |= _checked(body, request.data) if body else {}
            reply = view(self, **fields)
            return reply if isinstance(reply, HttpResponseBase) else Response(reply, status)

        handle.contract = Contract(body, query, status)  # type: ignore[attr-defined]
        return handle

    return decorate


def _checked(shape: type[serializers.Serializer[Any]], data: Any) -> dict[str, Any]:
    checked = shape(data=data)
    checked.is_valid(raise_exception=True)
    return dict(checked.validated_data)
