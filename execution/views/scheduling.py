"""Making and editing a schedule."""

from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import render

from execution.models import ScheduledPlan
from execution.schedules import create_schedule, describe, upcoming, update_schedule
from execution.schedules.actions import clean_timing, require_manager, version_to_pin
from execution.schedules.cron import zones
from execution.schedules.forms import ScheduleForm, TimingForm
from execution.views.schedules import find_schedule
from plans.editor.fields import Field
from plans.editor.schemas import inputs_schema
from plans.editor.typed import sent_state
from plans.errors import Conflict, Forbidden, Invalid
from plans.llm.client import configured
from plans.models import Plan, Role
from plans.views.kit import PageRequest, find, go, page, refusals_on


@page
def new(request: PageRequest) -> HttpResponse:
    """For the plan in `?plan=`, or else for a goal."""
    plan = find(request, Plan.objects.all(), request.GET["plan"]) if request.GET.get("plan") else None
    request.actor.require(Role.AUTHOR, request.namespace.pk)
    schedule = ScheduledPlan(
        namespace=request.namespace, plan=plan, cron="0 9 * * MON-FRI", timezone=settings.TIME_ZONE
    )
    schedule.version = version_to_pin(plan) if plan else None
    return _form_page(request, schedule)


@page
def edit(request: PageRequest, id: str) -> HttpResponse:
    """With `?repin=1` it moves on to the plan's present version, and asks for that one's inputs."""
    schedule = find_schedule(request, id)
    request.actor.require(Role.AUTHOR, schedule.namespace_id)
    if schedule.plan and "repin" in request.GET:
        schedule.version = version_to_pin(schedule.plan)
    return _form_page(request, schedule)


@page
def preview(request: PageRequest) -> HttpResponse:
    return render(request, "schedules/_preview.html", _preview(request.GET))


def _form_page(request: PageRequest, schedule: ScheduledPlan) -> HttpResponse:
    sent = request.POST if request.method == "POST" else None
    form = ScheduleForm(sent, schedule, may_leave_unattended=_may_leave_unattended(request))
    inputs, values = _inputs(request, schedule)
    saving = sent is not None and sent.get("do", "save") == "save"
    if saving and form.is_valid() and not (inputs and inputs.faults):
        with refusals_on(form):
            try:
                return go(request, _save(request, schedule, form.values() | {"inputs": values}).get_absolute_url())
            except Invalid as refusal:
                if not (inputs and all((each.field or "").startswith("inputs.") for each in refusal.problems)):
                    raise
                for problem in refusal.problems:
                    inputs.at(str(problem.field).removeprefix("inputs.")).errors.append(problem.message)
    context = {"schedule": schedule, "form": form, "inputs": inputs, "zones": zones().values()}
    context |= {"new": schedule._state.adding, "model": schedule.plan or configured()}
    if schedule._state.adding and not schedule.plan:
        context["plans"] = request.namespace.plans.filter(status=Plan.Status.APPROVED).order_by("-created_at")[:6]
    context |= _preview(sent or {name: str(value or "") for name, value in form.initial.items()})
    return render(request, "schedules/form.html", context, status=400 if saving else 200)


def _inputs(request: PageRequest, schedule: ScheduledPlan) -> tuple[Field | None, dict[str, Any]]:
    """The controls for the pinned version's inputs, and what they hold."""
    if schedule.version is None:
        return None, {}
    spec = schedule.version.graph.spec
    schema = inputs_schema(spec)
    values = spec.input_defaults | {name: value for name, value in schedule.inputs.items() if name in spec.inputs}
    if request.method == "POST":
        sent = Field(schema, sent_state(request.POST), request.POST, references=False)
        values = sent.read()
        if sent.faults:
            return sent, values
    return Field(schema, values, references=False), values


@transaction.atomic
def _save(request: PageRequest, schedule: ScheduledPlan, values: dict[str, Any]) -> ScheduledPlan:
    if schedule._state.adding:
        saved = create_schedule(by=request.actor, plan=schedule.plan, namespace=schedule.namespace, **values)
    else:
        saved = update_schedule(schedule, by=request.actor, repin="repin" in request.GET, **values)
    if saved.version and str(saved.version.number) != request.POST.get("version"):
        raise Conflict(f"This would now run version {saved.version.number}. Look at the plan, then save again.")
    return saved


def _may_leave_unattended(request: PageRequest) -> bool:
    with suppress(Forbidden):
        require_manager(ScheduledPlan(namespace=request.namespace, goal="any", unattended=True), request.actor)
        return True
    return False


def _preview(data: Any) -> dict[str, Any]:
    if not (form := TimingForm(data)).is_valid():
        return {"fault": "Give its time and time zone to see when it would run."}
    try:
        clean_timing(timing := ScheduledPlan(**form.values()))
    except Invalid as refusal:
        return {"fault": refusal.problems[0].message}
    return {"words": describe(timing), "times": upcoming(timing), "zone": timing.timezone}
