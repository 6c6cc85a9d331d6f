"""A tool that makes the server which runs it lose broadcasts, as a busy Redis would."""

from itertools import cycle

from execution.live.hub import hub
from plans.tools import Effect, ToolContext, tool


@tool(effect=Effect.READ)
def lose_broadcasts(context: ToolContext) -> None:
    """Drop every other broadcast about this run from now on."""
    nudge, lost = hub.nudge, cycle([True, False])
    hub.nudge = lambda run_id: None if run_id == context.run_id and next(lost) else nudge(run_id)
