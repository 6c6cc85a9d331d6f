"""Tools for LTP programs, which compile to ordinary plans."""

import re
from typing import Any, TypedDict

from execution.models import Run
from execution.unattended import approve_and_run, require_self_approval
from planner_site.mcp.contract import ACTS, DRAFTS, Call, offer
from planner_site.presenters.plans import present_plan
from planner_site.presenters.runs import RunData, present_run_briefly, steps_executed
from planner_site.presenters.values import ProblemData
from plans.errors import Forbidden, Invalid
from plans.format.problems import Problem
from plans.importers import ltp
from plans.importing import import_plan
from plans.models import Plan
from plans.planning.drafting import draft_plan
from plans.review import version_of
from plans.tools.registry import tools_for

#: The steps that hold a statement's result: its call, then its cast, then the loop around both.
_RESULT = re.compile(r"(.+?)(?:_(?:int|float|bool|list|str|json|each))?")


class Statement(TypedDict):
    id: str
    tool: str
    output_var: str | None
    line: int


class Program(TypedDict):
    valid: bool
    errors: list[ProblemData]
    step_count: int
    steps: list[Statement]
    variables: list[str]
    raw: str
    plan_id: str | None
    url: str | None


class ProgramRun(TypedDict):
    """Without a `run`, nothing ran, and `url` is where a person can approve the plan."""

    status: str
    response: Any
    variables: dict[str, Any]
    steps_executed: int
    terminated: bool
    plan_id: str
    url: str
    run: RunData | None


@offer(DRAFTS)
def compile_ltp(call: Call, goal: str = "", namespace: str = "", source: str = "") -> Program:
    """Have the model write an LTP program for a `goal`, or take one as `source`, and save it as a draft plan."""
    return _describe(_compile(call, goal, namespace, source))


@offer(DRAFTS)
def validate_ltp(call: Call, goal: str = "", namespace: str = "", source: str = "") -> Program:
    """Check an LTP program: the `source`, which isn't saved, or one that the model writes for a `goal`."""
    if source and not goal:
        return _program(ltp.describe(source, tools_for(call.by.namespace(namespace))), plan_id=None, url=None)
    return _describe(_compile(call, goal, namespace, source))


@offer(ACTS)
def run_ltp(
    call: Call, goal: str = "", namespace: str = "", source: str = "", inputs: dict[str, Any] | None = None
) -> ProgramRun:
    """Compile an LTP program, from a `goal` or a `source`, and run it if your token may approve. Gates still hold.

    Otherwise nothing runs: give the `url` to a person, and call execute_plan once they have approved.
    """
    plan = _compile(call, goal, namespace, source)
    shown = present_plan(plan)
    if shown["errors"]:
        raise Invalid(*(Problem(**each) for each in shown["errors"]), f"The draft is at {shown['url']}")
    reply: ProgramRun = {
        "status": "needs_approval",
        "response": None,
        "variables": {},
        "steps_executed": 0,
        "terminated": False,
        "plan_id": shown["id"],
        "url": shown["url"],
        "run": None,
    }
    try:
        require_self_approval(plan.namespace, call.by)
    except Forbidden:
        return reply
    run = present_run_briefly(ended := call.follow(approve_and_run(plan, by=call.by, inputs=inputs)))
    variables, terminated = _outcome(ltp.describe(version_of(plan).source)["steps"], ended)
    return {
        **reply,
        "status": run["status"],
        "response": run["answer"] or run["output"],
        "variables": variables,
        "steps_executed": steps_executed(ended),
        "terminated": terminated,
        "url": run["url"],
        "run": run,
    }


def _compile(call: Call, goal: str, namespace: str, source: str) -> Plan:
    home = call.by.namespace(namespace)
    if bool(goal) == bool(source):
        raise Invalid("Give either a goal or a source.")
    if source:
        return import_plan(home, source, by=call.by, format="ltp")
    return call.drafted(draft_plan(home, goal, by=call.by, form="ltp"))


def _describe(plan: Plan) -> Program:
    described = ltp.describe(version_of(plan).source, tools_for(plan.namespace))
    return _program(described, plan_id=str(plan.pk), url=present_plan(plan)["url"])


def _outcome(statements: list[Statement], run: Run) -> tuple[dict[str, Any], bool]:
    """The last value of each variable, and whether a TERMINATE ended the program."""
    by_id, terminated = {each["id"]: each for each in statements}, False
    variables: dict[str, Any] = {}
    for row in run.step_runs.filter(status__in=["completed", "failed"]).order_by("finished_at", "pk"):
        if not (named := _RESULT.fullmatch(row.step)) or named[1] not in by_id or row.key.endswith("]"):
            terminated |= row.tool == "fail"
        elif row.status == "completed":
            statement = by_id[named[1]]
            terminated |= statement["tool"] == "TERMINATE"
            variables |= {statement["output_var"]: row.output} if statement["output_var"] else {}
    return variables, terminated


def _program(described: Any, **more: Any) -> Program:
    del described["spec"]
    return described | more
