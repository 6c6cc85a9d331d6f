"""A plan's history, its imported source and its exports."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from plans.editor.saving import adopt_version
from plans.errors import Conflict, NotFound
from plans.format.diff import diff
from plans.format.export import to_json, to_yaml
from plans.format.mermaid import mermaid
from plans.models import Plan, PlanVersion
from plans.outline import Outline, drawable, shift
from plans.review import version_of
from plans.tools.registry import tools_for
from plans.views.kit import PageRequest, action, go, page
from plans.views.paging import paged
from plans.views.plan_frame import STEPS_PER_PAGE, find_plan, frame, seen_version, version_number


@page
def versions(request: PageRequest, id: str) -> HttpResponse:
    """The difference between the versions `from` and `to`; by default, what the current one changed."""
    plan = find_plan(request, id)
    after = _asked_for(request, plan, "to")
    listed = list(plan.versions.defer("spec", "source").select_related("created_by", "approved_by").order_by("-number"))
    earlier = (each for each in listed if each.number < after.number and each.origin != PlanVersion.Origin.REPLANNED)
    number = request.GET.get("from", str(next((each.number for each in earlier), 0)))
    before = None if number == "0" else version_of(plan, version_number(number))
    changed = diff(before.spec if before else {}, after.spec)
    context = {
        "listed": listed,
        "before": before,
        "after": after,
        "diff": changed,
        "page": paged(request, changed.steps, STEPS_PER_PAGE),
        "shift": shift(before, Outline(after, tools_for(plan.namespace))) if before and changed.steps else None,
    }
    return render(request, "plans/versions.html", frame(request, plan, "versions") | context)


@action
def adopt(request: PageRequest, id: str) -> HttpResponse:
    plan = find_plan(request, id)
    adopted = version_of(plan, version_number(request.POST.get("number", "")))
    plan = adopt_version(plan, adopted, seen_version(request), by=request.actor)
    messages.success(request, f"Version {adopted.number} is the draft now, as version {version_of(plan).number}.")
    return go(request, plan.get_absolute_url())


@page
def source(request: PageRequest, id: str) -> HttpResponse:
    plan = find_plan(request, id)
    if (imported := plan.versions.exclude(source_format="").order_by("number").last()) is None:
        raise NotFound("This plan wasn't made from a file.")
    steps: dict[int, list[str]] = {}
    for name, line in imported.source_lines.items():
        steps.setdefault(line, []).append(name)
    lines = [
        (number, text, steps.get(number)) for number, text in enumerate(imported.source.rstrip("\n").split("\n"), 1)
    ]
    return render(request, "plans/source.html", frame(request, plan, "source") | {"imported": imported, "lines": lines})


@page
def export(request: PageRequest, id: str, format: str) -> HttpResponse:
    plan = find_plan(request, id)
    version = _asked_for(request, plan, "version")
    if format == "yaml":
        text, media_type, suffix = to_yaml(version.spec), "application/yaml", "yaml"
    elif format == "json":
        text, media_type, suffix = to_json(version.spec), "application/json", "json"
    elif format != "mermaid":
        raise NotFound("A plan exports as yaml, json or mermaid.")
    elif graph := drawable(version):
        text, media_type, suffix = mermaid(graph), "text/plain", "mmd"
    else:
        raise Conflict("This draft can't be drawn until its errors are put right.")
    name = f"{slugify(plan.goal[:60]) or 'plan'}-v{version.number}.{suffix}"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(text, content_type=f"{media_type}; charset=utf-8", headers=headers)


def _asked_for(request: PageRequest, plan: Plan, parameter: str) -> PlanVersion:
    return version_of(plan, version_number(request.GET[parameter]) if parameter in request.GET else None)
