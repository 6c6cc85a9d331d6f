"""Having the model write one version: gather what it should know, call it, check the plan, repair."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from plans.context import planning_context
from plans.errors import BudgetExceeded
from plans.files import uploads
from plans.format.problems import FormatError, Problem
from plans.format.spec import every_step
from plans.format.tooling import ToolSpec
from plans.format.validation import check
from plans.importers import read_source
from plans.learning import Similar, similar_plans
from plans.llm.client import complete
from plans.llm.errors import ModelError
from plans.llm.prompts import prompt
from plans.llm.structured import converse
from plans.llm.text import compact, shorten
from plans.models import Drafting, Plan, Secret
from plans.planning.briefing import Briefing, brief, tools_of
from plans.planning.catalogue import as_written
from plans.planning.replies import Flawed, Spec, outline, read_reply, steps_so_far
from plans.planning.worked import is_arithmetic, plan_of
from plans.secrets import secret_problems
from plans.tools.registry import tools_for

EXAMPLES, WARNINGS, NAMES = 3, 2, 50
#: Seconds between saves of the steps written so far.
PROGRESS_INTERVAL = 0.2
type Report = Callable[..., None]


class Question(Exception):
    """The model needs an answer before it can plan."""


@dataclass
class Draft:
    spec: Spec
    problems: list[Problem]
    #: Further columns of its version.
    fields: dict[str, Any] = field(default_factory=dict)


def write_draft(job: Drafting, report: Report) -> Draft:
    """The model's plan, with its problems if repairs didn't remove them. `report` saves fields of the job."""
    plan = job.plan
    tools = {name: tool for name, tool in tools_for(plan.namespace).items() if not job.tools or name in job.tools}
    earlier = plan.current.spec if plan.current else {}
    briefing = _briefing(job, tools, report)
    schema = None if job.form == "ltp" else briefing.schema
    drafts: list[Draft] = []

    def read(text: str) -> Draft:
        if job.form == "ltp":
            return keep(_compiled(text, tools))
        reply = read_reply(text, tools, earlier if job.instruction else None)
        if "question" in reply:
            raise Question(reply["question"])
        spec = {"goal": plan.goal, **reply}
        return keep(Draft(spec, check(spec, tools) or secret_problems(spec, plan.namespace_id, tools)))

    def keep(draft: Draft) -> Draft:
        draft.spec |= {"goal": plan.goal} | {name: value for name, value in earlier.items() if name.startswith("max_")}
        drafts.append(draft)
        if draft.problems:
            raise Flawed(draft.problems)
        return draft

    try:
        draft = converse(briefing.messages, read, payer=plan, role="plan", schema=schema, on_text=_progress(report))
    except ModelError, BudgetExceeded:
        if not drafts:
            raise
        return drafts[-1]  # It is paid for, and a person can mend it.
    if briefing.worked and is_arithmetic(draft.spec):
        # A small model chooses tools well enough in JSON, but reasons about numbers far better in sentences.
        report(steps=outline(draft.spec))
        with suppress(ModelError, BudgetExceeded):
            if worked := plan_of(complete(briefing.worked(), payer=plan, role="plan")):
                return read(compact(worked))
    return draft


def _compiled(program: str, tools: Mapping[str, ToolSpec]) -> Draft:
    """A reply in LTP. Its problems name the program's lines, which is what the model can mend."""
    if program.lstrip().startswith("QUESTION:"):
        raise Question(program.partition(":")[2].strip())
    try:
        source = read_source(program, tools, "ltp")
    except FormatError as error:
        raise Flawed(error.problems) from None
    return Draft(source.spec, source.problems, source.columns(program))


def _briefing(job: Drafting, tools: Mapping[str, ToolSpec], report: Report) -> Briefing:
    plan = job.plan
    similar = similar_plans(plan.namespace, plan.goal, limit=2 * (EXAMPLES + WARNINGS), exclude=plan)
    examples = [each for each in similar if each.exemplary and not check(_spec(each), tools)][:EXAMPLES]
    warnings = [each for each in similar if each.failure][:WARNINGS]
    background = {f"a similar plan that failed ({n})": _warning(each) for n, each in enumerate(warnings, 1)}
    background |= _background(plan)
    keep = [name for each in examples for name in sorted(tools_of(_spec(each)))]
    request = [f"Goal: {plan.goal}"]
    if job.instruction and plan.current:
        keep = [str(step.get("tool")) for step in every_step(plan.current.spec["steps"])] + keep
        request.append(f"The plan so far: {compact(as_written(plan.current.spec))}")
        request.append(f"Send the whole plan again, changing only what this asks for: {job.instruction}")
    request += [f"You asked: {each['question']}\nThe answer: {each['answer']}" for each in job.answers]
    # Past plans are in our own format, which would lead a model that is to write LTP astray.
    past, rules = ([], prompt("ltp.md")) if job.form == "ltp" else ([_spec(each) for each in examples], None)
    briefing = brief(
        plan.namespace_id,
        "\n\n".join(request),
        tools,
        background=background,
        past=past,
        keep=keep,
        rules=rules,
        changing=bool(job.instruction),
    )
    report(
        examples=[_cited(examples[place]) for place in briefing.shown],
        warnings=[_cited(each) | {"error": each.failure[:500]} for each in warnings],
        notes=briefing.notes,
    )
    return briefing


def _warning(similar: Similar) -> str:
    calls = [[step["tool"], step.get("args")] for step in every_step(_spec(similar).get("steps")) if step.get("tool")]
    # An error can quote a web page, which must not write the next plan: a schedule may run that unread.
    error = "" if similar.untrusted else f"\nError: {similar.failure[:500]}"
    return f"Goal: {similar.plan.goal[:300]}\nCalls: {shorten(compact(calls), 200)}{error}"


def _background(plan: Plan) -> dict[str, Any]:
    known = {
        "context from the author": plan.context,
        "uploaded files": list(uploads(plan.namespace).order_by("-pk").values_list("path", flat=True)[:NAMES]),
        "names of stored secrets": list(
            Secret.objects.filter(namespace=plan.namespace).values_list("name", flat=True)[:NAMES]
        ),
        **{f"note {number}": note for number, note in enumerate(planning_context(plan.namespace, plan.goal), 1)},
    }
    return {name: value for name, value in known.items() if value}


def _spec(similar: Similar) -> Spec:
    return similar.plan.current.spec if similar.plan.current else {}


def _cited(similar: Similar) -> dict[str, str]:
    return {"id": str(similar.plan.pk), "goal": similar.plan.goal[:300]}


def _progress(report: Report) -> Callable[[str], None]:
    saved: list[dict[str, str]] = []
    next_look = 0.0

    def look(text: str) -> None:
        nonlocal saved, next_look
        if time.monotonic() >= next_look:
            if (steps := steps_so_far(text)) and steps != saved:
                report(steps=(saved := steps))
            next_look = time.monotonic() + PROGRESS_INTERVAL

    return look
