"""Tools that call a model."""

from collections.abc import Iterator
from typing import Annotated, Any

from jsonschema import Draft202012Validator, SchemaError
from pydantic import Field

from plans.format.references import paths
from plans.format.tooling import Args
from plans.llm.client import complete
from plans.llm.prompts import step_messages
from plans.llm.structured import as_object, converse, read_value
from plans.llm.text import compact, fenced
from plans.planning.acting import MOST_CALLS, next_action
from plans.tools import Effect, ToolContext, tool


def _check(args: Args) -> Iterator[tuple[str, str]]:
    for name, value in args.items():
        if any(path.root == "secrets" for path in paths(value)):
            yield name, "A secret is never sent to a model."
    if isinstance(schema := args.get("schema"), dict) and not any(paths(schema)) and (fault := _schema_fault(schema)):
        yield "schema", fault


def _schema_fault(schema: dict[str, Any]) -> str | None:
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        return f"This is not a usable JSON Schema: {error.message[:300]}."
    return None


thinking: dict[str, Any] = {"effect": Effect.READ, "reach": lambda args: (), "check": _check, "timeout": 600}


@tool(**thinking)
def llm(
    task: str,
    context: ToolContext,
    data: Any = None,
    schema: dict[str, Any] | None = None,
    max_tokens: Annotated[int, Field(ge=1, le=200_000)] | None = None,
) -> Any:
    """Have a model extract, judge, summarise or write. Put the material in `data`.

    Yields text, or with `schema` (a JSON Schema) a value that fits it. `max_tokens` allows a very long reply.
    """
    material = "" if data is None else fenced(data)
    if not schema:
        return complete(step_messages(task, material), payer=context, role="step", max_tokens=max_tokens)
    form = as_object(schema)
    return converse(
        step_messages(task, material, compact(form)),
        lambda text: read_value(text, schema),
        payer=context,
        role="step",
        schema=form,
        max_tokens=max_tokens,
    )


@tool(**thinking, delegates=True)
def agent(
    task: str,
    tools: Annotated[list[str], Field(min_length=1)],
    context: ToolContext,
    data: Any = None,
    schema: dict[str, Any] | None = None,
    max_calls: Annotated[int, Field(ge=1, le=100)] = MOST_CALLS,
) -> Any:
    """Let a model call the listed tools, one after another, until the task is done.

    Only for work whose steps can't be known ahead. Yields its answer, which fits `schema` if one is given.
    """
    return next_action(task, tools, data, schema, max_calls, context)
