"""`@offer`: a plain function becomes one of our MCP tools."""

import asyncio
import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from threading import Event as Flag
from typing import Any

import anyio
from asgiref.sync import ThreadSensitiveContext, async_to_sync
from channels.db import database_sync_to_async
from django.db.models import QuerySet
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.tools import Tool
from mcp_types import CallToolResult, TextContent, ToolAnnotations

from execution.models import Run
from execution.waiting import wait_for_plan
from planner_site.following import follow_run
from planner_site.presenters.plans import PLANS, PlanReport, present_plan, report_plan
from planner_site.presenters.runs import present_run_briefly
from planner_site.presenters.values import present_problems
from plans.access import Actor
from plans.errors import Conflict, Refusal
from plans.models import Event, Plan

type Identify = Callable[[Context], Actor]

# A hint that is left out means destructive and open to the world, so each is spelt out.
READS = ToolAnnotations(read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False)
DRAFTS = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=False, open_world_hint=False)
STOPS = ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=True, open_world_hint=False)
ACTS = ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=False, open_world_hint=True)

#: How long a call waits for a draft or a run before it replies with how far that has come.
PATIENCE = 600


@dataclass
class Call:
    """The first parameter of every tool."""

    by: Actor
    context: Context
    #: Set when the client has cancelled the call or left. The work goes on; only the waiting stops.
    abandoned: Flag

    def plan(self, id: str) -> Plan:
        return self.by.find(PLANS, id)

    def drafted(self, plan: Plan) -> Plan:
        plan = wait_for_plan(plan, PATIENCE, self.abandoned)
        if plan.status == Plan.Status.FAILED and not present_plan(plan)["question"]:
            raise Conflict(f"Plan {plan.pk} could not be drafted. {plan.error}")
        return plan

    def follow(self, run: Run, after: int = 0) -> Run:
        asked = "progress_token" in (self.context.request_context.meta or {})
        return follow_run(run, self._progress if asked else None, PATIENCE, self.abandoned, after=after)

    def _progress(self, events: QuerySet[Event]) -> None:
        event = events.latest("seq")
        message = f"{event.type} {event.step_id}".strip()
        with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):  # The run outlives a client that left.
            async_to_sync(self.context.report_progress)(event.seq or 0, None, message)


def report(plan: Plan) -> PlanReport:
    return report_plan(plan, present_run_briefly)


offered: list[tuple[Callable[..., Any], ToolAnnotations]] = []


def offer[F: Callable[..., Any]](hints: ToolAnnotations) -> Callable[[F], F]:
    def register(function: F) -> F:
        offered.append((function, hints))
        return function

    return register


def as_tool(function: Callable[..., Any], hints: ToolAnnotations, identify: Identify) -> Tool:
    def work(context: Context, abandoned: Flag, arguments: dict[str, Any]) -> Any:
        try:
            result = function(Call(identify(context), context, abandoned), **arguments)
        except Refusal as refusal:
            # The status and the located errors are for programs; the model reads the text.
            located = {"planner/status": refusal.status, "planner/errors": present_problems(refusal.problems)}
            return CallToolResult(content=[TextContent(type="text", text=str(refusal))], is_error=True, _meta=located)
        if isinstance(result, str):
            return result
        # The library would indent the text, which a model pays for, and would write it on the event loop.
        text = TextContent(type="text", text=json.dumps(result, ensure_ascii=False))
        return CallToolResult(content=[text], structured_content=result)

    @wraps(function)
    async def serve(call: Context, **arguments: Any) -> Any:
        try:
            json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            raise ToolError(f"The arguments are not plain JSON: {error}.") from None
        # A thread of its own, as Django gives each request: calls that wait for runs would use up a shared pool.
        async with ThreadSensitiveContext():
            abandoned = getattr(call.request_context.request, "scope", {}).get("hung_up") or Flag()
            try:
                # Shielded, or a cancellation would get here only after the thread has ended by itself.
                return await asyncio.shield(database_sync_to_async(work)(call, abandoned, arguments))
            finally:
                abandoned.set()

    title = function.__name__.replace("_", " ").capitalize().replace("ltp", "LTP")
    tool = Tool.from_function(
        serve, title=title, description=inspect.getdoc(function), annotations=hints, context_kwarg="call"
    )
    if schema := tool.fn_metadata.output_schema:
        tool.fn_metadata.output_schema = _inlined(schema, schema.get("$defs", {}))
    return tool


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    """Several clients can't follow `$ref`."""
    if isinstance(schema, list):
        return [_inlined(each, definitions) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return _inlined(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    return {name: _inlined(each, definitions) for name, each in schema.items() if name != "$defs"}
