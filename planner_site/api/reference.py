"""The OpenAPI document, made from each view's fields and return type, and the page that shows it."""

import inspect
from typing import Any, get_type_hints

from django.http import FileResponse, HttpResponse
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.utils import OpenApiExample, OpenApiParameter
from pydantic import TypeAdapter

from planner_site.api.guards import BearerToken
from planner_site.presenters.values import RefusalData
from plans.tools.contract import WithoutTitles

REFUSALS = {
    "400": "The request is invalid.",
    "401": "The token is missing, unknown or revoked.",
    "403": "Your role or token doesn't allow this.",
    "404": "There is no such thing in your namespaces.",
    "409": "Stale, already decided, or not possible in the present state.",
    "429": "Too many calls; see Retry-After.",
}
_SUM = {"goal": "Add up", "steps": [{"id": "sum", "tool": "calculate", "args": {"expression": "1 + 2"}}]}
_WAYS = {"A spec": {"spec": _SUM}, "A goal": {"goal": "Add 1 and 2"}, "A template": {"template": "split-a-bill"}}
#: Bodies to try, for the calls whose fields don't all go together.
EXAMPLES: dict[str, dict[str, Any]] = {
    "plans_create": _WAYS,
    "execute_create": _WAYS,
    "plans_validate": {"A spec": {"spec": _SUM}},
    "plans_update": {"The next version": {"version": 1, "spec": _SUM}},
    "plans_approve": {"As it stands": {"version": 1}},
    "plans_start": {"With the defaults": {"inputs": {}}},
    "runs_rerun": {"From the start": {"confirm": False}},
    "approvals_decide": {"A gate": {"decision": "approve"}, "A question": {"decision": "approve", "value": "north"}},
    "budgets_create": {"Five dollars a day": {"namespace": "default", "max_cost": 5, "period": "daily"}},
    "schedules_create": {"On weekdays": {"plan": "ID", "cron": "0 9 * * mon-fri", "timezone": "Europe/Paris"}},
}


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerToken
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, Any]:
        return {"type": "http", "scheme": "bearer", "description": "From `planner token NAME`, or your tokens page."}


class ContractSchema(AutoSchema):
    view: Any

    @property
    def handler(self) -> Any:
        return getattr(self.view, self.view.action)

    def get_operation_id(self) -> str:
        return f"{self.get_tags()[0]}_{self.view.action}"

    def get_summary(self) -> str:
        return (inspect.getdoc(self.handler) or "").partition(". ")[0].splitlines()[0].rstrip(".")

    def _get_serializer(self) -> None:
        """Views have no serializer of their own to guess from."""

    def get_examples(self) -> list[OpenApiExample]:
        bodies = EXAMPLES.get(self.get_operation_id(), {})
        return [OpenApiExample(name, body, request_only=True) for name, body in bodies.items()]

    def get_request_serializer(self) -> Any:
        return self.handler.contract.body

    def map_parsers(self) -> list[str]:
        return [parser.media_type.replace("*/*", "application/json") for parser in self.view.parser_classes]

    def get_override_parameters(self) -> list[Any]:
        contract = self.handler.contract
        parameters = [contract.query] if contract.query else []
        if "{id}" in self.path:
            parameters.append(OpenApiParameter("id", str, OpenApiParameter.PATH))
        if contract.idempotent:
            about = "Any text of your choosing. Sending it again gives the first call's result and makes nothing new."
            parameters.append(OpenApiParameter("Idempotency-Key", str, OpenApiParameter.HEADER, description=about))
        return parameters

    def _get_response_bodies(self, direction: Any = "response") -> dict[str, Any]:
        reply = get_type_hints(self.handler.__wrapped__)["return"]
        success: dict[str, Any] = {"description": "Done."}
        if reply in (HttpResponse, FileResponse):
            success["content"] = {"*/*": {"schema": {"description": "A file."}}}
        elif reply is not type(None):
            success["content"] = self._content(reply)
        refusal = self._content(RefusalData)
        refusals = {status: {"description": meaning, "content": refusal} for status, meaning in REFUSALS.items()}
        return {str(self.handler.contract.status): success, **refusals}

    def _content(self, reply: Any) -> dict[str, Any]:
        schemas, shared = TypeAdapter.json_schemas(
            [("reply", "serialization", TypeAdapter(reply))],
            ref_template="#/components/schemas/{model}",
            schema_generator=WithoutTitles,
        )
        for name, schema in shared["$defs"].items():
            self.registry.register_on_missing(ResolvedComponent(name, ResolvedComponent.SCHEMA, schema, name))
        return {"application/json": {"schema": schemas["reply", "serialization"]}}
