"""What the views share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from threading import Event as Flag
from typing import Any, cast

from django.db.models import QuerySet
from django.http import HttpResponseBase
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from execution.models import Run
from execution.waiting import wait_for_plan, wait_for_run
from planner_site.presenters.plans import PlanData, present_plan
from planner_site.presenters.runs import RunData, present_run
from plans.access import Actor
from plans.format.problems import suggestion
from plans.models import Plan, Role

LONGEST_WAIT = 600


class Body(fields.Serializer[Any]):
    """A request's JSON. A misspelt field is refused: ignoring `max_costs` would leave someone without a limit."""

    def to_internal_value(self, data: Any) -> Any:
        if unknown := [name for name in data if name not in self.fields][:20]:
            faults = {name[:100]: f"There is no such field.{suggestion(name[:100], self.fields)}" for name in unknown}
            raise fields.ValidationError(faults)
        # Many clients send null for whatever they leave out.
        unsaid = {name for name, each in self.fields.items() if not (each.required or each.allow_null)}
        return super().to_internal_value(
            {name: data[name] for name in data if data[name] is not None or name not in unsaid}
        )


class Choice(fields.ChoiceField):
    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, str) or data not in self.choices:
            raise fields.ValidationError(f"Choose one of {', '.join(self.choices)}.")
        return data


class Query(fields.Serializer[Any]):
    """A request's query string."""


class Waiting(Query):
    wait = fields.FloatField(
        min_value=0,
        default=0,
        help_text=f"Hold the reply for up to this many seconds (cut to {LONGEST_WAIT}), until the work is no longer "
        "drafting, queued or running.",
    )

    def validate_wait(self, seconds: float) -> float:
        return min(seconds, LONGEST_WAIT) if seconds > 0 else 0


class Resource(ViewSet):
    lookup_field = "id"
    lookup_value_regex = "[^/]+"
    #: The rows that the id in a path names.
    rows: QuerySet[Any]
    #: The role that it takes to read them.
    reader = Role.VIEWER

    @property
    def by(self) -> Actor:
        return cast(Actor, self.request.auth)

    @property
    def hung_up(self) -> Flag | None:
        return getattr(self.request, "scope", {}).get("hung_up")

    def settled(self, run: Run, wait: float, steps: bool = True) -> RunData:
        return present_run(wait_for_run(run, wait, self.hung_up) if wait else run, steps)

    def drafted(self, plan: Plan, wait: float) -> PlanData:
        busy = wait and plan.status == Plan.Status.DRAFTING
        return present_plan(wait_for_plan(plan, wait, self.hung_up) if busy else plan)

    def found(self) -> Any:
        row = self.by.find(self.rows, self.kwargs["id"])
        self.by.require(self.reader, row.serializable_value("namespace"))
        return row

    def listed(self, namespace: str) -> QuerySet[Any]:
        """The rows of one namespace, or of all that the caller may read them in."""
        if namespace:
            self.by.require(self.reader, chosen := self.by.namespace(namespace).pk)
            return self.rows.filter(namespace=chosen)
        return self.rows.filter(namespace__in=[each for each in self.by.roles if self.by.has(self.reader, each)])


@dataclass(frozen=True)
class Contract:
    body: type[Body] | None
    query: type[Query] | None
    status: int
    #: It honours `Idempotency-Key`.
    idempotent: bool


def operation(
    *, body: type[Body] | None = None, query: type[Query] | None = None, status: int = 200, idempotent: bool = False
) -> Callable[[Callable[..., Any]], Any]:
    """Hand a view its checked fields as arguments and send what it returns. The reference is made from the same."""

    def decorate(view: Callable[..., Any]) -> Any:
        @wraps(view)
        def handle(self: Resource, request: Request, **path: str) -> HttpResponseBase:
            given = _checked(query, request.query_params.dict()) if query else {}
            given |= _checked(body, request.data) if body else {}
            reply = view(self, **given)
            return reply if isinstance(reply, HttpResponseBase) else Response(reply, status)

        handle.contract = Contract(body, query, status, idempotent)  # type: ignore[attr-defined]
        return handle

    return decorate


def _checked(shape: type[fields.Serializer[Any]], data: Any) -> dict[str, Any]:
    checked = shape(data=data)
    checked.is_valid(raise_exception=True)
    return dict(checked.validated_data)
