"""What a namespace remembers between runs: facts, values and uploaded documents."""

import json
from typing import Annotated, Any, TypedDict

from pydantic import Field

from plans import passages, relevance
from plans.format.tooling import ANY
from plans.models import Fact, KeyValue
from plans.tools import Effect, Reach, ToolContext, ToolError, tool

VALUE_BYTES = 1_000_000
Key = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
Count = Annotated[int, Field(ge=1, le=100)]
facts: dict[str, Any] = {"reach": lambda args: [Reach("memory", "facts")]}
values: dict[str, Any] = {"reach": lambda args: [Reach("memory", f"value {args.get('key')}")]}


class Excerpt(TypedDict):
    path: str
    text: str


@tool(effect=Effect.IDEMPOTENT, **facts)
def store_fact(
    content: Annotated[str, Field(pattern=r"\S", max_length=4_000)],
    context: ToolContext,
    importance: Annotated[float, Field(ge=0, le=1)] = 0.5,
) -> str:
    """Remember a fact for later runs and for planning. Yields the fact."""
    fields = {"content": content.strip(), "importance": importance, "untrusted": context.untrusted}
    # Outside content that repeats a known fact neither taints nor promotes it.
    Fact.objects.update_or_create(
        namespace_id=context.namespace_id,
        digest=Fact.digest_of(content),
        create_defaults=fields,
        defaults={} if context.untrusted else fields,
    )
    return content.strip()


@tool(effect=Effect.READ, **facts)
def query_memory(topic: str, context: ToolContext, top_k: Count = 5) -> list[str]:
    """Recall the stored facts that share words with a topic, best first."""
    rows = Fact.objects.filter(namespace_id=context.namespace_id)
    found = relevance.best(rows, topic, top_k, "-importance", "-pk")
    context.untrusted |= any(fact.untrusted for fact in found)
    return [fact.content for fact in found]


@tool(effect=Effect.READ, reach=lambda args: [Reach("file", ANY)])
def search_documents(query: str, context: ToolContext, top_k: Count = 5) -> list[Excerpt]:
    """Find the passages of uploaded documents (text, Markdown, HTML, PDF) that fit a query. Yields {path, text}s."""
    return [{"path": each.file.path, "text": each.text} for each in passages.find(context.namespace_id, query, top_k)]


@tool(effect=Effect.IDEMPOTENT, **values)
def set_value(key: Key, value: Any, context: ToolContext) -> Any:
    """Keep a value under a key, for this and later runs. Yields the value."""
    if len(json.dumps(value)) > VALUE_BYTES:
        raise ToolError(f"A stored value is at most {VALUE_BYTES // 10**6} MB.", permanent=True)
    KeyValue.objects.update_or_create(
        namespace_id=context.namespace_id, key=key, defaults={"value": value, "untrusted": context.untrusted}
    )
    return value


@tool(effect=Effect.READ, **values)
def get_value(key: Key, context: ToolContext, default: Any = None) -> Any:
    """Yield the value kept under a key, or `default` if there is none."""
    row = KeyValue.objects.filter(namespace_id=context.namespace_id, key=key).first()
    if row is None:
        return default
    context.untrusted |= row.untrusted
    return row.value
