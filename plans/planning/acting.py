"""One turn of an `agent` step: from the calls made so far to the next call or the answer."""

from collections.abc import Mapping, Sequence
from typing import Any

from plans.format.tooling import ToolSpec
from plans.format.validation import argument_faults
from plans.llm.endpoints import endpoint_for
from plans.llm.errors import Unreadable
from plans.llm.prompts import chat, prompt
from plans.llm.strict import loosen
from plans.llm.structured import converse, read_value
from plans.llm.text import Message, compact, fenced_within, prompt_tokens, read_json
from plans.models import Namespace
from plans.planning.catalogue import ANYTHING, TEXT, call_properties, describe, record
from plans.planning.replies import tool_arguments
from plans.tools import Call, ToolContext, ToolError
from plans.tools.registry import tools_for

#: The most tokens of data and earlier results that a turn is shown.
MOST_HISTORY = 16_000
MOST_CALLS = 25


def next_action(
    task: str, names: Sequence[str], data: Any, schema: dict[str, Any] | None, max_calls: int, context: ToolContext
) -> Any:
    known = tools_for(Namespace.objects.get(pk=context.namespace_id))
    if missing := [name for name in names if name not in known]:
        raise ToolError(f"There is no tool {missing[0]}.", permanent=True)
    tools = {name: known[name] for name in names}
    left = max_calls - len(context.history)
    seen = {} if data is None else {"material": data}
    for number, call in enumerate(context.history, 1):
        seen[f"call {number}"] = {
            name: call[name] for name in ("thought", "tool", "args", "error", "output") if name in call
        }
    room = endpoint_for("step").prompt_room("step") * 4 // 5 - prompt_tokens(agent_messages(task, tools, schema, left))
    messages = agent_messages(task, tools, schema, left, fenced_within(seen, min(room, MOST_HISTORY)))
    calls = [record(call_properties(tool), ["tool", "args"]) for tool in tools.values()] if left > 0 else []
    ends = [record({"answer": ANYTHING if schema else TEXT}, ["answer"]), record({"give_up": TEXT}, ["give_up"])]
    form = record({"thought": TEXT, "action": {"anyOf": calls + ends}}, ["thought", "action"])

    def read(text: str) -> Any:
        reply = loosen(read_json(text))
        action = reply.get("action", reply) if isinstance(reply, dict) else None
        if not isinstance(action, dict):
            raise Unreadable('The reply must be a JSON object with "thought" and "action".')
        if action.get("tool"):
            if left <= 0:
                raise ToolError(f"The agent reached its limit of {max_calls} calls without an answer.", permanent=True)
            return _call(action, str(reply.get("thought") or ""), tools)
        if action.get("give_up"):
            raise ToolError(f"The agent gave up: {action['give_up']}", permanent=True)
        if "answer" not in action:
            raise Unreadable('The action must hold "tool" and "args", or "answer", or "give_up".')
        return read_value(compact(action["answer"]), schema) if schema else action["answer"]

    return converse(messages, read, payer=context, role="step", schema=form)


def agent_messages(task: str, tools: Mapping[str, ToolSpec], schema: Any, left: int, seen: str = "") -> list[Message]:
    system = f"{prompt('agent.md')}\n\nTools\n" + "\n".join(map(describe, tools.values()))
    form = f"The answer must fit this schema: {compact(schema)}" if schema else ""
    last = f"Calls left: {left}." if left > 0 else "No calls are left: answer now, or give up."
    return chat(system, "\n\n".join(part for part in (f"Task: {task}", form, seen, last) if part))


def _call(action: dict[str, Any], thought: str, tools: Mapping[str, ToolSpec]) -> Call:
    if (tool := tools.get(str(action["tool"]))) is None:
        raise Unreadable(f"The tool {action['tool']} is not one of this step's: {', '.join(tools)}.")
    if not isinstance(args := action.get("args") or {}, dict):
        raise Unreadable('"args" must be an object.')
    args = tool_arguments(tool, args)
    if faults := [f"{field}: {message}" for field, message in argument_faults(tool, args, resolved=True)]:
        raise Unreadable(" ".join(faults[:5]))
    return Call(tool.name, args, thought)
