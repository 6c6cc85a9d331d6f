"""Tools that steer the run itself."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from django.utils import timezone
from pydantic import Field

from plans.tools import Ask, Effect, Finish, Replan, Sleep, ToolError, tool

steering: dict[str, Any] = {"effect": Effect.READ, "returns": None, "reach": lambda args: ()}


@tool(**steering)
def value(value: Any) -> Any:
    """Yield the given value: names a text, list or object built from other steps."""
    return value


@tool(**steering)
def ask(question: str, kind: Literal["text", "choice", "yes_no"] = "text", choices: list[Any] | None = None) -> Ask:
    """Ask a person and wait. Yields their text, one of `choices`, or true or false for `yes_no`."""
    if kind == "choice" and not choices:
        raise ToolError("A question of the kind choice needs choices.", permanent=True)
    if choices:
        return Ask("question", question, {"enum": choices})
    return Ask("question", question, {"type": "boolean"} if kind == "yes_no" else {"type": "string", "minLength": 1})


@tool(**steering)
def manual(instructions: str) -> Ask:
    """Have a person do something that no tool can, and wait. Yields what they report."""
    return Ask("manual", instructions, {})


@tool(**steering)
def wait(seconds: Annotated[float, Field(ge=0, le=366 * 86400)] | None = None, until: datetime | None = None) -> Sleep:
    """Wait for a number of seconds, or until an ISO 8601 time. Yields the time at which the wait ended."""
    if until is not None and seconds is None:
        return Sleep(until if timezone.is_aware(until) else timezone.make_aware(until))
    if seconds is not None and until is None:
        return Sleep(timezone.now() + timedelta(seconds=seconds))
    raise ToolError("Give either seconds or until.", permanent=True)


@tool(**steering)
def finish(output: Any = None) -> Finish:
    """End the run early with this output. Steps that have not started are skipped. Use it with `when`."""
    return Finish(output)


@tool(**steering)
def fail(message: str) -> None:
    """Fail with this message. Use it with `when`, to stop when a check doesn't hold."""
    raise ToolError(message, permanent=True)


@tool(**steering)
def replan(reason: str) -> None:
    """Ask for the rest of the plan to be drafted again, for this reason."""
    raise Replan(reason, permanent=True)
