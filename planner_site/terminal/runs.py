"""Runs as text."""

import json
from typing import Any

from planner_site.presenters.runs import ApprovalData, RunData, StepData
from planner_site.terminal.text import line, table
from plans.format.previews import preview, short
from plans.money import usd

_MARKS = {"started": "▸", "completed": "✓", "granted": "✓", "failed": "✗", "denied": "✗", "requested": "?"}


def show_event(type: str, run_id: object, step_id: str, message: str, data: dict[str, Any]) -> str:
    happening = type.rpartition(".")[2]
    if type.startswith("step.") and not message:
        told = _brief(data["output"]) if "output" in data else happening
    elif type.startswith("plan."):  # These speak of the run.
        told = f"Run {short(run_id)} {happening}. {message}"
    else:
        told = message or type.replace(".", " ").capitalize()
    return line(f"{_MARKS.get(happening, '·')} {step_id}{':' if step_id else ''} {told}", 160)


def show_answer(run: RunData) -> str:
    return run["answer"] or show_value(run["output"])


def show_value(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def show_steps(run: RunData) -> str:
    spent = f", {usd(run['cost'])} and {run['tokens']:,} tokens" if run["tokens"] else ""
    rows = [(step["id"], step["status"], step["tool"] or "group", _result(step)) for step in run["steps"]]
    parts = [f"Run {short(run['id'])}, {run['status']}{spent}", table(["step", "status", "tool", "result"], rows)]
    parts += [show_approval(each) for each in run["approvals"]]
    if ending := run["error"] or (run["status"] == "completed" and show_answer(run)):
        parts.append(ending)
    return "\n\n".join([*parts, run["url"]])


def show_approval(approval: ApprovalData) -> str:
    about = f" at {approval['step_id']}" if approval["step_id"] else ""
    lines = [f"Approval {short(approval['id'])} ({approval['kind']}){about}: {line(approval['reason'], 2000)}"]
    if approval["args"]:
        lines.append(f"{approval['tool'] or ''} {show_value(approval['args'])}".strip())
    return "\n".join([*lines, approval["url"]])


def _result(step: StepData) -> str:
    return step["error"] or (_brief(step["output"]) if step["status"] == "completed" else "")


def _brief(value: Any) -> str:
    return json.dumps(preview(value, 200), ensure_ascii=False)
