"""Starting a run from the plan's pages."""

import json
from hashlib import sha256
from typing import Any
from uuid import uuid4

from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import render

from execution.models import Run
from execution.runs import run_step, start_run
from plans.editor.fields import Field
from plans.editor.schemas import inputs_schema
from plans.editor.typed import sent_state
from plans.errors import Conflict, Invalid
from plans.estimates import estimate
from plans.models import Plan, Role
from plans.outline import Outline
from plans.review import lock_plan, version_of
from plans.tools.registry import tools_for
from plans.views.deciding import approve_as_sent, review_form
from plans.views.kit import PageRequest, go, page
from plans.views.plan_frame import find_plan, form_version, seen_version


@page
def start(request: PageRequest, id: str) -> HttpResponse:
    """A form of the plan's inputs. With `?step=` the run is of that step alone."""
    plan = find_plan(request, id)
    request.actor.require(Role.AUTHOR, plan.namespace_id)
    version, step = form_version(request, plan), request.GET.get("step", "")
    if version.approved_at is None:
        raise Conflict(f"Version {version.number} has not been approved, so it can't run.")
    schema = inputs_schema(version.graph.spec)
    problems, status = [], 200
    if request.method != "POST":
        # One step builds on the latest run's results, which hold only for that run's inputs.
        latest = version.runs.filter(rehearsal=False).order_by("-created_at").first() if step else None
        form = Field(schema, latest.inputs if latest else version.graph.spec.input_defaults, references=False)
    else:
        form = Field(schema, sent_state(request.POST), request.POST, references=False)
        inputs, do = form.read(), request.POST.get("do", "run")
        if form.faults:
            status = 400
        elif do not in ("run", "rehearse"):
            form = Field(schema, inputs, references=False)
        else:
            try:
                return go(request, _start(request, plan, inputs, do == "rehearse", step).get_absolute_url())
            except (Invalid, Conflict) as refusal:
                status = refusal.status
                for problem in refusal.problems:
                    control = form.at((problem.field or "").removeprefix("inputs."))
                    problems += [problem] if control is form else []
                    control.errors.append(problem.message)
    context = {"plan": plan, "version": version, "form": form, "step": step, "problems": problems}
    context |= {
        "outline": Outline(version, tools_for(plan.namespace)),
        "estimate": None if step or version.errors else estimate(version),
        "once": request.POST.get("once") or uuid4().hex,
    }
    return render(request, "plans/start.html", context, status=status)


@transaction.atomic
def _start(request: PageRequest, plan: Plan, inputs: dict[str, Any], rehearsal: bool, step: str) -> Run:
    plan = lock_plan(plan, seen_version(request))
    # One form sent twice is one run; sent again with other values, as after going back, it is another.
    key = sha256(json.dumps([request.POST.get("once") or uuid4().hex, inputs, rehearsal, step]).encode()).hexdigest()
    if step:
        return run_step(plan, step, by=request.actor, inputs=inputs, idempotency_key=key)
    return start_run(plan, by=request.actor, inputs=inputs, idempotency_key=key, rehearsal=rehearsal)


@review_form
@transaction.atomic  # A refusal says that nothing was done, so a run that can't start takes the approval back.
def approve_and_start(request: PageRequest, plan: Plan) -> str:
    plan = approve_as_sent(request, plan)
    if version_of(plan).graph.spec.inputs:
        return f"{plan.get_absolute_url()}run/"
    return _start(request, plan, {}, False, "").get_absolute_url()
