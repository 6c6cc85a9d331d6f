"""Every refusal as `{errors: [{message, step?, field?, line?}]}`."""

from collections.abc import Iterator
from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework.response import Response
from rest_framework.views import exception_handler

from planner_site.presenters.values import present_problems
from plans.errors import BudgetExceeded, Conflict, Invalid, Refusal
from plans.format.problems import FormatError, Problem


def as_reply(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, FormatError):
        error = Invalid(*error.problems)
    elif isinstance(error, BudgetExceeded):
        error = Conflict(str(error))
    elif isinstance(error, SuspiciousOperation):
        error = Invalid(str(error))
    if isinstance(error, Refusal):
        return Response({"errors": present_problems(error.problems)}, error.status)
    if response := exception_handler(error, context):
        response.data = {"errors": present_problems(_flatten(getattr(error, "detail", str(error))))}
    return response


def _flatten(detail: Any, path: tuple[str, ...] = ()) -> Iterator[Problem]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _flatten(inner, path if name == "non_field_errors" else (*path, str(name)))
    elif isinstance(detail, list):
        for inner in detail:
            yield from _flatten(inner, path)
    else:
        yield Problem(str(detail), field=".".join(path) or None)


@csrf_exempt
def no_such_route(request: HttpRequest) -> JsonResponse:
    hint = "The reference is at /api/v1/docs/." if request.path.endswith("/") else "Routes end with a slash."
    return JsonResponse({"errors": [{"message": f"There is no route {request.path}. {hint}"}]}, status=404)
