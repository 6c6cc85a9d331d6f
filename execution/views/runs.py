"""The run page. While it is open, static/js/run.js fetches it again as events arrive, and patches it in."""

import json
from typing import Any

from django.db.models import Q
from django.http import HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import content_disposition_header

from execution.models import Run, StepRun, Worker
from execution.rules.records import Mark
from execution.views.decisions import Card, with_context
from execution.views.timeline import Timeline
from plans import files
from plans.errors import NotFound
from plans.format.diff import diff
from plans.format.previews import storable
from plans.llm.client import configured
from plans.models import Event
from plans.views.files import show_file
from plans.views.kit import PageRequest, find, page
from plans.views.paging import paged
from plans.views.plan_frame import STEPS_PER_PAGE

APPROVALS_SHOWN = 5
FEED_LENGTH = 200


@page
def run(request: PageRequest, id: str) -> HttpResponse:
    """With `?have=VERSION` the browser has the feed and that version's graph, and they are left out."""
    run = find(request, Run.objects.select_related("plan", "version", "created_by"), id)
    timeline, have = Timeline(run), request.GET.get("have")
    steps = [step for step in timeline.steps if request.GET.get("status", step.status) == step.status]
    sought = next((at for at, step in enumerate(steps) if step.step == request.GET.get("step")), 0)
    listed = paged(request, steps, STEPS_PER_PAGE, default=sought // STEPS_PER_PAGE + 1)
    approvals = with_context(run.approvals.all())
    waiting = list(approvals.filter(decided_at=None).order_by("created_at", "step_id")[: APPROVALS_SHOWN + 1])
    decided = approvals.filter(decided_at__isnull=False).defer("args").order_by("-decided_at")[:10]
    events = Event.objects.filter(run_id=run.pk, seq__lte=run.last_seq)
    statuses = timeline.statuses()
    context = {
        "run": run,
        "ended": run.status in Run.ENDED,
        "seconds": ((run.finished_at or timezone.now()) - run.started_at).total_seconds() if run.started_at else None,
        "no_worker": run.status == Run.Status.QUEUED and not Worker.objects.alive().exists(),
        "prose": run.answer or (run.output if isinstance(run.output, str) and len(run.output) > 80 else ""),
        "figure": not isinstance(run.output, dict | list),
        "timeline": timeline,
        "page": listed,
        "lines": timeline.lines(listed.rows),
        "statuses": statuses,
        "statuses_json": json.dumps(statuses),
        "draw": have != str(run.version.number),
        "events": [] if have else events.defer("data").order_by("-seq")[:FEED_LENGTH],
        "cards": [Card(approval, request.actor) for approval in waiting[:APPROVALS_SHOWN]],
        "more_waiting": len(waiting) > APPROVALS_SHOWN,
        "decided": [Card(approval, request.actor) for approval in decided],
        "replans": _replans(run) if run.replans else [],
        "rehearsed": _rehearsed(run) if run.rehearsal else [],
        "files": files.run_files(run.pk)[:200],
        "inputs": list(run.inputs.items()),
        "can_replan": request.can["author"] and _replannable(run),
    }
    return render(request, "runs/run.html", context)


@page
def step(request: PageRequest, id: str) -> HttpResponse:
    """What unfolds under a step."""
    run = find(request, Run.objects.select_related("version"), id)
    key = storable(request.GET.get("key", ""))
    row = run.step_runs.filter(key=key).first() or StepRun(key=key, step=key)
    spec = run.version.graph.steps.get(row.step)
    if spec is None and row.pk is None:
        raise NotFound(f"The run has no step {key}.")
    args = row.args if row.args is not None else spec.args if spec else {}
    history = Event.objects.filter(run_id=run.pk, step_id=key).defer("data").order_by("-seq")[:50]
    repairable = row.status == StepRun.Status.FAILED and run.status in ("failed", "waiting", "paused")
    context = {
        "run": run,
        "step": row,
        "spec": spec,
        "needs": run.version.graph.needs.get(row.step, []),
        "arguments": list(args.items()),
        "history": list(history)[::-1],
        "ended": run.status in Run.ENDED,
        "repairable": repairable,
    }
    return render(request, "runs/_step.html", context)


@page
def output(request: PageRequest, id: str) -> HttpResponse:
    """The whole output of the run, or of the step at `?key=`, as a download."""
    source: Run | StepRun | None = (run := find(request, Run.objects.all(), id))
    if key := storable(request.GET.get("key", "")):
        source = run.step_runs.filter(key=key).first()
    if source is None or not source.stored_output:
        raise NotFound(f"{key or 'The run'} has no output.")
    response = JsonResponse(source.output, safe=False, json_dumps_params={"indent": 2, "ensure_ascii": False})
    response["Content-Disposition"] = content_disposition_header(True, f"{key or 'output'}.json") or ""
    return response


@page
def file(request: PageRequest, id: str) -> HttpResponseBase:
    run = find(request, Run.objects.only("namespace"), id)
    return show_file(request, files.run_files(run.pk), parent=run, parent_url=run.get_absolute_url())


def _replannable(run: Run) -> bool:
    hopeless = run.status in ("completed", "cancelled") or run.rehearsal or run.only_step or run.replan_reason
    return not hopeless and configured()


def _replans(run: Run) -> list[dict[str, Any]]:
    """Each version that the run moved on to, with its reason and its difference from the one before."""
    moves = Event.objects.filter(run_id=run.pk, type="replan.completed").order_by("seq")
    pairs = [(event.data["previous"], event.data["version"]) for event in moves]
    versions = {each.number: each for each in run.plan.versions.filter(number__in={n for pair in pairs for n in pair})}
    return [{"version": versions[new], "diff": diff(versions[old].spec, versions[new].spec)} for old, new in pairs]


def _rehearsed(run: Run) -> list[tuple[StepRun, list[tuple[str, Any]]]]:
    """The calls that a rehearsal showed and didn't make, with their arguments."""
    held = run.step_runs.filter(Q(mark=Mark.PASSED) | Q(attempts=0), status="skipped", args__isnull=False)
    return [(row, list((row.args or {}).items())) for row in held.order_by("pk")[:STEPS_PER_PAGE]]
