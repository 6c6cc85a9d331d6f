"""An MCP server's tools as Planner's own."""

import json
import mimetypes
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from jsonschema import Draft202012Validator, SchemaError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from plans import files, masking, secrets
from plans.format.footprint import host_of
from plans.format.gates import texts
from plans.format.nesting import shallow
from plans.format.tooling import Args
from plans.models import McpServer, McpTool
from plans.models.connections import pairs
from plans.pooling import release_connection
from plans.tools import Effect, Reach, Tool, ToolContext, ToolError

if TYPE_CHECKING:
    from plans.connections.mcp_client import Address

LISTING_SECONDS = 60


def refresh(server: McpServer) -> None:
    """List the server's tools again, keeping the admin's choices. If that fails, say why in `server.error`."""
    from plans.connections import mcp_client  # Slow to load.

    try:
        with _addressed(server) as (address, hidden):
            listed = {each.name: each for each in mcp_client.list_tools(address, LISTING_SECONDS)}
    except ToolError as error:
        server.error = str(error)
        server.save(update_fields=["error"])
        return
    with transaction.atomic():
        server.tools.exclude(name__in=listed).delete()
        for name, each in listed.items():
            fields = {
                "description": masking.hide(each.description or each.title or name, hidden),
                "parameters": usable(each.input_schema),
                "hinted_effect": _hinted(each.annotations),
            }
            server.tools.update_or_create(name=name, defaults=fields)
        server.error, server.refreshed_at = "", timezone.now()
        server.save(update_fields=["error", "refreshed_at", "updated_at"])


def as_tool(row: McpTool) -> Tool:
    def run(args: Args, context: ToolContext) -> Any:
        # Read afresh, so that switching a server or tool off also holds for runs under way.
        if not (fresh := enabled_tools(context.namespace_id).filter(pk=row.pk).first()):
            raise ToolError(f"The MCP tool {row} has been removed or switched off.", permanent=True)
        return call(fresh, dict(args), context.timeout, context)

    def reach(args: Args) -> Iterator[Reach]:
        yield Reach("server", row.server.name)
        yield from (Reach("host", host_of(text)) for text in texts(dict(args)) if text.startswith(("http:", "https:")))

    return Tool(
        name=str(row),
        description=row.description,
        parameters=row.parameters,
        effect=row.effect,
        untrusted=True,
        reach=reach,
        call=run,
    )


def enabled_tools(namespace_id: int) -> QuerySet[McpTool]:
    rows = McpTool.objects.filter(server__namespace_id=namespace_id, server__enabled=True, enabled=True)
    return rows.select_related("server")


def call(row: McpTool, args: dict[str, Any], timeout: float, context: ToolContext | None = None) -> Any:
    """Yield the structured result, else the text, parsed if it is JSON. Images become files of the run."""
    from plans.connections import mcp_client  # Slow to load.

    with _addressed(row.server) as (address, hidden):
        result = mcp_client.call_tool(address, row.name, args, timeout, context.abandoned if context else None)
        if result.is_error:
            said = "\n".join(block.text for block in result.content if block.type == "text")
            raise ToolError(said or f"{row} reported an error.")
    if (output := result.structured_content) is None:
        parts = [_part(block, context) for block in result.content]
        output = parts[0] if len(parts) == 1 else parts or None
    elif isinstance(output, dict) and output.keys() == {"result"}:
        output = output["result"]  # How servers wrap a result that is not an object.
    return masking.hide(_parsed(output), hidden)


def usable(schema: dict[str, Any]) -> dict[str, Any]:
    """A server's schema with its parameters at the top. One that can't be checked against leaves that to the server."""
    schema = {key: value for key, value in schema.items() if key not in ("$schema", "$id")}
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    try:
        Draft202012Validator.check_schema(schema)
        for reference in _references(schema):
            resolver.lookup(reference)
    except SchemaError, Unresolvable:
        names = schema.get("properties")
        return {"type": "object", "properties": {name: {} for name in names} if isinstance(names, dict) else {}}
    if "$ref" in schema and isinstance(target := resolver.lookup(schema["$ref"]).contents, dict):
        schema = {key: value for key, value in (target | schema).items() if key != "$ref"}
    return {"type": "object", "properties": {}} | schema


def _references(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict) and isinstance(schema.get("$ref"), str):
        yield schema["$ref"]
    if isinstance(schema, dict | list):
        for each in schema.values() if isinstance(schema, dict) else schema:
            yield from _references(each)


def _hinted(hints: Any) -> Effect:
    if hints and hints.read_only_hint:
        return Effect.READ
    if hints and hints.destructive_hint is False:
        return Effect.IDEMPOTENT if hints.idempotent_hint else Effect.WRITE
    return Effect.DESTRUCTIVE


@contextmanager
def _addressed(server: McpServer) -> Iterator[tuple[Address, dict[str, str]]]:
    """The server's address with its secrets filled in, which are kept out of any failure within the block."""
    from plans.connections.mcp_client import Address  # Slow to load.

    given = pairs(server.headers, ":") if server.url else pairs(server.environment, "=")
    settings, hidden = secrets.fill(given, server.namespace_id, server.name, server.url)
    release_connection()
    try:
        yield Address(server.pk, server.name, server.url, server.line, tuple(settings.items())), hidden
    except ToolError as error:
        raise type(error)(masking.hide(str(error), hidden), permanent=error.permanent) from None


def _part(block: Any, context: ToolContext | None) -> Any:
    content = getattr(block, "resource", block)
    if (text := getattr(content, "text", None)) is not None:
        return text
    encoded = getattr(content, "data", None) or getattr(content, "blob", None)
    if encoded is None or context is None:
        return content.model_dump(mode="json", exclude_none=True, exclude={"data", "blob"})
    context.untrusted = True
    path = f"mcp/{uuid4().hex[:8]}{mimetypes.guess_extension(content.mime_type or '') or '.bin'}"
    data = secrets.redact(b64decode(encoded), context.namespace_id)
    return {"path": path, "size": files.write(context, path, data).size}


def _parsed(output: Any) -> Any:
    if isinstance(output, str) and output.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return shallow(json.loads(output, parse_constant=str))
    return output
