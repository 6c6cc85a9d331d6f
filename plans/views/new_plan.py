"""Starting a plan: from a goal, a file or a template."""

from contextlib import suppress
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from plans.errors import Invalid
from plans.format import limits
from plans.format.loading import decode
from plans.format.problems import FormatError
from plans.importers import FORMATS
from plans.importing import import_plan
from plans.llm.client import configured
from plans.models import Plan, Role
from plans.planning.drafting import LONGEST, draft_plan
from plans.templating import plan_from_template, templates_for
from plans.tools.registry import tools_for
from plans.views.drafting import alternatives
from plans.views.kit import PageRequest, action, go, page
from plans.views.plan_frame import find_plan


@page
def new_plan(request: PageRequest) -> HttpResponse:
    request.actor.require(Role.AUTHOR, request.namespace.pk)
    sent = (request.POST if request.method == "POST" else request.GET).copy()
    if "like" in sent:  # Another try at a goal that the model couldn't draft.
        earlier = find_plan(request, sent.get("like", ""))
        sent.update({"goal": earlier.goal, "context": earlier.context})
    from_file = "source" in sent or "file" in request.FILES or sent.get("from") == "file"
    context: dict[str, Any] = {"sent": sent, "from_file": from_file, "source": sent.get("source", "")}
    if request.method == "POST":
        source: str | bytes = sent.get("source", "")
        if upload := request.FILES.get("file"):
            source = upload.read(limits.PLAN_BYTES + 1)
            with suppress(FormatError):  # A browser won't fill in a file field again, so its text goes in the box.
                context["source"] = decode(source)
        try:
            return go(request, _create(request, source if from_file else None).get_absolute_url())
        except Invalid as refusal:
            context["problems"] = refusal.problems
    context |= {
        "has_model": configured(),
        "formats": FORMATS,
        "tools": sorted(tools_for(request.namespace)),
        "chosen": sent.getlist("tools"),
        "examples": templates_for(request.namespace, examples=True),
    }
    return render(request, "plans/new.html", context, status=400 if "problems" in context else 200)


def _create(request: PageRequest, source: str | bytes | None) -> Plan:
    sent, namespace, by = request.POST, request.namespace, request.actor
    if source is not None:
        return import_plan(namespace, source, by=by, format=sent.get("format") or None)
    if "template" in sent:
        return plan_from_template(namespace, sent.get("template", ""), by=by)
    goal, context = (sent.get(name, "").replace("\r\n", "\n") for name in ("goal", "context"))
    return draft_plan(namespace, goal, by=by, context=context, tools=sent.getlist("tools") or None)


@action
def similar(request: PageRequest) -> HttpResponse:
    """While a goal is typed. It is posted so that it stays out of access logs."""
    goal = request.POST.get("goal", "")[: LONGEST["goal"]]
    return render(request, "plans/_alternatives.html", alternatives(request.namespace, goal))
