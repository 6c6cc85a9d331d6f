"""What happens on a tool's thread. Every way out is a `Result`."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, cast
from uuid import uuid5

from execution import outputs
from execution.engine.journal import OUTAGE
from execution.rules.calls import Attempt, Result
from execution.rules.flow import Check
from execution.rules.records import Mark
from execution.rules.setting import Unstorable
from plans import masking, sandbox, secrets
from plans.errors import BudgetExceeded
from plans.format.references import map_texts, paths
from plans.tools import Ask, Call, Finish, OutcomeUnknown, Replan, Sleep, Tool, ToolContext, ToolError


def guarded(work: Callable[[], Result]) -> Result:
    try:
        return work()
    except BudgetExceeded as error:
        return Result("budget", error.budget_id, message=str(error))
    except ToolError as error:
        return Result(
            "cut_off" if isinstance(error, OutcomeUnknown) else "failed",
            message=str(error),
            mark=Mark.REPLAN if isinstance(error, Replan) else Mark.NONE,
            permanent=error.permanent,
            retry_after=error.retry_after,
        )
    except OUTAGE as error:
        return Result("interrupted", message=f"Planner's database failed during the call ({error}).")
    except BaseException as error:  # A tool's `sys.exit()` too must fail its step rather than lose it.
        return Result("failed", message=f"{type(error).__name__}: {error}".removesuffix(": "))


def check(checks: Sequence[Check], context: ToolContext) -> Result:
    return Result("done", [guarded(partial(_holds, each)) for each in checks])


def _holds(check: Check) -> Result:
    return Result("done", bool(sandbox.evaluate(check.expression)))


def call(attempt: Attempt, context: ToolContext, plan_secrets: Collection[str]) -> Result:
    """Make the call. No secret, be it of this step or another, survives in what comes back."""
    tool, args = cast(Tool, attempt.tool), attempt.args
    if tool.takes_context:
        # With the arguments, so that a replan which corrects a step doesn't reuse its key.
        context.idempotency_key = str(uuid5(context.run_id, json.dumps([attempt.key, args])))
    try:
        # Read first: a database that is away afterwards must not turn a write that was made into a failure.
        hidden = secrets.to_hide(context.namespace_id, plan_secrets, tool, args)
        if "secrets" in attempt.values:
            names = {str(path.keys[0]) for path in paths(attempt.template) if path.root == "secrets"}
            revealed = secrets.reveal(context.namespace_id, names, tool, args)
            hidden.update(revealed)  # One may have been changed just now.
            args = tool.resolve(attempt.template, attempt.values | {"secrets": revealed})
    except OUTAGE:
        return Result("lapsed")
    result = guarded(partial(_call, attempt.key, tool, args, context, hidden))
    if hidden:
        result.message = masking.hide(result.message, hidden)
    return result


def _call(key: str, tool: Tool, args: dict[str, Any], context: ToolContext, hidden: dict[str, str]) -> Result:
    # A copy: a tool may change what it is given, and other steps hold the same lists and mappings.
    value, mark = tool.call(map_texts(args, lambda text: text), context), Mark.NONE
    match value:
        case Ask(kind, prompt, schema):
            return Result(kind, schema, message=prompt)
        case Sleep(until):
            return Result("sleep", until)
        case Finish(output):
            value, mark = output, Mark.FINISH
        case Call() if tool.delegates:
            value, mark = asdict(value), Mark.CALL
    try:
        if hidden:
            value = masking.hide(outputs.plain(value), hidden)
        value, stored = outputs.encode(value, context.run_id)
    except Unstorable as error:
        return Result("unstorable", message=f"The output of {key} {error}.")
    return Result("done", value, stored, mark=mark)
