"""Measuring the planner on goals whose answers or plans are known."""

import json
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Sum

from execution.models import Run
from execution.runs import cancel_run, start_run
from execution.waiting import wait_for_plan, wait_for_run
from plans.access import Actor
from plans.errors import Invalid, Refusal
from plans.format.footprint import footprint
from plans.format.loading import decode
from plans.format.nesting import shallow
from plans.format.problems import FormatError, Problem
from plans.format.references import as_text
from plans.learning import like_plan
from plans.llm.endpoints import endpoint_for
from plans.models import Namespace, Plan
from plans.planning.drafting import checked_text, draft_plan
from plans.planning.replies import essence
from plans.review import approve_plan, create_plan, edit_plan
from plans.tools.registry import tools_for

DRAFT_SECONDS, RUN_SECONDS = 3600, 900
_NUMBER = re.compile(r"(?<![\w.])-?\d[\d,]*(?:\.\d+)?")


@dataclass(frozen=True)
class Item:
    line: int
    goal: str
    context: str = ""
    #: The right answer; None if only the plan is known.
    gold: Any = None
    plan: dict[str, Any] | None = None


@dataclass
class Result:
    item: Item
    plan: Plan
    valid: bool = False
    ran: bool = False
    right: bool = False
    output: Any = None
    error: str = ""

    def as_dict(self) -> dict[str, Any]:
        outcome = {name: getattr(self, name) for name in ("valid", "ran", "right", "output", "error")}
        return {"line": self.item.line, "goal": self.item.goal, "gold": self.item.gold, "plan": self.plan.pk, **outcome}


def read_items(data: bytes) -> list[Item]:
    """JSON Lines: `question` (or `goal`) with `gold` (an answer), `plan` (a plan or its steps), or both."""
    try:
        lines = decode(data).split("\n")
    except FormatError as error:
        raise Invalid(*error.problems) from None
    if not (items := [_item(number, line) for number, line in enumerate(lines, 1) if line.strip()]):
        raise Invalid("The file holds no items.")
    return items


def _item(number: int, line: str) -> Item:
    try:
        row = shallow(json.loads(line))
    except (ValueError, RecursionError) as error:
        raise Invalid(Problem(f"Each line is one JSON object: {getattr(error, 'msg', error)}.", line=number)) from None
    goal = row.get("question") or row.get("goal") if isinstance(row, dict) else None
    if not isinstance(goal, str) or not goal.strip():
        raise Invalid(Problem("An item needs a question or a goal.", line=number))
    plan = {"steps": row["plan"]} if isinstance(row.get("plan"), list) else row.get("plan")
    if not isinstance(plan, dict) and (plan is not None or row.get("gold") is None):
        raise Invalid(Problem("An item needs gold (the answer) or plan (a plan or its steps).", line=number))
    try:
        goal, context = (
            checked_text("goal", goal),
            checked_text("context", str(row.get("context") or ""), required=False),
        )
    except Invalid as refusal:
        raise Invalid(Problem(refusal.problems[0].message, line=number)) from None
    return Item(number, goal, context, row.get("gold"), plan and plan | {"goal": goal})


def teach(namespace: Namespace, examples: Sequence[Item], items: Sequence[Item], *, by: Actor) -> int:
    """Add the examples' plans as liked plans, but none whose goal is under test. Gives their number."""
    tested = {item.goal for item in items}
    usable = [each for each in examples if each.plan and each.goal not in tested]
    if not usable:
        raise Invalid("No example has both a plan and a goal that is not under test.")
    for example in usable:
        try:
            like_plan(create_plan(namespace, example.plan, by=by), by=by)
        except Invalid as refusal:
            raise Invalid(f"The example on line {example.line} is not a valid plan: {refusal}") from None
    return len(usable)


def evaluate(
    namespace: Namespace,
    items: Sequence[Item],
    *,
    by: Actor,
    tools: Sequence[str] | None = None,
    replans: int = 0,
    advance: Callable[[str], None] = lambda stage: None,
) -> dict[str, Any]:
    """Draft every item and then run them, in that order so that no item learns from another's run."""
    results: list[Result] = []
    for item in items:
        plan = draft_plan(namespace, item.goal, by=by, context=item.context, tools=tools)
        results.append(Result(item, wait_for_plan(plan, DRAFT_SECONDS)))
        if len(results) == 1 and results[0].plan.error and not plan.charges.exists():
            raise Refusal(results[0].plan.error)  # The model never answered, and wouldn't for the others either.
        advance("drafting")
    for result in results:
        _judge(result, by, replans)
        advance("running")
    charges = namespace.charges.filter(plan__in=[each.plan for each in results])
    return {
        "model": endpoint_for("plan").name,
        "namespace": namespace.name,
        "items": len(results),
        **{name: sum(getattr(each, name) for each in results) for name in ("valid", "ran", "right")},
        **charges.aggregate(calls=Count("pk"), tokens=Sum("tokens", default=0)),
        "cost": float(sum(charge.cost for charge in charges)) if all(charge.priced for charge in charges) else None,
        "results": [each.as_dict() for each in results],
    }


def _judge(result: Result, by: Actor, replans: int) -> None:
    item, plan = result.item, result.plan
    if plan.current is None or plan.current.errors:
        result.error = plan.current.errors[0]["message"] if plan.current else plan.error
        return
    result.valid, spec = True, plan.current.spec
    if item.gold is None and item.plan:
        result.right = essence(spec["steps"]) == essence(item.plan.get("steps"))
        return
    prints = footprint(plan.current.graph, tools_for(plan.namespace))
    if writers := [name for name, each in prints.items() if each.writes]:
        result.error = f"Not run, because step {writers[0]} writes outside the run's folder."
        return
    try:
        plan = edit_plan(plan, plan.current.number, spec | {"max_replans": replans}, by=by, note="For evaluation.")
        approved = approve_plan(plan, plan.versions.count(), by=by)
        run = wait_for_run(start_run(approved, by=by), RUN_SECONDS)
    except Refusal as refusal:
        result.error = str(refusal)
        return
    if run.status not in Run.ENDED:
        result.error = f"Cancelled while {run.status}: nobody answers questions or gates here."
        cancel_run(run, by=by)
    elif run.status == Run.Status.COMPLETED:
        result.ran, result.output = True, run.answer or run.output
        result.right = agrees(run.output, item.gold) or (bool(run.answer) and agrees(run.answer, item.gold))
    else:
        result.error = run.error


def agrees(output: Any, gold: Any) -> bool:
    """A number is held against the last number in a text; a text must appear in it as whole words."""
    if isinstance(gold, str) and _NUMBER.fullmatch(gold.strip()):
        gold = float(gold.replace(",", ""))
    if isinstance(gold, int | float) and not isinstance(gold, bool):
        if isinstance(output, str) and (numbers := _NUMBER.findall(output)):
            output = float(numbers[-1].replace(",", ""))
        is_number = isinstance(output, int | float) and not isinstance(output, bool) and abs(output) < 1e300
        return is_number and math.isclose(output, gold, rel_tol=1e-6, abs_tol=1e-9)
    if isinstance(gold, str):
        return bool(re.search(rf"(?<!\w){re.escape(gold.strip())}(?!\w)", as_text(output), re.IGNORECASE))
    return output == gold
