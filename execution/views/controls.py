"""The buttons of the run page."""

from django.http import HttpResponse
from django.shortcuts import render

from execution import repairs, runs
from execution.models import Run
from plans.format.previews import storable
from plans.models import Role
from plans.views.kit import PageRequest, action, find, go, page

WRITES_SHOWN = 100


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
        case "retry":
            repairs.retry_step(run, step, by=by)
        case "skip":
            repairs.skip_step(run, step, by=by)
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
        new = repairs.rerun(run, by=request.actor, step_id=step, confirm="confirm" in request.POST)
        return go(request, new.get_absolute_url())
    writes = repairs.repeated_writes(run, step)
    shown = [(row, list((row.args or {}).items())) for row in writes[:WRITES_SHOWN]]
    return render(request, "runs/rerun.html", {"run": run, "step": step, "writes": shown, "count": len(writes)})
