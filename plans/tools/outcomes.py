"""The ways a tool ends other than with a plain value."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal


class ToolError(Exception):
    """A failure with a message for people. A `permanent` one is not retried."""

    def __init__(self, message: str, *, permanent: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.permanent, self.retry_after = permanent, retry_after


class OutcomeUnknown(ToolError):
    """The request left and no reply came. A write becomes `unknown`; anything else just fails the attempt."""


class Replan(ToolError):
    """Fail the step and ask for a replan, whatever its `on_failure` says."""


@dataclass(frozen=True)
class Ask:
    """Return it to wait for a person. Their answer, which must fit `schema`, is the step's output."""

    kind: Literal["question", "manual"]
    prompt: str
    schema: dict[str, Any]


@dataclass(frozen=True)
class Sleep:
    """Return it to complete the step at a later time, holding no thread meanwhile."""

    until: datetime


@dataclass(frozen=True)
class Finish:
    """Return it to end the run early, with this output."""

    output: Any


@dataclass(frozen=True)
class Call:
    """A tool that `delegates` returns it to have the engine make a call, recorded and gated like any step.

    The tool is then invoked again, with the call and its result added to `context.history`.
    """

    tool: str
    args: dict[str, Any]
    thought: str = ""
