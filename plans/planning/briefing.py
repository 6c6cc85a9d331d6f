"""The planner's prompt, made to fit the model's context.

What is the same for every goal comes first (rules, usual tools, worked examples), so that providers can cache it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import yaml
from django.utils import timezone

from plans.format.spec import parse, walk
from plans.format.tooling import ToolSpec
from plans.llm.endpoints import endpoint_for
from plans.llm.prompts import chat, prompt
from plans.llm.text import Message, compact, fenced_within, likely_tokens, prompt_tokens
from plans.planning.catalogue import as_written, body_of, describe, plan_schema
from plans.planning.likeness import ranked
from plans.planning.numbered import is_simple, numbered, numbered_schema
from plans.planning.worked import solution_of
from plans.secrets import redact

type Spec = dict[str, Any]
#: A model with no more context than this gets the short rules and the plain schema.
SMALL_CONTEXT = 8192
#: With more tools than this, the prompt holds the usual ones and those that the goal's words point to.
MOST_TOOLS = {"small": 8, "large": 48}
USUAL_TOOLS = {
    "small": ("calculate", "llm", "search", "read_file", "write_file"),
    "large": ("calculate", "llm", "search", "read_file", "write_file", "execute_code", "fetch_url", "http_request",
              "send_email", "value", "ask", "manual", "agent"),
}  # fmt: skip
#: More background than this costs more than it helps, however large the context.
MOST_BACKGROUND = 24_000


@dataclass
class Briefing:
    messages: list[Message]
    schema: dict[str, Any]
    #: The places, among the past plans on offer, of those that are shown.
    shown: list[int]
    #: What was left out, in words for the reviewer.
    notes: list[str]
    #: Makes the prompt that asks for the same goal as a worked solution, if the model is one that needs it.
    worked: Callable[[], list[Message]] | None


def brief(
    namespace_id: int,
    request: str,
    tools: Mapping[str, ToolSpec],
    *,
    background: Mapping[str, Any] | None = None,
    past: Sequence[Spec] = (),
    keep: Iterable[str] = (),
    rules: str | None = None,
    changing: bool = False,
) -> Briefing:
    """`request` is sent whole; `background` is data and may be shortened; `past` plans come best first.

    The tools in `keep` are listed whatever the request says. Other `rules` bring their own examples.
    A small model numbers its steps, unless it is `changing` a plan, whose ids and options must stay.
    """
    endpoint = endpoint_for("plan")
    # Someone may have pasted a stored secret into a goal or a document.
    request, background, past = redact([request, background, list(past)], namespace_id)
    size = "small" if endpoint.context_size <= SMALL_CONTEXT else "large"
    small, notes = size == "small", []
    simple = small and not changing
    lines = {name: describe(tool, brief=small) for name, tool in tools.items()}
    room = endpoint.prompt_room("plan")
    all_fit = len(tools) <= MOST_TOOLS[size] and likely_tokens("".join(lines.values())) < room // 2
    usual = sorted(tools) if all_fit else [name for name in USUAL_TOOLS[size] if name in tools]
    system = rules or prompt("plan_small.md" if simple else "plan.md")
    system += "\n\nTools (? marks an optional argument)\n" + "\n".join(lines[name] for name in usual)
    # A fifth of the room stays free for a repair.
    room = room * 4 // 5 - prompt_tokens(chat(system, request))

    def take(text: str, share: float) -> bool:
        nonlocal room
        if fits := (needed := likely_tokens(text) + 16) <= room * share:
            room -= needed
        return fits

    turns = []
    for example in [] if rules else _worked_examples("small" if simple else "large"):
        if tools_of(example) <= set(usual) and take("".join(pair := _turns(example, simple)), 0.5):
            turns += pair
    about = {name: f"{name} {tool.description}" for name, tool in tools.items()}
    wanted = dict.fromkeys([*keep, *ranked(request, about), *([] if small else tools)])
    others = [name for name in wanted if name in tools and name not in usual][: MOST_TOOLS[size] - len(usual)]
    others = [name for name in others if take(lines[name], 0.5)]
    if len(listed := [*usual, *others]) < len(tools):
        notes.append(f"The model was shown the {len(listed)} most relevant of {len(tools):,} tools.")
    shown = [
        place
        for place, spec in enumerate(past)
        if tools_of(spec) <= set(listed)
        and (not simple or is_simple(spec))
        and take("".join(_turns(spec, simple)), 0.4)
    ]
    turns += [turn for place in reversed(shown) for turn in _turns(past[place], simple)]
    parts = ["More tools\n" + "\n".join(lines[name] for name in others)] if others else []
    known = [fenced_within(background, min(room, MOST_BACKGROUND))] if background else []
    if "were left out]" in "".join(known):
        notes.append("The background was shortened to fit the model's context.")
    parts += known
    if not small:
        parts.append(f"Today is {timezone.localdate():%A %Y-%m-%d}.")
    messages = chat(system, *turns, "\n\n".join([*parts, request]))
    schema = (numbered_schema if simple else plan_schema)([tools[name] for name in listed])
    worked = partial(_worked_prompt, [*known, request.removeprefix("Goal: ")], [past[place] for place in shown])
    return Briefing(messages, schema, shown, notes, worked if simple and not rules else None)


def _worked_prompt(request: Sequence[str], past: Sequence[Spec]) -> list[Message]:
    fixed = yaml.safe_load(prompt("worked.yaml"))
    pairs = [(each["goal"], each["solution"]) for each in fixed["examples"]]
    pairs += [(spec["goal"], solution) for spec in reversed(past) if (solution := solution_of(spec))]
    return chat(fixed["rules"], *(turn for pair in pairs for turn in pair), "\n\n".join(request))


def tools_of(spec: Spec) -> set[str]:
    return {step.tool for step in walk(parse(spec).steps) if step.tool}


def _turns(spec: Spec, simple: bool) -> list[str]:
    return [f"Goal: {spec['goal']}", compact(numbered(body_of(spec)) if simple else as_written(spec))]


@cache
def _worked_examples(size: str) -> list[Spec]:
    examples = yaml.safe_load(prompt("examples.yaml"))
    return [{"goal": each["goal"], **each["plan"]} for each in examples if size in each["for"]]
