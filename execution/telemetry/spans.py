"""Spans made from what was recorded.

A run moves between threads and processes and may wait for days, so no span is ever open in memory. The trace's id is
the run's, and a span's id derives from its step's key: whichever process ends a step can name its parent.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from hashlib import blake2b
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode, TraceFlags

from execution.models import Run, StepRun
from plans.llm.calls import ModelCall
from plans.models import Event

# Made now, not at the first span: that may come as the process exits, when `Resource.create` can start no threads.
_RESOURCE = Resource.create()
if str(_RESOURCE.attributes["service.name"]).startswith("unknown_service"):
    _RESOURCE = _RESOURCE.merge(Resource({"service.name": "planner"}))
_SAMPLER = TracerProvider(resource=_RESOURCE, shutdown_on_exit=False).sampler
_EXPORTER = OTLPSpanExporter()
_SCOPE = InstrumentationScope("planner")
_LAST_PART = re.compile(r"(^|\.)[^.\[]+$|\[\d+\]$")


def export(ended: Sequence[Event | ModelCall]) -> None:
    events = [each for each in ended if isinstance(each, Event) and each.run_id and _sampled(each.run_id)]
    calls = [each for each in ended if isinstance(each, ModelCall) and _sampled(_trace_of(each))]
    if spans := [*map(_call_span, calls), *_step_spans(events), *_run_spans(events)]:
        _EXPORTER.export(spans)


def _sampled(trace: UUID) -> bool:
    # Samplers take an id's low bits to be random, and two of a UUID's are not.
    return _SAMPLER.should_sample(None, _span_id(trace, ""), "run").decision.is_sampled()


def _run_spans(events: Sequence[Event]) -> Iterator[ReadableSpan]:
    endings = {event.run_id: event for event in events if event.run_id and not event.step_id}
    runs = Run.objects.filter(pk__in=endings).select_related("namespace").defer("stored_output", "inputs", "answer")
    for run in runs:
        attributes = {
            "gen_ai.operation.name": "invoke_workflow",
            "planner.namespace": run.namespace.name,
            "planner.plan.id": str(run.plan_id),
            "planner.run.id": str(run.pk),
            "planner.rehearsal": run.rehearsal,
        }
        yield _recorded_span("run", run, endings[run.pk], None, attributes)


def _step_spans(events: Sequence[Event]) -> Iterator[ReadableSpan]:
    endings = {(event.run_id, event.step_id): event for event in events if event.run_id and event.step_id}
    rows = StepRun.objects.filter(run_id__in={run for run, _ in endings}, key__in={key for _, key in endings})
    for step in rows.defer("stored_output", "args"):
        event = endings.get((step.run_id, step.key))
        if event and (step.started_at or event.type != "step.cancelled"):
            attributes = {"planner.step.id": step.key, "planner.step.attempts": step.attempts}
            if step.tool:
                attributes |= {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": step.tool}
            yield _recorded_span(f"step {step.step}", step, event, _LAST_PART.sub("", step.key), attributes)


def _recorded_span(
    name: str, row: Run | StepRun, ending: Event, parent: str | None, attributes: dict[str, Any]
) -> ReadableSpan:
    assert ending.run_id
    status = ending.type.partition(".")[2]
    attributes |= {"planner.status": status, "planner.cost_usd": float(row.cost), "planner.tokens": row.tokens}
    error = (status, row.error) if status in ("failed", "unknown") else None
    times = row.started_at or ending.timestamp, ending.timestamp
    return _span(name, ending.run_id, ending.step_id, parent, times, attributes, error)


def _call_span(call: ModelCall) -> ReadableSpan:
    charge, server = call.charge, urlsplit(call.base_url)
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": charge.model,
        "gen_ai.request.max_tokens": call.max_tokens,
        "gen_ai.usage.input_tokens": charge.tokens and charge.tokens - charge.output_tokens,
        "gen_ai.usage.output_tokens": charge.tokens and charge.output_tokens,
        "server.address": server.hostname or "",
        "planner.plan.id": str(charge.plan_id),
        "planner.cost_usd": float(charge.cost),
        "planner.usage_estimated": charge.estimated,
    }
    if call.finish_reason:
        attributes["gen_ai.response.finish_reasons"] = [call.finish_reason]
    parent, times = charge.step if charge.run_id else None, (call.started_at, call.ended_at)
    key = f"call {charge.pk} {call.started_at}"
    error = (call.error, "The request failed.") if call.error else None
    return _span(f"chat {charge.model}", _trace_of(call), key, parent, times, attributes, error, SpanKind.CLIENT)


def _trace_of(call: ModelCall) -> UUID:
    """Drafting has no run, so its calls share the plan's id."""
    trace = call.charge.run_id or call.charge.plan_id
    assert trace
    return trace


def _span(
    name: str,
    trace: UUID,
    key: str,
    parent: str | None,
    times: tuple[datetime, datetime],
    attributes: dict[str, Any],
    error: tuple[str, str] | None,
    kind: SpanKind = SpanKind.INTERNAL,
) -> ReadableSpan:
    """The run's own key is the empty one. An `error` is its type and its text."""
    return ReadableSpan(
        name,
        context=_context(trace, key),
        parent=None if parent is None else _context(trace, parent),
        resource=_RESOURCE,
        attributes=attributes | ({"error.type": error[0]} if error else {}),
        kind=kind,
        status=Status(StatusCode.ERROR, error[1][:500]) if error else Status(),
        start_time=round(times[0].timestamp() * 1e6) * 1000,
        end_time=round(times[1].timestamp() * 1e6) * 1000,
        instrumentation_scope=_SCOPE,
    )


def _context(trace: UUID, key: str) -> SpanContext:
    return SpanContext(trace.int, _span_id(trace, key), is_remote=False, trace_flags=TraceFlags(TraceFlags.SAMPLED))


def _span_id(trace: UUID, key: str) -> int:
    return int.from_bytes(blake2b(trace.bytes + key.encode(), digest_size=8).digest())
