"""Tools that make, read and review plans."""

from typing import Annotated, Any, Literal, TypedDict

from pydantic import Field

from planner_site.mcp.contract import ACTS, DRAFTS, READS, Call, offer, report
from planner_site.presenters import insight
from planner_site.presenters.accounts import present_caller
from planner_site.presenters.configuration import present_configuration
from planner_site.presenters.library import TemplateData, ToolData, present_template, present_tool
from planner_site.presenters.plans import (
    PLANS,
    STATUSES,
    PlanReport,
    PlanSummary,
    Validity,
    for_listing,
    present_validity,
    summarise_plans,
)
from planner_site.presenters.spending import PlanHistory, present_history
from plans import review
from plans.errors import Invalid
from plans.format.problems import Problem
from plans.importing import import_plan
from plans.optimising import optimise_plan
from plans.planning import drafting
from plans.templating import plan_from_template, templates_for
from plans.tools.registry import tools_for

Limit = Annotated[int, Field(ge=1, le=1000)]
Namespace = Annotated[str, Field(description="Without it: `default`, or else your first.")]


class Plans(TypedDict):
    plans: list[PlanSummary]
    more: bool


class History(TypedDict):
    plans: list[PlanHistory]


class Templates(TypedDict):
    templates: list[TemplateData]


class Tools(TypedDict):
    tools: list[ToolData]


@offer(DRAFTS)
def create_plan(call: Call, goal: str, context: str = "", namespace: Namespace = "", template: str = "") -> PlanReport:
    """Have a model draft a plan for a goal, or start from a `template`. A person then approves it at `url`.

    If the reply holds a `question`, pass its answer to answer_question.
    """
    home = call.by.namespace(namespace)
    if template:
        return report(plan_from_template(home, template, by=call.by, goal=goal))
    return report(call.drafted(drafting.draft_plan(home, goal, by=call.by, context=context)))


@offer(DRAFTS)
def answer_question(call: Call, plan_id: str, answer: str) -> PlanReport:
    """Answer the `question` that the model asked before it could draft the plan."""
    return report(call.drafted(drafting.answer_question(call.plan(plan_id), answer, by=call.by)))


@offer(DRAFTS)
def save_plan(
    call: Call,
    spec: dict[str, Any] | None = None,
    plan_id: str = "",
    version: int | None = None,
    source: str = "",
    namespace: Namespace = "",
) -> PlanReport:
    """Save a plan that you wrote or edited, as a draft. It needs no model.

    `spec` is {goal, inputs?, steps: [{id, description, tool, args, needs?, when?, for_each?, approval?}], output?}.
    Arguments take references: "{{ step_id }}", "{{ step_id.key[0] }}", "{{ inputs.name }}". list_tools has the tools.
    To edit, also give the `plan_id` and the `version` that you read. For a new plan, `source` may replace `spec`:
    the text of a YAML, JSON, Portia or LTP file.
    """
    if (spec is None) == (not source) or (plan_id and (source or version is None)):
        raise Invalid("Give a spec or a source for a new plan, or a spec, plan_id and version to edit one.")
    if plan_id:
        return report(review.edit_plan(call.plan(plan_id), version or 0, spec, by=call.by))
    home = call.by.namespace(namespace)
    return report(import_plan(home, source, by=call.by) if source else review.create_plan(home, spec, by=call.by))


@offer(ACTS)
def decide_plan(
    call: Call, plan_id: str, version: int, decision: Literal["approve", "reject"], comment: str = ""
) -> PlanReport:
    """Approve or reject exactly this version of a plan, if your token may approve."""
    decide = review.approve_plan if decision == "approve" else review.reject_plan
    return report(decide(call.plan(plan_id), version, by=call.by, comment=comment))


@offer(READS)
def get_plan(call: Call, plan_id: str) -> PlanReport:
    """Read a plan and its latest run."""
    return report(call.plan(plan_id))


@offer(READS)
def list_plans(call: Call, namespace: str = "", status: str | None = None, limit: Limit = 100) -> Plans:
    """List plans, the newest first, in all your namespaces unless one is named.

    `status` is a plan's (drafting, draft, approved, rejected, failed) or its latest run's (queued, running, waiting,
    paused, completed, failed, cancelled).
    """
    if status and status not in STATUSES:
        raise Invalid(Problem(f"A status is one of {', '.join(STATUSES)}.", field="status"))
    found = list(for_listing(call.by.visible(PLANS, namespace), status)[: limit + 1])
    return {"plans": summarise_plans(found[:limit]), "more": len(found) > limit}


@offer(READS)
def plan_history(call: Call, namespace: str = "", limit: Limit = 20) -> History:
    """List recent plans with their progress and all that they have cost, in USD."""
    return {"plans": present_history(list(for_listing(call.by.visible(PLANS, namespace))[:limit]))}


@offer(READS)
def validate_plan(call: Call, plan_id: str) -> Validity:
    """Check a plan against the tools as they are now."""
    plan = call.plan(plan_id)
    return present_validity(review.problems_of(review.version_of(plan).spec, plan.namespace))


@offer(READS)
def estimate_cost(call: Call, plan_id: str) -> insight.EstimateData:
    """Estimate a run's tokens, cost and time, step by step: the likely case and the worst."""
    return insight.present_estimate(call.plan(plan_id))


@offer(DRAFTS)
def optimize_plan(call: Call, plan_id: str) -> insight.Optimised:
    """Find what can run in parallel, the critical path and the bottlenecks, and drop needless ordering.

    If anything `changed`, the proposal is saved as the next version, which needs approval like any other.
    """
    plan = call.plan(plan_id)
    return insight.present_optimised(plan, optimise_plan(plan, review.version_of(plan).number, by=call.by))


@offer(READS)
def plan_diagram(call: Call, plan_id: str) -> str:
    """Draw a plan as Mermaid text."""
    return insight.present_diagram(call.plan(plan_id))


@offer(READS)
def list_templates(call: Call, namespace: Namespace = "") -> Templates:
    """List the templates, each with its inputs and steps."""
    return {"templates": [present_template(each) for each in templates_for(call.by.namespace(namespace))]}


@offer(READS)
def list_tools(call: Call, namespace: Namespace = "") -> Tools:
    """List the tools that a plan's steps can use, with the JSON Schema of their arguments."""
    return {"tools": [present_tool(each) for each in tools_for(call.by.namespace(namespace)).values()]}


@offer(READS)
def plan_config(call: Call) -> dict[str, Any]:
    """Show the settings in force, without secrets, and who you are to this server."""
    return present_configuration(for_operator=False) | present_caller(call.by)
