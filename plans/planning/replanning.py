"""A new plan for the rest of a run."""

from collections.abc import Mapping
from typing import Any

from plans.format.graph import Graph, roots
from plans.format.spec import parse
from plans.format.validation import check
from plans.llm.errors import Unreadable
from plans.llm.prompts import prompt
from plans.llm.structured import converse
from plans.llm.text import compact
from plans.models import Drafting, Namespace
from plans.planning.briefing import brief, tools_of
from plans.planning.catalogue import as_written
from plans.planning.replies import Flawed, Spec, essence, read_reply
from plans.tools import ToolContext, ToolError
from plans.tools.registry import tools_for


def replan(
    spec: Spec, finished: Mapping[str, Any], failures: Mapping[str, str], reason: str, context: ToolContext
) -> Spec:
    """The whole next spec: valid, with the finished steps as they were, differing only in `steps` and `output`."""
    tools = tools_for(Namespace.objects.get(pk=context.namespace_id))
    used = tools_of(spec)
    if confined := Drafting.objects.filter(plan_id=context.plan_id).values_list("tools", flat=True).first():
        tools = {name: tool for name, tool in tools.items() if name in confined or name in used}
    request = (
        f"Goal: {spec['goal']}\n\nThe plan: {compact(as_written(spec))}\n\n{prompt('replan.md')}\n\n"
        f"Finished: {', '.join(finished) or 'nothing'}\nFailed: {', '.join(list(failures)[:50]) or 'nothing'}"
    )
    background = (
        ({"why the plan must change": reason} if reason else {})
        | {f"error of {key}": error for key, error in failures.items()}
        | {f"output of {name}": output for name, output in finished.items()}
    )
    briefing = brief(context.namespace_id, request, tools, background=background, keep=sorted(used), changing=True)

    def read(text: str) -> Spec:
        reply = read_reply(text, tools, spec)
        fresh = [step for step in reply["steps"] if step["id"] not in finished]
        if not fresh:
            raise ToolError("The replan is empty: the model found no other way to reach the goal.", permanent=True)
        remaining = [step for step in spec["steps"] if step["id"] not in finished]
        if essence(fresh) == essence(remaining):
            raise ToolError("The replan repeats the failing plan: the model proposed the same steps.", permanent=True)
        proposed = _merged(spec, finished, fresh, reply.get("output"))
        if problems := check(proposed, tools):
            raise Flawed(problems)
        return proposed

    try:
        return converse(briefing.messages, read, payer=context, role="plan", schema=briefing.schema)
    except Unreadable as fault:
        raise ToolError(f"The model wrote no valid replan. {fault}", permanent=True) from None


def _merged(spec: Spec, finished: Mapping[str, Any], fresh: list[Spec], output: Any) -> Spec:
    # A finished step may name one that was skipped or failed, which must then stay for the plan to make sense.
    graph, replaced = Graph(parse(spec)), {step["id"] for step in fresh}
    kept = set(finished)
    for name in reversed(graph.order()):
        if name in kept:
            kept.update(set(graph.needs[name]) - replaced)
    steps = [step for step in spec["steps"] if step["id"] in kept] + fresh
    if output is None and set(roots(spec.get("output"))) <= kept | replaced | {"inputs"}:
        output = spec.get("output")
    rest = {name: value for name, value in spec.items() if name != "output"}
    return rest | {"steps": steps} | ({} if output is None else {"output": output})
