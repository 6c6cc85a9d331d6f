"""Plans as text."""

import json
from collections.abc import Iterator, Mapping, Sequence
from textwrap import indent
from typing import Any

from planner_site.presenters.plans import DiffData, PlanData, PlanReport, PlanSummary
from planner_site.presenters.values import ProblemData
from planner_site.terminal.runs import show_steps
from planner_site.terminal.text import line, table
from plans.format.export import to_yaml
from plans.format.previews import short
from plans.format.problems import FormatError, Problem
from plans.format.spec import parse, walk


def show_plan(plan: PlanData, effects: Sequence[Mapping[str, Any]] = ()) -> str:
    """Everything that an approval covers. Nothing is cut short: this is what a person says yes to."""
    lines = [_heading(plan)]
    lines += _spec(plan["spec"], {step["id"]: step for step in effects}) if plan["spec"] else []
    lines += ["", f"The model asks: {plan['question']}"] if plan["question"] else []
    lines += ["", show_problems(plan["errors"])] if plan["errors"] else []
    return "\n".join(lines)


def show_status(plan: PlanReport) -> str:
    if run := plan["latest_run"]:
        return f"{_heading(plan)}\n\n{show_steps(run)}"
    return f"{show_plan(plan)}\n\n{plan['url']}"


def show_problems(problems: Sequence[ProblemData]) -> str:
    return "\n".join(f"✗ {Problem(**each)}" for each in problems)


def show_plans(plans: Sequence[PlanSummary]) -> str:
    if not plans:
        return "There are no such plans. Make one with: planner run GOAL"
    rows = [(short(plan["id"]), plan["status"], plan["steps"], last_run(plan), plan["goal"]) for plan in plans]
    return table(["id", "status", "steps", "last run", "goal"], rows)


def show_diff(diff: DiffData) -> str:
    lines = []
    parts: list[Any] = [{"id": "The plan", "kind": "changed", "changes": diff["plan"]}, *diff["steps"]]
    for name, kind, changes in map(dict.values, parts):
        lines += [f"{name}: {kind}"] if changes or kind != "changed" else []
        for change in changes:
            sides = [(sign, change[side]) for sign, side in (("-", "before"), ("+", "after")) if side in change]
            lines += [indent(f"{sign} {change['field']}: {_value(value)}", "    ") for sign, value in sides]
    return "\n".join(lines)


def last_run(plan: PlanSummary) -> str:
    return f"{plan['run_status']} {plan['progress']:.0%}" if plan["run_status"] else "-"


def _heading(plan: PlanData) -> str:
    return f"Plan {short(plan['id'])}, version {plan['version']}, {plan['status']}\n{line(plan['goal'], 2000)}"


def _spec(spec: dict[str, Any], notes: Mapping[str, Any]) -> list[str]:
    try:
        parsed = parse(spec)
    except FormatError:  # A model's draft can have any shape.
        return ["", to_yaml(spec).rstrip()]
    lines = [*_fields(spec, "", "goal", "steps", "output"), *_steps(spec["steps"], notes, "")]
    lines += ["", f"output: {_value(spec['output'])}"] if "output" in spec else []
    if any(step.on_failure == "replan" for step in walk(parsed.steps)):
        lines += ["", "After a failure a model may replan. It asks first if the new steps write or reach further."]
    return lines


def _steps(steps: Sequence[dict[str, Any]], notes: Mapping[str, Any], margin: str) -> Iterator[str]:
    for step in steps:
        note, inner = notes.get(str(step["id"]), {}), f"{margin}    "
        effect = f" [{note['effect']}]" if step.get("tool") and note.get("effect") else ""
        yield ""
        yield f"{margin}{step['id']}: {line(step.get('tool') or 'group')}{effect}"
        if description := step.get("description"):
            yield f"{inner}# {line(description, 2000)}"
        yield from (indent(f"{name} = {_value(value)}", inner) for name, value in (step.get("args") or {}).items())
        yield from _fields(step, inner, "id", "tool", "description", "args", "steps", "approval")
        if note.get("gate"):
            yield f"{inner}! Waits for approval. {line(note['gate'], 500)}"
        yield from _steps(step.get("steps") or [], notes, inner)


def _fields(of: Mapping[str, Any], margin: str, *shown_elsewhere: str) -> list[str]:
    return [indent(f"{name}: {_value(value)}", margin) for name, value in of.items() if name not in shown_elsewhere]


def _value(value: Any) -> str:
    if isinstance(value, str) and "\n" in value:
        # The bar keeps a line of the text from passing for a step or another argument.
        return "\n" + indent(value, "  | ", lambda _: True)
    return json.dumps(value, ensure_ascii=False)
