"""Prompts are files beside this one, so that they can be read and changed as prose."""

from functools import cache
from pathlib import Path

from plans.llm.text import Message


@cache
def prompt(name: str) -> str:
    return (Path(__file__).with_name("prompt_files") / name).read_text(encoding="utf-8").strip()


def chat(system: str, *turns: str) -> list[Message]:
    """A system message, then turns that alternate between the user and the model."""
    roles = ("user", "assistant")
    return [{"role": "system", "content": system}] + [
        {"role": roles[place % 2], "content": turn} for place, turn in enumerate(turns)
    ]


def step_messages(task: str, data: str = "", form: str = "") -> list[Message]:
    """What an `llm` step sends: its task, its fenced data and the JSON Schema of its reply."""
    form = form and f"Reply with only JSON that fits this schema: {form}"
    return chat(prompt("step.md"), "\n\n".join(part for part in (data, task, form) if part))
