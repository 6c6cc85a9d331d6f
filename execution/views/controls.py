"""The buttons of the run page."""

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode

from execution import repairs, reruns, runs
from execution.models import Run, StepRun
from execution.repeats import Unconfirmed, is_rollback
from plans.format.previews import storable
from plans.models import Role
from plans.views.kit import PageRequest, action, find, go, page

WRITES_SHOWN = 100
TITLES = {"rerun": "Re-run", "retry": "Retry", "skip": "Skip"}


@action
def control(request: PageRequest, id: str, verb: str) -> HttpResponse:
    run, by = find(request, Run.objects.all(), id), request.actor
    step = storable(request.POST.get("step", ""))
    match verb:
        case "pause":
            runs.pause_run(run, by=by)
        case "resume":
            runs.resume_run(run, by=by)
        case "cancel":
            runs.cancel_run(run, by=by)
        case "replan":
            repairs.request_replan(run, by=by, reason=request.POST.get("reason", ""), step_id=step)
    return go(request, run.get_absolute_url())


@page
def rerun(request: PageRequest, id: str) -> HttpResponse:
    """Lists the writes that would be made again before anything starts."""
    run = find(request, Run.objects.select_related("plan", "version"), id)
    request.actor.require(Role.AUTHOR, run.namespace_id)
    step = storable(request.GET.get("step", "")) or None
    if request.method == "POST":
        new = reruns.rerun(run, by=request.actor, step_id=step, confirm="confirm" in request.POST)
        return go(request, new.get_absolute_url())
    return _confirmation(request, "rerun", run, step, reruns.repeated_writes(run, step))


@page
def repair(request: PageRequest, id: str, verb: str) -> HttpResponse:
    """Retries or skips a step at once, unless that would repeat writes: then it lists them first."""
    run = find(request, Run.objects.select_related("plan", "version"), id)
    request.actor.require(Role.AUTHOR, run.namespace_id)
    step, skipping = storable(request.POST.get("step") or request.GET.get("step", "")), verb == "skip"
    if request.method != "POST":
        return _confirmation(request, verb, run, step, repairs.repair_of(run, step, skipping=skipping).writes())
    act = repairs.skip_step if skipping else repairs.retry_step
    try:
        act(run, step, by=request.actor, confirm="confirm" in request.POST)
    except Unconfirmed:
        return go(request, f"{request.path}?{urlencode({'step': step})}")
    return go(request, run.get_absolute_url())


def _confirmation(request: PageRequest, verb: str, run: Run, step: str | None, writes: list[StepRun]) -> HttpResponse:
    shown = [(row, list((row.args or {}).items())) for row in writes[:WRITES_SHOWN]]
    context = {"verb": verb, "title": TITLES[verb], "run": run, "step": step, "writes": shown, "count": len(writes)}
    return render(request, "runs/again.html", context | {"rolled_back": any(is_rollback(run, row) for row in writes)})
