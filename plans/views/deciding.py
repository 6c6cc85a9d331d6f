"""The review page's forms."""

from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from functools import wraps
from urllib.parse import quote

from django.contrib import messages
from django.http import HttpResponse

from plans.errors import Conflict, Invalid
from plans.format.problems import Problem
from plans.learning import like_plan
from plans.models import Plan
from plans.optimising import optimise_plan
from plans.planning.drafting import answer_question, redraft_plan, revise_plan, stop_drafting
from plans.review import approve_plan, comment_on_plan, duplicate_plan, reject_plan
from plans.templating import save_as_template
from plans.views.kit import PageRequest, View, go, page
from plans.views.plan_frame import find_plan, seen_version
from plans.views.review import review_page


def review_form(act: Callable[[PageRequest, Plan], str | None]) -> View:
    """An action on a plan, which may name where to go next. Refused, it gives the review page with what was typed."""

    @wraps(act)
    def view(request: PageRequest, id: str) -> HttpResponse:
        plan = find_plan(request, id)
        if request.method != "POST":  # A refusal is shown at the form's address, which may then be opened again.
            return go(request, f"{plan.get_absolute_url()}?{request.GET.urlencode()}".removesuffix("?"))
        try:
            return go(request, act(request, plan) or plan.get_absolute_url())
        except (Invalid, Conflict) as refusal:
            return review_page(request, find_plan(request, id), refusal)

    return page(view)


def approve_as_sent(request: PageRequest, plan: Plan) -> Plan:
    sent = request.POST
    try:
        cap = Decimal(text) if (text := sent.get("cap", "").strip().removeprefix("$")) else None
    except InvalidOperation:
        raise Invalid(Problem("The cap is an amount in USD, such as 0.50.")) from None
    comment, waive = sent.get("comment", "").strip(), sent.getlist("waive")
    return approve_plan(plan, seen_version(request), by=request.actor, comment=comment, waive=waive, cap=cap)


@review_form
def approve(request: PageRequest, plan: Plan) -> None:
    approve_as_sent(request, plan)


@review_form
def reject(request: PageRequest, plan: Plan) -> None:
    reject_plan(plan, seen_version(request), by=request.actor, comment=request.POST.get("reason", "").strip())


@review_form
def comment(request: PageRequest, plan: Plan) -> str:
    step = request.POST.get("step", "")[:64]
    comment_on_plan(plan, request.POST.get("text", ""), by=request.actor, step=step)
    return plan.get_absolute_url() + (f"?at={quote(step)}" if step else "#comment")


@review_form
def revise(request: PageRequest, plan: Plan) -> None:
    revise_plan(plan, seen_version(request), request.POST.get("instruction", ""), by=request.actor)


@review_form
def answer(request: PageRequest, plan: Plan) -> None:
    answer_question(plan, request.POST.get("answer", ""), by=request.actor)


@review_form
def redraft(request: PageRequest, plan: Plan) -> None:
    redraft_plan(plan, by=request.actor)


@review_form
def stop(request: PageRequest, plan: Plan) -> None:
    stop_drafting(plan, by=request.actor)


@review_form
def optimise(request: PageRequest, plan: Plan) -> str:
    optimise_plan(plan, seen_version(request), by=request.actor)
    return f"{plan.get_absolute_url()}versions/"


@review_form
def like(request: PageRequest, plan: Plan) -> None:
    like_plan(plan, by=request.actor, liked=request.POST.get("liked") == "yes")


@review_form
def duplicate(request: PageRequest, plan: Plan) -> str:
    copy = duplicate_plan(plan, by=request.actor)
    messages.success(request, "This is the copy. It is a draft, to be approved by itself.")
    return copy.get_absolute_url()


@review_form
def keep_as_template(request: PageRequest, plan: Plan) -> None:
    template = save_as_template(plan, request.POST.get("name", "").strip(), by=request.actor)
    messages.success(request, f"Saved as the template {template.name}.")
