"""Replies that must be read and checked, with the model told of its mistakes a bounded number of times."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from jsonschema.exceptions import best_match

from plans.budgets.spending import Payer
from plans.format.tooling import validator
from plans.llm.client import complete
from plans.llm.endpoints import ModelRole, endpoint_for
from plans.llm.errors import Unreadable
from plans.llm.strict import loosen, without_nulls
from plans.llm.text import Message, likely_tokens, prompt_tokens, read_json, shorten

REPAIRS = 2


def converse[T](
    messages: Sequence[Message], read: Callable[[str], T], *, payer: Payer, role: ModelRole, **options: Any
) -> T:
    """Call the model until `read` accepts its reply. After the last repair, `read`'s `Unreadable` is raised."""
    repair: list[Message] = []
    for _ in range(REPAIRS):
        text = complete([*messages, *repair], payer=payer, role=role, **options)
        try:
            return read(text)
        except Unreadable as fault:
            # Only the latest mistake is shown, so the prompt doesn't grow with each one.
            room = endpoint_for(role).prompt_room(role) - prompt_tokens(messages)
            complaint = f"{shorten(str(fault), max(100, room // 2))}\nCorrect this, and send the whole reply again."
            repair = [
                {"role": "assistant", "content": shorten(text, max(50, room - likely_tokens(complaint)))},
                {"role": "user", "content": complaint},
            ]
    return read(complete([*messages, *repair], payer=payer, role=role, **options))


def as_object(schema: dict[str, Any]) -> dict[str, Any]:
    """Servers take only an object at the top, so any other value is asked for as `{"value": …}`."""
    if schema.get("type") == "object" and "properties" in schema:
        return schema
    inner = dict(schema)
    hoisted: dict[str, Any] = {name: inner.pop(name) for name in ("$defs", "definitions") if name in inner}
    return {"type": "object", "properties": {"value": inner}, "required": ["value"], **hoisted}


def read_value(text: str, schema: dict[str, Any]) -> Any:
    """The value in a reply to `as_object(schema)`, wrapped or not."""
    try:
        reply = loosen(read_json(text))
    except Unreadable:
        reply = text
        with suppress(Unreadable):
            reply = read_json(text.lower().rstrip("."))  # "True."
    readings = [reply]
    if as_object(schema) is not schema and isinstance(reply, dict) and reply.keys() == {"value"}:
        readings.insert(0, reply["value"])
    check = validator(schema)
    for reading in (*readings, without_nulls(readings[0]), *([] if isinstance(reply, dict | list) else [text])):
        if check.is_valid(reading):
            return reading
    error = best_match(check.iter_errors(readings[0]))
    raise Unreadable(f"The model's reply doesn't fit the schema at {error.json_path}: {error.message[:300]}.")
