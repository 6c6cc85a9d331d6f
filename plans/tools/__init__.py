"""What the author of a tool imports."""

from plans.format.tooling import Effect, Reach
from plans.tools.context import ToolContext
from plans.tools.contract import Code, Sql, Tool, Url, tool
from plans.tools.outcomes import Ask, Call, Finish, OutcomeUnknown, Replan, Sleep, ToolError

__all__ = [
    "Ask",
    "Call",
    "Code",
    "Effect",
    "Finish",
    "OutcomeUnknown",
    "Reach",
    "Replan",
    "Sleep",
    "Sql",
    "Tool",
    "ToolContext",
    "ToolError",
    "Url",
    "tool",
]
