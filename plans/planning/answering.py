"""The answer to a goal whose plan has no `output`."""

from collections.abc import Mapping
from typing import Any

from plans.llm.client import complete
from plans.llm.endpoints import endpoint_for
from plans.llm.prompts import chat, prompt
from plans.llm.text import Message, fenced_within, prompt_tokens
from plans.tools import ToolContext

#: The most tokens of results that an answer is written from.
MOST_RESULTS = 24_000


def write_answer(spec: dict[str, Any], results: Mapping[str, Any], context: ToolContext) -> str:
    about = {step["id"]: step.get("description") for step in spec["steps"]}
    named = {f"{name}: {about[name]}" if about.get(name) else name: output for name, output in results.items()}
    room = endpoint_for("step").prompt_room("step") - prompt_tokens(answer_messages(spec["goal"]))
    messages = answer_messages(spec["goal"], fenced_within(named, min(room, MOST_RESULTS)))
    return complete(messages, payer=context, role="step")


def answer_messages(goal: str, results: str = "") -> list[Message]:
    return chat(prompt("answer.md"), f"Results of the steps:\n{results}\n\nGoal: {goal}")
