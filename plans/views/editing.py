"""Editing a plan: a step, the plan's own fields, or the whole as YAML."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from plans.editor.forms import EditorForm, PlanForm, StepForm
from plans.editor.saving import Edit, EditsClash, NewProblems, new_among, save_edit
from plans.editor.suggestions import suggestions
from plans.errors import Conflict, Invalid
from plans.format.export import to_yaml
from plans.format.problems import FormatError, Problem
from plans.importers import read_source
from plans.models import Plan, PlanVersion, Role
from plans.outline import drawable
from plans.review import problems_of, version_of
from plans.tools.registry import tools_for
from plans.views.kit import PageRequest, action, go, page
from plans.views.plan_frame import find_plan, form_version, frame

STEPS_NEARBY = 60


@page
def step(request: PageRequest, id: str, name: str = "") -> HttpResponse:
    plan, base = _opened(request, id)
    start: dict[str, Any] = {"steps": []} if "as_group" in request.GET else {}
    start |= {"needs": [request.GET["after"]]} if request.GET.get("after") else {}
    start |= {"group": request.GET["group"]} if request.GET.get("group") else {}
    return _form_page(request, plan, StepForm(base, tools_for(plan.namespace), name, start), "plans/edit_step.html")


@page
def settings(request: PageRequest, id: str) -> HttpResponse:
    plan, base = _opened(request, id)
    return _form_page(request, plan, PlanForm(base), "plans/edit_plan.html")


@action
def remove_step(request: PageRequest, id: str, name: str) -> HttpResponse:
    plan, base = _opened(request, id)
    removal = StepForm(base, {}, name).removal()
    saved = save_edit(plan, removal, by=request.actor, with_errors=True, note=f"Removed {name}.")
    return _saved(request, plan, base, saved)


@page
def as_yaml(request: PageRequest, id: str) -> HttpResponse:
    plan = find_plan(request, id)
    base = form_version(request, plan)
    text = request.POST["yaml"] if "yaml" in request.POST else to_yaml(base.spec)
    context = frame(request, plan, "yaml") | {"base": base, "yaml": text}
    if request.method != "POST":
        return render(request, "plans/edit_yaml.html", context)
    request.actor.require(Role.AUTHOR, plan.namespace_id)
    try:
        source = read_source(text, tools_for(plan.namespace), "yaml")
        spec, problems = source.spec, source.problems
    except FormatError as error:
        spec, problems = None, error.problems
    if request.POST.get("do") == "check":
        return _faults({}, problems)
    status = 400
    try:
        if spec is not None:
            return _saved(request, plan, base, _save(request, plan, Edit(base, spec)))
    except (Invalid, Conflict) as refusal:
        context |= _refused(request, refusal)
        status = refusal.status
        problems = problems or (refusal.problems if status == 400 else [])
    return render(request, "plans/edit_yaml.html", context | {"elsewhere": problems}, status=status)


def _form_page(request: PageRequest, plan: Plan, form: EditorForm, template: str) -> HttpResponse:
    context: dict[str, Any] = {"plan": plan, "base": form.base, "form": form}
    do, status = request.POST.get("do", "save"), 200
    if request.method != "POST":
        form.show(form.initial())
    else:
        form.read(request.POST)
        if do not in ("save", "force", "check") and not form.root.faults:
            form.reshape()
        elif do in ("save", "force") and not form.root.faults:
            try:
                saved = _save(request, plan, form.edit())
                return _saved(request, plan, form.base, saved, form.new_id if isinstance(form, StepForm) else "")
            except (Invalid, Conflict) as refusal:
                context |= _refused(request, refusal)
                status = refusal.status
                form.place(refusal.problems if status == 400 else [])
        else:
            form.place(_problems(plan, form))
            if do == "check":
                return _faults(form.root.faults, form.elsewhere)
            status = 400
    context |= {"elsewhere": form.elsewhere, "suggestions": suggestions(form, tools_for(plan.namespace))}
    return render(request, template, context | ({} if request.htmx else _surroundings(form)), status=status)


def _surroundings(form: EditorForm) -> dict[str, Any]:
    """The graph beside a form: of a long plan, only the steps listed near the one being edited."""
    if (graph := drawable(form.base)) is None:
        return {}
    names, name = list(graph.steps), form.name if isinstance(form, StepForm) else ""
    first = max(0, names.index(name) - STEPS_NEARBY // 2) if name and len(names) > STEPS_NEARBY else 0
    return {"graph": graph, "nearby": names[first : first + STEPS_NEARBY], "current": name}


def _problems(plan: Plan, form: EditorForm) -> list[Problem]:
    """What is wrong in the form itself, and what it would break elsewhere."""
    try:
        problems = problems_of(form.edit().onto(form.base)[0], plan.namespace)
    except (Invalid, Conflict) as refusal:
        return refusal.problems
    added = new_among(problems, form.base)
    return [problem for problem in problems if form.is_about(problem) or problem in added]


def _faults(faults: dict[str, list[str]], elsewhere: list[Problem]) -> JsonResponse:
    listed = render_to_string("plans/_problems.html", {"problems": elsewhere})
    return JsonResponse({"faults": faults, "elsewhere": listed.strip()})


def _opened(request: PageRequest, id: str) -> tuple[Plan, PlanVersion]:
    plan = find_plan(request, id)
    request.actor.require(Role.AUTHOR, plan.namespace_id)
    return plan, form_version(request, plan)


def _save(request: PageRequest, plan: Plan, edit: Edit) -> PlanVersion | None:
    overrule, with_errors = request.POST.get("overrule", ""), request.POST.get("do") == "force"
    return save_edit(plan, edit, by=request.actor, overrule=overrule, with_errors=with_errors)


def _refused(request: PageRequest, refusal: Invalid | Conflict) -> dict[str, Any]:
    if isinstance(refusal, EditsClash):
        return {"clash": refusal}
    return {"can_force": isinstance(refusal, NewProblems), "conflict": str(refusal) if refusal.status == 409 else ""}


def _saved(
    request: PageRequest, plan: Plan, base: PlanVersion, saved: PlanVersion | None, name: str = ""
) -> HttpResponse:
    if saved is None:
        messages.success(request, "Nothing was changed.")
    else:
        merged = "" if version_of(plan).pk == base.pk else f", with the changes made since version {base.number}"
        messages.success(request, f"Saved version {saved.number}{merged}.")
    return go(request, f"{plan.get_absolute_url()}?at={name}" if name else plan.get_absolute_url())
